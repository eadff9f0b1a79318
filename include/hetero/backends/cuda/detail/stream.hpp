// A driver's stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hetero/backends/cuda/detail/device.hpp>
#include <hetero/backends/gpu/stream.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <span>

namespace hetero::detail::cu {

class Stream final : public gpu::Stream {
 public:
  /// A new one, which neither waits for the null stream nor holds it up.
  Stream(const Device& device, const Call& call) : Stream{device, nullptr, call} {
    Current(context_, call)->cuStreamCreate(call, &handle_, stream_non_blocking);
    owned_ = true;
  }

  /// The user's own.
  Stream(const Device& device, CUstream_st* adopted, const Call& call) : device_{device}, handle_{adopted} {
    const Current driver{context_, call};
    reserve_ = device.events->create(event_blocking_sync | event_disable_timing, call);
  }

  ~Stream() override {
    if (owned_) {
      context_.clean_up([&](const Api& api) { api.cuStreamDestroy_v2.raw(handle_); });
    }
  }

  CUstream_st* handle() const noexcept { return handle_; }

  /// A copy between two host addresses waits for the stream.
  bool starts_copy(const Allocation& to, const Allocation& from) const noexcept override {
    return !gpu::Device::of(to).is_pinned(to.kind) || !gpu::Device::of(from).is_pinned(from.kind);
  }

  void run_native(const NativeCommand& command, const Call& call) override {
    const Current driver{context_, call};
    command.invoke(handle_);
  }

  void drain(const Call& call) override {
    const Current driver{context_, call};
    driver->cuEventRecord(call, reserve_.get(), handle_);
    spin_until([&] { return driver->cuEventQuery.raw(reserve_.get()) != Result::not_ready; }, device_spin);
    driver->cuEventSynchronize(call, reserve_.get());
  }

  Ref<Marker> mark(bool timed, const Call& call) override {
    const Current driver{context_, call};
    return make_ref<Signal>(device_.events, handle_, timed, call);
  }

  /// The host waits for another GPU, as a fault there would not stop this one.
  bool follow(Marker& marker, const Call& call) override {
    if (marker.origin == &context_) {
      Current(context_, call)->cuStreamWaitEvent(call, handle_, static_cast<Signal&>(marker).event(), 0);
    }
    return marker.origin == &context_;
  }

  void launch(const KernelNode& kernel, const Call& call) {
    const Current driver{context_, call};
    if (const auto& [function, grid, block, shared_bytes, arguments, unused] = kernel; graph_ == nullptr) {
      driver->cuLaunchKernel(call, function, grid[0], grid[1], grid[2], block[0], block[1], block[2], shared_bytes,
                             handle_, arguments, nullptr);
    } else {
      add_node(driver->cuGraphAddKernelNode_v2, call, &kernel);
    }
  }

  /// Node by node. While a stream is captured, another library's wait for the whole device would fail.
  Ref<gpu::Graph> make_graph(const std::function<void(gpu::Stream&)>& append, const Call& call) override {
    const Current driver{context_, call};
    if (driver->cuGraphAddKernelNode_v2.raw == nullptr) {
      call.fail(Errc::unsupported, "the driver is older than CUDA 12");
    }
    const Ref<Graph> made = make_ref<Graph>(device_);
    const auto end = [&](Stream* /*this*/) { driver->cuGraphDestroy.raw(std::exchange(graph_, nullptr)); };
    CUgraph_st* empty = nullptr;
    driver->cuGraphCreate(call, &empty, 0);
    const std::unique_ptr<Stream, decltype(end)> building{this, end};
    graph_ = empty;
    last_node_ = nullptr;
    append(*this);
    CUgraphExec_st* ready = nullptr;
    driver->cuGraphInstantiateWithFlags(call, &ready, graph_, 0);
    made->handle = ready;
    return made;
  }

  void replay(gpu::Graph& graph, const Call& call) override {
    Current(context_, call)->cuGraphLaunch(call, static_cast<Graph&>(graph).handle, handle_);
  }

