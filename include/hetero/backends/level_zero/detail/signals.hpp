// Markers made of a driver's events, which are created in batches and reused.
#pragma once

#include <chrono>
#include <cstdint>
#include <hetero/backends/gpu/wait_out.hpp>
#include <hetero/backends/level_zero/detail/driver_context.hpp>
#include <hetero/detail/backend/marker.hpp>
#include <hetero/detail/base/clock.hpp>
#include <list>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace hetero::detail::ze {

class SignalPool;

/// Only its own queue's thread polls it; other queues just read `event`.
class Signal final : public Marker {
 public:
  /// Its `origin` is the `Api` of its pool's driver.
  Signal(const Api& api, Owned<ze_event_handle_t> event, std::uint64_t* ticks) noexcept
      : api_{&api}, event_{std::move(event)}, ticks_{ticks} {
    origin = api_;
  }
  ~Signal() override = default;

  ze_event_handle_t event() const noexcept { return event_.get(); }
  std::uint64_t* ticks() const noexcept { return ticks_; }

  /// Called once a list will signal the event. Takes the signals that the list waits for before that, because an event
  /// must not be reset under a waiter.
  void arm(const Call& call, ze_device_handle_t device, const Tick& clock,
           std::vector<Ref<RefCounted>>& awaited) noexcept {
    call_ = call;
    device_ = device;
    clock_ = clock;
    next_check_ = {};
    awaited_.swap(awaited);
    state_ = State::pending;
  }

  bool reached() override {
    if (state_ == State::pending &&
        (api_->zeEventQueryStatus.succeeds(call_, ZE_RESULT_NOT_READY, event()) || finished_if_late())) {
      finish();
    }
    return state_ != State::pending;
  }

  void settle() noexcept override {
    if (state_ == State::pending && api_->may_destroy()) {
      gpu::wait_out([&] { wait(); });
    }
  }

  void wait() {
    api_->zeEventHostSynchronize(call_, event(), UINT64_MAX);
    finish();
  }

  /// No list waits for the event any more.
  void reset(const Call& call) {
    if (state_ == State::pending) {  // an earlier wait has failed
      wait();
    }
    if (state_ == State::signalled) {
      api_->zeEventHostReset(call, event());
      state_ = State::fresh;
    }
  }

  Tick time() override { return {*ticks_ & clock_.mask, clock_.mask, clock_.nanoseconds_each}; }

 private:
  friend SignalPool;
  enum class State { fresh, pending, signalled };

  /// A query never tells of a hung device, and in Intel's capture mode never succeeds. So work that is late is looked
  /// into, after 2 ms and then every 50.
  bool finished_if_late() {
    using namespace std::chrono_literals;
    const Clock::time_point now = Clock::now();
    if (next_check_ == Clock::time_point{}) {
      next_check_ = now + 2ms;
      next_long_wait_ = now + 4s;
    }
    if (now < next_check_) {
      return false;
    }
    next_check_ = now + 50ms;
    std::uint64_t nanoseconds = 1;
    if (const ze_result_t status = api_->zeDeviceGetStatus.raw(device_); code_of(status) != Errc::unsupported) {
      api_->zeDeviceGetStatus.check(status, call_);
    } else if (now >= next_long_wait_) {  // an old driver looks for a hang only in a wait of over half a second
      next_long_wait_ = now + 10s;
      nanoseconds = 600'000'000;
    }
    return api_->zeEventHostSynchronize.succeeds(call_, ZE_RESULT_NOT_READY, event(), nanoseconds);
  }

  void finish() noexcept {
    state_ = State::signalled;
    awaited_.clear();
  }

  inline void expire() noexcept override;

  const Api* api_;
  Owned<ze_event_handle_t> event_;
  std::uint64_t* ticks_;
  State state_ = State::fresh;
  Call call_{};
  ze_device_handle_t device_ = nullptr;
  Tick clock_;
  Clock::time_point next_check_;
  Clock::time_point next_long_wait_;
  std::vector<Ref<RefCounted>> awaited_;
  Ref<SignalPool> pool_;  // while it is handed out
  Signal* next_idle_ = nullptr;
};

/// One for each device. Its events are visible to the host and to all the devices of the driver.
class SignalPool final : public RefCounted {
 public:
  explicit SignalPool(std::shared_ptr<const DriverContext> driver) : driver_{std::move(driver)} {}

  Ref<Signal> take(const Call& call) {
    std::unique_lock lock{mutex_};
    if (idle_ == nullptr) {
      grow(call);
    }
    Ref<Signal> signal{std::exchange(idle_, idle_->next_idle_)};
    lock.unlock();
    signal->pool_ = Ref{this};
    signal->reset(call);
    return signal;
  }

 private:
  friend Signal;
  static constexpr std::uint32_t batch_size = 64;

  struct Batch {
    Owned<ze_event_pool_handle_t> pool;
    std::shared_ptr<std::uint64_t[]> ticks;
  };

  void grow(const Call& call) {
    const Api& api = driver_->api;
    const ze_event_pool_desc_t size{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr, ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
                                    batch_size};
    auto pool = create(api, api.zeEventPoolCreate, api.zeEventPoolDestroy, call, driver_->context, &size, 0U, nullptr);
    const Batch& batch = batches_.emplace_back(Batch{std::move(pool), driver_->allocate_ticks(batch_size, call)});
    auto desc = blank<ze_event_desc_t>(ZE_STRUCTURE_TYPE_EVENT_DESC);
    desc.signal = desc.wait = ZE_EVENT_SCOPE_FLAG_HOST;
    for (desc.index = 0; desc.index < batch_size; ++desc.index) {
      auto event = create(api, api.zeEventCreate, api.zeEventDestroy, call, batch.pool.get(), &desc);
      Signal& signal = signals_.emplace_back(api, std::move(event), &batch.ticks[desc.index]);
      signal.release();  // an idle signal has no references
      signal.next_idle_ = std::exchange(idle_, &signal);
    }
  }

  void put_back(Signal& signal) noexcept {
    const std::lock_guard lock{mutex_};
    signal.next_idle_ = std::exchange(idle_, &signal);
  }

  // In this order, so that children are destroyed first.
  const std::shared_ptr<const DriverContext> driver_;
  std::list<Batch> batches_;
  std::list<Signal> signals_;
  std::mutex mutex_;
  Signal* idle_ = nullptr;
};

inline void Signal::expire() noexcept {
  if (const Ref<SignalPool> pool = std::move(pool_)) {
    // Its queue has waited already, after an error. The driver wants the host to see the signal before a reset.
    if (state_ == State::pending && api_->may_destroy()) {
      api_->zeEventHostSynchronize.raw(event(), UINT64_MAX);
      finish();
    }
    pool->put_back(*this);
  }
}

}  // namespace hetero::detail::ze
