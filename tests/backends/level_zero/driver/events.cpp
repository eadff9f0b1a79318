// Events and fences.
#include "engine.hpp"
#include "entry.hpp"

namespace soft_ze {
namespace {

void create_pool(ze_context_handle_t handle, const ze_event_pool_desc_t* desc, std::uint32_t device_count,
                 ze_device_handle_t* device_handles, ze_event_pool_handle_t* out) {
  auto& context = find<Context>(handle);
  require_alive(context);
  require(checked(desc, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC).count != 0, Rule::structure, "the pool is empty");
  std::vector<Device*> devices;
  for (ze_device_handle_t device : std::span{device_handles, device_count}) {
    devices.push_back(&find_device(device, context));
  }
  auto& pool = create<EventPool>(&context);
  pool.context = &context;
  pool.host_visible = (desc->flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE) != 0;
  pool.devices = std::move(devices);
  pool.taken.resize(desc->count);
  give(out, pool);
}

void destroy_pool(ze_event_pool_handle_t pool) { destroy(find<EventPool>(pool), Rule::children_first); }

void create_event(ze_event_pool_handle_t handle, const ze_event_desc_t* desc, ze_event_handle_t* out) {
  auto& pool = find<EventPool>(handle);
  require_alive(*pool.context);
  require(checked(desc, ZE_STRUCTURE_TYPE_EVENT_DESC).index < pool.taken.size(), Rule::structure,
          "the index is outside the pool");
  require(!pool.taken[desc->index], Rule::event_reuse, "another event has this index");
  pool.taken[desc->index] = true;
  auto& event = create<Event>(&pool);
  event.pool = &pool;
  event.desc = *desc;
  give(out, event);
}

void destroy_event(ze_event_handle_t handle) {
  auto& event = find<Event>(handle);
  destroy(event, Rule::event_reuse);
  event.pool->taken[event.desc.index] = false;
}

Event& find_host_event(ze_event_handle_t handle) {
  auto& event = find<Event>(handle);
  require_alive(*event.pool->context);
  require(event.pool->host_visible, Rule::event_scope, "the event's pool is not visible to the host");
  return event;
}

void signal_event(ze_event_handle_t handle) {
  Event& event = find_host_event(handle);
  require(!event.signalled, Rule::event_reuse, "the event was never reset");
  event.signalled = true;
  event.signaller = nullptr;
  wake_all();
}

void reset_event(ze_event_handle_t handle) {
  Event& event = find_host_event(handle);
  require(event.uses == 0, Rule::event_reuse, "a command has yet to signal the event, or to wait for it");
  event.signalled = false;
}

ze_result_t synchronize_event(ze_event_handle_t handle, std::uint64_t timeout) {
  const Event& event = find_host_event(handle);
  require((event.desc.signal & ZE_EVENT_SCOPE_FLAG_HOST) != 0, Rule::event_scope,
          "the event's signal scope does not reach the host");
  return await(*event.pool->context, timeout, [&] { return event.signalled; });
}

ze_result_t query_event(ze_event_handle_t event) { return synchronize_event(event, 0); }

void create_fence(ze_command_queue_handle_t queue, const ze_fence_desc_t* desc, ze_fence_handle_t* out) {
  checked(desc, ZE_STRUCTURE_TYPE_FENCE_DESC);
  auto& fence = create<Fence>(&find<Queue>(queue));
  fence.signalled = (desc->flags & ZE_FENCE_FLAG_SIGNALED) != 0;
  give(out, fence);
}

void destroy_fence(ze_fence_handle_t fence) { destroy(find<Fence>(fence), Rule::event_reuse); }

void reset_fence(ze_fence_handle_t handle) {
  auto& fence = find<Fence>(handle);
  require(fence.uses == 0, Rule::event_reuse, "the fence is still in flight");
  fence.signalled = false;
}

ze_result_t synchronize_fence(ze_fence_handle_t handle, std::uint64_t timeout) {
  const auto& fence = find<Fence>(handle);
  return await(*static_cast<Queue*>(fence.parent)->target.context, timeout, [&] { return fence.signalled; });
}

ze_result_t query_fence(ze_fence_handle_t fence) { return synchronize_fence(fence, 0); }

}  // namespace

void install(ze_event_pool_dditable_t& table, std::uint32_t /*version*/) {
  serve<"zeEventPoolCreate", create_pool>(table.pfnCreate);
  serve<"zeEventPoolDestroy", destroy_pool>(table.pfnDestroy);
}

void install(ze_event_dditable_t& table, std::uint32_t /*version*/) {
  serve<"zeEventCreate", create_event, Threads::one>(table.pfnCreate);
  serve<"zeEventDestroy", destroy_event>(table.pfnDestroy);
  serve<"zeEventHostSignal", signal_event>(table.pfnHostSignal);
  serve<"zeEventHostReset", reset_event>(table.pfnHostReset);
  serve<"zeEventHostSynchronize", synchronize_event>(table.pfnHostSynchronize);
  serve<"zeEventQueryStatus", query_event>(table.pfnQueryStatus);
}

void install(ze_fence_dditable_t& table, std::uint32_t /*version*/) {
  serve<"zeFenceCreate", create_fence>(table.pfnCreate);
  serve<"zeFenceDestroy", destroy_fence>(table.pfnDestroy);
  serve<"zeFenceReset", reset_fence>(table.pfnReset);
  serve<"zeFenceHostSynchronize", synchronize_fence>(table.pfnHostSynchronize);
  serve<"zeFenceQueryStatus", query_fence>(table.pfnQueryStatus);
}

}  // namespace soft_ze