 private:
  /// The driver orders the launches of one, and keeps it until they have ended.
  struct Graph final : gpu::Graph {
    explicit Graph(const Device& owner) noexcept : device{owner} {}
    ~Graph() override {
      if (handle != nullptr) {
        device.clean_up_later([old = handle](const Api& api) { api.cuGraphExecDestroy.raw(old); });
      }
    }

    const Device& device;
    CUgraphExec_st* handle = nullptr;
  };

  void add_node(const auto& function, const Call& call, auto... arguments) {
    CUgraphNode_st* before = last_node_;
    function(call, &last_node_, graph_, &before, before != nullptr ? 1U : 0U, arguments...);
  }

  void copy_row(std::byte* to, const std::byte* from, std::size_t bytes, const Call& call) override {
    if (graph_ == nullptr) {
      Current(context_, call)->cuMemcpyAsync(call, to, from, bytes, handle_);
    } else {
      copy_3d({.from = {.address = from, .pitch = bytes}, .to = {.address = to, .pitch = bytes}, .width = bytes}, call);
    }
  }

  void copy_3d(const Copy3D& shape, const Call& call) {
    if (const Current driver{context_, call}; graph_ == nullptr) {
      driver->cuMemcpy3DAsync_v2(call, &shape, handle_);
    } else {
      add_node(driver->cuGraphAddMemcpyNode, call, &shape, context_.handle(call));
    }
  }

  /// The driver's slices are whole rows apart. If ours are not, each is a copy of its own.
  void copy_rows(const CopyShape& shape, const Call& call) override {
    const Box& to = shape.to;
    const auto pitch = to.height > 1 ? &Box::row_pitch : &Box::slice_pitch;
    const auto both = [&](const auto& test) { return test(to) && test(shape.from); };
    const bool in_reach = both([&](const Box& box) { return box.*pitch <= device_.longest_pitch; });
    const std::size_t height = !in_reach ? 1 : to.height > 1 ? to.height : to.depth;
    const bool whole =
        in_reach && to.height > 1 && both([](const Box& box) { return box.slice_pitch % box.row_pitch == 0; });
    const std::size_t depth = whole ? to.depth : 1;
    for (std::size_t first = 0; first < to.rows(); first += height * depth) {
      const auto rows = [&](const Box& box) {
        return Rows{.address = box.row(first),
                    .pitch = box.*pitch,
                    .height = depth > 1 ? box.slice_pitch / box.row_pitch : height};
      };
      if (in_reach) {
        copy_3d({rows(shape.from), rows(to), to.width, height, depth}, call);
      } else {
        copy_row(to.row(first), shape.from.row(first), to.width, call);
      }
    }
  }

  std::size_t longest_pattern() const noexcept override { return sizeof(std::uint32_t); }

  void fill_row(std::byte* to, std::size_t bytes, std::span<const std::byte> pattern, const Call& call) override {
    const Current driver{context_, call};
    std::uint32_t value = 0;
    std::memcpy(&value, pattern.data(), pattern.size());
    if (graph_ != nullptr) {
      const FillNode node{to, bytes, value, static_cast<unsigned>(pattern.size()), bytes / pattern.size()};
      add_node(driver->cuGraphAddMemsetNode, call, &node, context_.handle(call));
    } else if (pattern.size() == 1) {
      driver->cuMemsetD8Async(call, to, static_cast<std::uint8_t>(value), bytes, handle_);
    } else if (pattern.size() == 2) {
      driver->cuMemsetD16Async(call, to, static_cast<std::uint16_t>(value), bytes / 2, handle_);
    } else {
      driver->cuMemsetD32Async(call, to, value, bytes / 4, handle_);
    }
  }

  const Device& device_;
  const Context& context_ = *device_.context;
  CUstream_st* handle_;
  bool owned_ = false;
  CUgraph_st* graph_ = nullptr;  // while one is made, it gets the commands
  CUgraphNode_st* last_node_ = nullptr;
  Event reserve_;  // taken early, so that `drain` needs nothing new of the driver
};

}  // namespace hetero::detail::cu
