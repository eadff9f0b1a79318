// A driver's stream.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hetero/backends/cuda/detail/device.hpp>
#include <hetero/backends/gpu/stream.hpp>
#include <span>

namespace hetero::detail::cu {

class Stream final : public gpu::Stream {
 public:
  /// A new one, which neither waits for the null stream nor holds it up.
  Stream(const Device& device, const Call& call) : Stream{device, nullptr, call} {
    Current { context_, call } -> cuStreamCreate(call, &handle_, stream_non_blocking);
    owned_ = true;
  }

  /// The user's own.
  Stream(const Device& device, CUstream_st* adopted, const Call& call) : device_{device}, handle_{adopted} {
    const Current driver{context_, call};
    reserve_ = device.events->take(false, call);
  }

  ~Stream() override {
    if (owned_) {
      context_.clean_up([&](const Api& api) { api.cuStreamDestroy_v2.raw(handle_); });
    }
  }

  CUstream_st* handle() const noexcept { return handle_; }
  bool computes() const noexcept override { return true; }

  /// A copy between two host addresses waits for the stream.
  bool starts_copy(const Allocation& to, const Allocation& from) const noexcept override {
    const auto pinned = [](const Allocation& block) { return gpu::Device::of(block).is_pinned(block.kind); };
    return !pinned(to) || !pinned(from);
  }

  void run_native(const NativeCommand& command, const Call& call) override {
    const Current driver{context_, call};
    command.invoke(handle_);
  }

  void drain(const Call& call) override {
    const Current driver{context_, call};
    driver->cuEventRecord(call, reserve_.get(), handle_);
    driver->cuEventSynchronize(call, reserve_.get());
  }

  Ref<Marker> mark(bool timed, const Call& call) override {
    const Current driver{context_, call};
    return make_ref<Signal>(device_.events, handle_, timed, call);
  }

  /// The host waits for another GPU, as a fault there would not stop this one.
  bool follow(Marker& marker, const Call& call) override {
    if (marker.origin == &context_) {
      Current { context_, call } -> cuStreamWaitEvent(call, handle_, static_cast<Signal&>(marker).event(), 0);
    }
    return marker.origin == &context_;
  }

 private:
  void copy_row(std::byte* to, const std::byte* from, std::size_t bytes, const Call& call) override {
    Current { context_, call } -> cuMemcpyAsync(call, to, from, bytes, handle_);
  }

  /// The driver's copies in three dimensions need slices of whole rows, so each slice is a copy of its own.
  void copy_rows(const CopyShape& shape, const Call& call) override {
    const Current driver{context_, call};
    const auto& [to, from] = shape;
    const auto pitch = to.height > 1 ? &Box::row_pitch : &Box::slice_pitch;
    const std::size_t height = to.height > 1 ? to.height : to.depth;
    bool row_by_row = to.*pitch > device_.longest_pitch || from.*pitch > device_.longest_pitch;
    for (std::size_t first = 0; first < to.rows(); first += height) {
      const Copy2D slice{.from = {.address = from.row(first), .pitch = from.*pitch},
                         .to = {.address = to.row(first), .pitch = to.*pitch},
                         .width = to.width,
                         .height = height};
      const Result result = row_by_row ? Result::invalid_value : driver->cuMemcpy2DAsync_v2.raw(&slice, handle_);
      // Within a device, it may refuse a pitch that it did not choose itself.
      if (row_by_row = result == Result::invalid_value; !row_by_row) {
        driver->cuMemcpy2DAsync_v2.check(result, call);
      }
      for (std::size_t row = first; row_by_row && row < first + height; ++row) {
        driver->cuMemcpyAsync(call, to.row(row), from.row(row), to.width, handle_);
      }
    }
  }

  std::size_t longest_pattern() const noexcept override { return sizeof(std::uint32_t); }
  bool has_room_for_pattern(std::size_t /*bytes*/) const noexcept override { return true; }

  void fill_row(std::byte* to, std::size_t bytes, std::span<const std::byte> pattern, const Call& call) override {
    const Current driver{context_, call};
    const auto fill = [&](const auto& function, auto value) {
      std::memcpy(&value, pattern.data(), sizeof value);
      function(call, to, value, bytes / sizeof value, handle_);
    };
    pattern.size() == 1   ? fill(driver->cuMemsetD8Async, std::uint8_t{})
    : pattern.size() == 2 ? fill(driver->cuMemsetD16Async, std::uint16_t{})
                          : fill(driver->cuMemsetD32Async, std::uint32_t{});
  }

  const Device& device_;
  const Context& context_ = *device_.context;
  CUstream_st* handle_;
  bool owned_ = false;
  OwnedEvent reserve_{nullptr, {&context_}};  // taken early, so that `drain` needs nothing new of the driver
};

}  // namespace hetero::detail::cu
