// A device's primary context, which we share with the rest of the program.
#pragma once

#include <atomic>
#include <concepts>
#include <hetero/backends/cuda/detail/driver.hpp>
#include <memory>
#include <utility>

namespace hetero::detail::cu {

/// While another library captures a graph, a query or an allocation on any thread fails, and spoils that capture. This
/// exempts the thread for a scope, as none of our work is part of the graph.
class OutsideCapture : Immovable {
 public:
  explicit OutsideCapture(const Api& api) noexcept
      : exchange_{api.cuThreadExchangeStreamCaptureMode.raw}, exchanged_{exchange_(&mode_) == Result::success} {}

  ~OutsideCapture() {
    if (exchanged_) {
      exchange_(&mode_);
    }
  }

 private:
  CaptureMode mode_ = CaptureMode::relaxed;  // and then the thread's own
  Result (*const exchange_)(CaptureMode*);
  const bool exchanged_;
};

/// Safe from any thread. It is retained at its first use, as that costs time and memory.
class Context : Immovable {
 public:
  Context(std::shared_ptr<const Api> driver, int handle) noexcept : device{handle}, driver_{std::move(driver)} {}

  ~Context() {
    if (handle_.load() != nullptr && !api().process.forked()) {
      const OutsideCapture exempt{api()};
      api().cuDevicePrimaryCtxRelease_v2.raw(device);
    }
  }

  const Api& api() const noexcept { return *driver_; }

  CUctx_st* handle(const Call& call) const {
    CUctx_st* context = handle_.load();
    if (context == nullptr) [[unlikely]] {
      const OutsideCapture exempt{api()};
      api().cuDevicePrimaryCtxRetain(call, &context, device);
      if (handle_.exchange(context) != nullptr) {
        api().cuDevicePrimaryCtxRelease_v2(call, device);  // another thread was first
      }
    }
    return context;
  }

  /// Calls `destroy(api)` with the context current, if that can still be done.
  template <std::invocable<const Api&> Destroy>
  void clean_up(const Destroy& destroy) const noexcept {
    if (CUctx_st* context = handle_.load();
        !api().process.forked() && api().cuCtxPushCurrent_v2.raw(context) == Result::success) {
      const OutsideCapture exempt{api()};
      destroy(api());
      api().cuCtxPopCurrent_v2.raw(&context);
    }
  }

  const int device;

 private:
  const std::shared_ptr<const Api> driver_;
  mutable std::atomic<CUctx_st*> handle_{nullptr};
};

/// Makes a context current for a scope, outside any capture, and then puts the user's back. `->` leads to the driver's
/// functions.
class Current : Immovable {
 public:
  Current(const Context& context, const Call& call) : api_{context.api()}, exempt_{api_} {
    api_.cuCtxPushCurrent_v2(call, context.handle(call));
  }

  ~Current() {
    CUctx_st* ours = nullptr;
    api_.cuCtxPopCurrent_v2.raw(&ours);
  }

  const Api* operator->() const noexcept { return &api_; }

 private:
  const Api& api_;
  const OutsideCapture exempt_;
};

}  // namespace hetero::detail::cu
