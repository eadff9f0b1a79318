// Command queues, command lists, and the commands that only order others.
#include "engine.hpp"
#include "entry.hpp"

namespace soft_ze {
namespace {

constexpr std::uint32_t queue_in_order = 1U << 1U;
constexpr std::uint32_t list_in_order = 1U << 3U;

Target find_target(ze_context_handle_t context_handle, ze_device_handle_t device_handle, std::uint32_t ordinal) {
  auto& context = find<Context>(context_handle);
  require_alive(context);
  Device& device = find_device(device_handle, context);
  require(ordinal < device.product.groups.size(), Rule::queue_group, "no group has this ordinal");
  return {&context, &device, ordinal};
}

/// The in-order bit is the highest that this driver knows. It came with 1.7, but Intel's GPU driver had it in 1.5.
bool asks_for_order(const Target& target, std::uint32_t flags, std::uint32_t in_order) {
  const std::uint32_t since = api(target.device->product.type == ZE_DEVICE_TYPE_GPU ? 5 : 7);
  const std::uint32_t limit = target.context->driver->version >= since ? in_order * 2 : in_order;
  require(flags < limit, Rule::version, "a flag is newer than the driver");
  return (flags & in_order) != 0;
}

Queue describe_queue(ze_context_handle_t context, ze_device_handle_t device, const ze_command_queue_desc_t* desc) {
  Queue queue;
  queue.target = find_target(context, device, checked(desc, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC).ordinal);
  require(desc->index < queue.target.group().queues, Rule::queue_group, "the group has no queue of this index");
  queue.in_order = asks_for_order(queue.target, desc->flags, queue_in_order);
  queue.synchronous = desc->mode == ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS;
  return queue;
}

void create_queue(ze_context_handle_t context, ze_device_handle_t device, const ze_command_queue_desc_t* desc,
                  ze_command_queue_handle_t* out) {
  const Queue described = describe_queue(context, device, desc);
  auto& queue = create<Queue>(described.target.context);
  queue.target = described.target;
  queue.synchronous = described.synchronous;  // The in-order flag only means something to an immediate list.
  give(out, queue);
}

void destroy_queue(ze_command_queue_handle_t handle) {
  auto& queue = find<Queue>(handle);
  require(queue.pending.empty(), Rule::list_state, "the queue still has work");
  destroy(queue, Rule::list_state);
}

ze_result_t drain(const Queue& queue, std::uint64_t timeout) {
  return await(*queue.target.context, timeout, [&] { return queue.pending.empty(); });
}

ze_result_t synchronize_queue(ze_command_queue_handle_t queue, std::uint64_t timeout) {
  return drain(find<Queue>(queue), timeout);
}

void check_submission(const Queue& queue, const List& list) {
  require(!list.immediate && list.closed, Rule::list_state, "the list is not a closed regular list");
  require(list.uses == 0, Rule::list_state, "the list is still in flight");
  require(list.target.context == queue.target.context, Rule::context, "the list belongs to another context");
  require(list.target == queue.target, Rule::list_state, "the list's device or ordinal is not the queue's");
  for (const Command& command : list.recorded) {
    for (const auto& object : command.used) {
      require(!object->destroyed, object->kind == Allocation::name ? Rule::freed_memory : Rule::handle,
              "the list refers to something that was destroyed");
    }
  }
}

void execute(ze_command_queue_handle_t handle, std::uint32_t count, ze_command_list_handle_t* lists,
             ze_fence_handle_t fence_handle) {
  auto& queue = find<Queue>(handle);
  require_alive(*queue.target.context);
  Fence* fence = fence_handle == nullptr ? nullptr : &find<Fence>(fence_handle);
  require(fence == nullptr || fence->parent == &queue, Rule::list_state, "the fence belongs to another queue");
  require(fence == nullptr || (!fence->signalled && fence->uses == 0), Rule::event_reuse, "the fence was not reset");
  for (ze_command_list_handle_t list_handle : std::span{lists, count}) {
    const auto& list = find<List>(list_handle);
    check_submission(queue, list);
    for (Command command : list.recorded) {
      command.used.push_back(share(list));
      submit(queue, std::move(command));
    }
  }
  if (fence != nullptr) {
    submit(queue, {.work = [fence] { fence->signalled = true; }, .used = {share(*fence)}, .awaits_earlier = true});
  }
  if (queue.synchronous) {
    drain(queue, UINT64_MAX);
  }
}

void create_list(ze_context_handle_t context, ze_device_handle_t device, const ze_command_list_desc_t* desc,
                 ze_command_list_handle_t* out) {
  checked(desc, ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC);
  const Target target = find_target(context, device, desc->commandQueueGroupOrdinal);
  const bool in_order = asks_for_order(target, desc->flags, list_in_order);
  auto& list = create<List>(target.context);
  list.target = target;
  list.in_order = in_order;
  give(out, list);
}

void create_immediate(ze_context_handle_t context, ze_device_handle_t device, const ze_command_queue_desc_t* desc,
                      ze_command_list_handle_t* out) {
  const Queue queue = describe_queue(context, device, desc);
  auto& list = create<List>(queue.target.context);
  list.target = queue.target;
  list.immediate = queue;
  give(out, list);
}

void destroy_list(ze_command_list_handle_t list) { destroy(find<List>(list), Rule::list_state); }

void close_list(ze_command_list_handle_t handle) {
  auto& list = find<List>(handle);
  require(!list.immediate && !list.closed, Rule::list_state, "the list is not an open regular list");
  list.closed = true;
}

void reset_list(ze_command_list_handle_t handle) {
  auto& list = find<List>(handle);
  require(list.uses == 0, Rule::list_state, "the list is still in flight");
  list.recorded.clear();
  list.patterns = 0;
  list.closed = false;
}

ze_result_t synchronize_list(ze_command_list_handle_t handle, std::uint64_t timeout) {
  auto& list = find<List>(handle);
  require(list.target.context->driver->version >= api(6), Rule::version, "the call is newer than the driver");
  if (!list.immediate) {
    reject(Rule::list_state, "the list is not immediate");
  }
  const ze_result_t result = drain(*list.immediate, timeout);
  if (result == ZE_RESULT_SUCCESS) {
    list.patterns = 0;
  }
  return result;
}

// A barrier that is given events waits for those alone, and not for the commands before it.
void append_barrier(ze_command_list_handle_t list, ze_event_handle_t signal, std::uint32_t wait_count,
                    ze_event_handle_t* waits) {
  append(find<List>(list), {.awaits_earlier = wait_count == 0, .blocks_later = true}, signal, wait_count, waits);
}

void append_signal(ze_command_list_handle_t list, ze_event_handle_t event) {
  append(find<List>(list), {}, event, 0, nullptr);
}

void append_wait(ze_command_list_handle_t list, std::uint32_t count, ze_event_handle_t* events) {
  append(find<List>(list), {}, nullptr, count, events);
}

}  // namespace

void install(ze_command_queue_dditable_t& table, std::uint32_t /*version*/) {
  serve<"zeCommandQueueCreate", create_queue>(table.pfnCreate);
  serve<"zeCommandQueueDestroy", destroy_queue>(table.pfnDestroy);
  serve<"zeCommandQueueExecuteCommandLists", execute>(table.pfnExecuteCommandLists);
  serve<"zeCommandQueueSynchronize", synchronize_queue>(table.pfnSynchronize);
}

void install(ze_command_list_dditable_t& table, std::uint32_t version) {
  serve<"zeCommandListCreate", create_list>(table.pfnCreate);
  serve<"zeCommandListCreateImmediate", create_immediate>(table.pfnCreateImmediate);
  serve<"zeCommandListDestroy", destroy_list, Threads::one>(table.pfnDestroy);
  serve<"zeCommandListClose", close_list, Threads::one>(table.pfnClose);
  serve<"zeCommandListReset", reset_list, Threads::one>(table.pfnReset);
  serve<"zeCommandListAppendBarrier", append_barrier, Threads::one>(table.pfnAppendBarrier);
  serve<"zeCommandListAppendSignalEvent", append_signal, Threads::one>(table.pfnAppendSignalEvent);
  serve<"zeCommandListAppendWaitOnEvents", append_wait, Threads::one>(table.pfnAppendWaitOnEvents);
  install_transfers(table);
  install_launch(table);
  if (version >= api(6)) {
    serve<"zeCommandListHostSynchronize", synchronize_list>(
        later_slot<ze_command_list_handle_t, std::uint64_t>(&table, 28));
  }
}

}  // namespace soft_ze
