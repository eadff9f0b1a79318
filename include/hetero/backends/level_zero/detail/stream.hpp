// A driver's command list, made to run its commands in order.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hetero/backends/gpu/stream.hpp>
#include <hetero/backends/level_zero/detail/device.hpp>
#include <span>
#include <utility>
#include <vector>

namespace hetero::detail::ze {

inline ze_command_queue_desc_t queue_desc(const QueueGroup& group) noexcept {
  auto desc = blank<ze_command_queue_desc_t>(ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
  desc.ordinal = group.ordinal;
  desc.mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS;
  return desc;
}

/// Where the driver has no in-order lists, a barrier goes between commands.
class Stream final : public gpu::Stream {
 public:
  /// An immediate list: each command starts as it is appended.
  Stream(const Device& device, const QueueGroup& group, const Call& call) : device_{device}, group_{group} {
    auto desc = queue_desc(group);
    desc.flags = device.has_in_order_lists() ? in_order_queue : 0;
    ze_command_list_handle_t list = nullptr;
    const auto attempt = [&] {
      return api_.zeCommandListCreateImmediate.raw(device.driver->context, device.handle, &desc, &list);
    };
    ze_result_t result = attempt();
    // The validation layer of a loader that is older than the driver refuses the flag.
    if (result == ZE_RESULT_ERROR_INVALID_ENUMERATION && std::exchange(desc.flags, 0) != 0) {
      result = attempt();
    }
    api_.zeCommandListCreateImmediate.check(result, call);
    list_ = {list, {&api_, api_.zeCommandListDestroy.raw}};
    in_order_ = desc.flags != 0;
    reserve_ = device.signal_pool->take(call);
  }

  /// A regular list: the commands wait to be given to a queue, so it cannot be drained.
  static Stream regular(const Device& device, const QueueGroup& group, const Call& call) {
    const Api& api = device.api();
    auto desc = blank<ze_command_list_desc_t>(ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC);
    desc.commandQueueGroupOrdinal = group.ordinal;
    return {device, group,
            create(api, api.zeCommandListCreate, api.zeCommandListDestroy, call, device.driver->context, device.handle,
                   &desc)};
  }

  ze_command_list_handle_t handle() const noexcept { return list_.get(); }
  bool computes() const noexcept override { return group_.computes; }

  /// Whatever is appended next follows all that came before.
  void fence(const Call& call) {
    if (needs_barrier_) {
      api_.zeCommandListAppendBarrier(call, handle(), nullptr, 0, nullptr);
      needs_barrier_ = false;
    }
  }

  /// The list, ready for one command that is to follow all the others.
  ze_command_list_handle_t next(const Call& call) {
    fence(call);
    needs_barrier_ = !in_order_;
    return handle();
  }

  void run_native(const NativeCommand& command, const Call& call) override { command.invoke(next(call)); }

  void drain(const Call& call) override {
    reserve_->reset(call);
    append_signal(*reserve_, awaited_, call);
    reserve_->wait();
    if (patterns_ >= most_patterns) {
      release_patterns(call);
    }
  }

  Ref<Marker> mark(bool timed, const Call& call) override {
    Ref<Signal> signal = device_.signal_pool->take(call);
    if (timed) {
      api_.zeCommandListAppendWriteGlobalTimestamp(call, next(call), signal->ticks(), nullptr, 0, nullptr);
    }
    append_signal(*signal, awaited_, call);
    return signal;
  }

  bool follow(Marker& marker, const Call& call) override {
    if (marker.origin != &api_) {
      return false;
    }
    awaited_.emplace_back(&marker);
    wait_for(static_cast<Signal&>(marker), call);
    return true;
  }

  Ref<gpu::Graph> make_graph(const std::function<void(gpu::Stream&)>& append, const Call& call) override {
    const Ref<Graph> graph = make_ref<Graph>(api_);
    const auto desc = queue_desc(group_);
    graph->queue = create(api_, api_.zeCommandQueueCreate, api_.zeCommandQueueDestroy, call, device_.driver->context,
                          device_.handle, &desc);
    graph->start = device_.signal_pool->take(call);
    graph->end = device_.signal_pool->take(call);
    Stream body = regular(device_, group_, call);
    body.wait_for(*graph->start, call);
    append(body);
    api_.zeCommandListAppendBarrier(call, body.handle(), graph->end->event(), 0, nullptr);
    api_.zeCommandListClose(call, body.handle());
    graph->list = std::move(body.list_);
    return graph;
  }

  /// An immediate list cannot run a regular one, so a queue does, between two signals.
  void replay(gpu::Graph& given, const Call& call) override {
    auto& graph = static_cast<Graph&>(given);
    std::vector<Ref<RefCounted>> none;
    api_.zeCommandQueueSynchronize(call, graph.queue.get(), UINT64_MAX);  // only its own last signal has been seen
    graph.start->reset(call);
    graph.end->reset(call);
    awaited_.emplace_back(&graph);
    append_signal(*graph.start, none, call);
    ze_command_list_handle_t list = graph.list.get();
    api_.zeCommandQueueExecuteCommandLists(call, graph.queue.get(), 1, &list, nullptr);
    graph.end->arm(call, device_.handle, device_.clock(), none);
    try {
      wait_for(*graph.end, call);
    } catch (...) {
      graph.end->settle();  // or no marker would cover its commands
      throw;
    }
  }

 private:
  struct Graph final : gpu::Graph {
    explicit Graph(const Api& driver) noexcept : api{driver} {}
    ~Graph() override {
      if (list && api.may_destroy()) {
        api.zeCommandQueueSynchronize.raw(queue.get(), UINT64_MAX);
      }
    }

    const Api& api;
    Ref<Signal> start;
    Ref<Signal> end;
    Owned<ze_command_queue_handle_t> queue;
    Owned<ze_command_list_handle_t> list;
  };

  /// The driver keeps memory for each fill of more than one byte, until the list is synchronized or reset.
  static constexpr std::size_t most_patterns = 256;

  Stream(const Device& device, const QueueGroup& group, Owned<ze_command_list_handle_t> list) noexcept
      : device_{device}, group_{group}, list_{std::move(list)} {}

  void release_patterns(const Call& call) {
    if (api_.zeCommandListHostSynchronize.raw != nullptr && device_.driver->version >= api_version(6)) {
      api_.zeCommandListHostSynchronize(call, handle(), UINT64_MAX);
    } else {
      api_.zeCommandListReset(call, handle());
    }
    patterns_ = 0;
  }

  void wait_for(const Signal& signal, const Call& call) {
    ze_event_handle_t event = signal.event();
    api_.zeCommandListAppendWaitOnEvents(call, handle(), 1, &event);
  }

  /// The signal takes `held`, and keeps it until it has been seen.
  void append_signal(Signal& signal, std::vector<Ref<RefCounted>>& held, const Call& call) {
    api_.zeCommandListAppendBarrier(call, handle(), signal.event(), 0, nullptr);
    needs_barrier_ = false;
    signal.arm(call, device_.handle, device_.clock(), held);
  }

  void copy_row(std::byte* to, const std::byte* from, std::size_t bytes, const Call& call) override {
    api_.zeCommandListAppendMemoryCopy(call, next(call), to, from, bytes, nullptr, 0, nullptr);
  }

  void copy_rows(const CopyShape& shape, const Call& call) override {
    const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
    const auto row = [&](const Box& box) { return narrow(box.height > 1 ? box.row_pitch : box.width); };
    const auto slice = [&](const Box& box) { return narrow(box.depth > 1 ? box.slice_pitch : 0); };
    const auto& [to, from] = shape;
    const ze_copy_region_t region{0, 0, 0, narrow(to.width), narrow(to.height), narrow(to.depth > 1 ? to.depth : 0)};
    api_.zeCommandListAppendMemoryCopyRegion(call, next(call), to.data, &region, row(to), slice(to), from.data, &region,
                                             row(from), slice(from), nullptr, 0, nullptr);
  }

  /// Some drivers report no limit at all.
  std::size_t longest_pattern() const noexcept override { return std::min(group_.max_pattern, 4 * kib); }

  bool has_room_for_pattern(std::size_t bytes) const noexcept override {
    return bytes == 1 || patterns_ < most_patterns;
  }

  void fill_row(std::byte* to, std::size_t bytes, std::span<const std::byte> pattern, const Call& call) override {
    patterns_ += pattern.size() > 1 ? 1U : 0U;
    api_.zeCommandListAppendMemoryFill(call, next(call), to, pattern.data(), pattern.size(), bytes, nullptr, 0,
                                       nullptr);
  }

  const Device& device_;
  const Api& api_ = device_.api();
  const QueueGroup group_;
  std::vector<Ref<RefCounted>> awaited_;  // the signals and graphs since the last signal
  Owned<ze_command_list_handle_t> list_;
  Ref<Signal> reserve_;  // taken early, so that `drain` needs nothing new of the driver
  std::size_t patterns_ = 0;
  bool in_order_ = false;
  bool needs_barrier_ = false;
};

}  // namespace hetero::detail::ze
