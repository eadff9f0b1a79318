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

 private:
  void copy_row(std::byte* to, const std::byte* from, std::size_t bytes, const Call& call) override {
    Current(context_, call)->cuMemcpyAsync(call, to, from, bytes, handle_);
  }

  /// The driver's copies in three dimensions need slices of whole rows, so each slice is a copy of its own.
  void copy_rows(const CopyShape& shape, const Call& call) override {
    const Current driver{context_, call};
    const auto& [to, from] = shape;
    const auto pitch = to.height > 1 ? &Box::row_pitch : &Box::slice_pitch;
    const std::size_t height = to.height > 1 ? to.height : to.depth;
    bool by_slices = to.*pitch <= device_.longest_pitch && from.*pitch <= device_.longest_pitch;
    for (std::size_t first = 0; first < to.rows(); first += height) {
      const Copy2D slice{.from = {.address = from.row(first), .pitch = from.*pitch},
                         .to = {.address = to.row(first), .pitch = to.*pitch},
                         .width = to.width,
                         .height = height};
      // Within a device, the driver may refuse a pitch that it did not choose itself.
      by_slices = by_slices && driver->cuMemcpy2DAsync_v2.succeeds(call, Result::invalid_value, &slice, handle_);
      for (std::size_t row = first; !by_slices && row < first + height; ++row) {
        driver->cuMemcpyAsync(call, to.row(row), from.row(row), to.width, handle_);
      }
    }
  }

  std::size_t longest_pattern() const noexcept override { return sizeof(std::uint32_t); }

  void fill_row(std::byte* to, std::size_t bytes, std::span<const std::byte> pattern, const Call& call) override {
    const Current driver{context_, call};
    std::uint32_t value = 0;
    std::memcpy(&value, pattern.data(), pattern.size());
    if (pattern.size() == 1) {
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
  Event reserve_;  // taken early, so that `drain` needs nothing new of the driver
};

}  // namespace hetero::detail::cu
