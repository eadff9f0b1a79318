// Markers made of the driver's events, and a clock made of the distances between them.
#pragma once

#include <cmath>
#include <cstdint>
#include <hetero/backends/cuda/detail/context.hpp>
#include <hetero/backends/gpu/wait_out.hpp>
#include <hetero/detail/backend/marker.hpp>
#include <memory>
#include <mutex>
#include <new>
#include <utility>
#include <vector>

namespace hetero::detail::cu {

struct DestroyEvent {
  const Context* context;

  void operator()(CUevent_st* event) const noexcept {
    context->clean_up([&](const Api& api) { api.cuEventDestroy_v2.raw(event); });
  }
};

using OwnedEvent = std::unique_ptr<CUevent_st, DestroyEvent>;

/// One for each device, safe from any thread. A wait takes an event's state at the call, so one can be reused at once.
class Events final : public RefCounted {
 public:
  explicit Events(std::shared_ptr<const Context> owner) noexcept : context{std::move(owner)} {}

  /// The context is current.
  OwnedEvent take(bool timed, const Call& call) {
    if (const std::lock_guard lock{mutex_}; !timed && !idle_.empty()) {
      OwnedEvent event = std::move(idle_.back());
      idle_.pop_back();
      return event;
    }
    CUevent_st* event = nullptr;
    context->api().cuEventCreate(call, &event, event_blocking_sync | (timed ? 0 : event_disable_timing));
    return {event, {context.get()}};
  }

  /// `event` is not timed.
  void put_back(OwnedEvent event) noexcept try {
    const std::lock_guard lock{mutex_};
    idle_.push_back(std::move(event));
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it is destroyed instead
  }

  /// Nanoseconds from some start to a timed event that has finished. The driver gives distances as a `float`, so they
  /// are taken from a recent event, whose own time is known.
  std::uint64_t time_of(const std::shared_ptr<CUevent_st>& event, const Call& call) {
    std::unique_lock lock{mutex_};
    if (!base_.event) {
      base_.event = event;
    }
    const Reading base = base_;
    lock.unlock();
    float milliseconds = 0;
    Current { *context, call } -> cuEventElapsedTime(call, &milliseconds, base.event.get(), event.get());
    const std::uint64_t time =
        base.time + static_cast<std::uint64_t>(std::llround(static_cast<double>(milliseconds) * 1e6));
    if (milliseconds > 100) {
      Reading newer{event, time};
      const std::lock_guard again{mutex_};
      std::swap(base_, newer);
    }
    return time;
  }

  const std::shared_ptr<const Context> context;

 private:
  struct Reading {
    std::shared_ptr<CUevent_st> event;
    std::uint64_t time = 0;
  };

  std::mutex mutex_;
  std::vector<OwnedEvent> idle_;
  Reading base_;
};

/// Only its own queue's thread polls it; other queues just read `event`.
class Signal final : public Marker {
 public:
  /// Records an event on `stream`, whose context is current. That context is its `origin`.
  Signal(Ref<Events> events, CUstream_st* stream, bool timed, const Call& call)
      : events_{std::move(events)}, plain_{events_->take(timed, call)}, call_{call} {
    if (timed) {
      timed_ = std::move(plain_);
    }
    origin = &*events_->context;
    events_->context->api().cuEventRecord(call, event(), stream);
  }

  ~Signal() override {
    if (plain_) {
      events_->put_back(std::move(plain_));
    }
  }

  CUevent_st* event() const noexcept { return plain_ ? plain_.get() : timed_.get(); }

  bool reached() override {
    if (pending_) {
      const Current driver{*events_->context, call_};
      if (const Result result = driver->cuEventQuery.raw(event()); result != Result::not_ready) {
        driver->cuEventQuery.check(result, call_);
        pending_ = false;
      }
    }
    return !pending_;
  }

  void settle() noexcept override {
    gpu::wait_out([&] {
      const Current driver{*events_->context, call_};
      driver->cuEventSynchronize(call_, event());
    });
  }

  Tick time() override { return {.count = events_->time_of(timed_, call_)}; }

 private:
  Ref<Events> events_;
  OwnedEvent plain_;
  std::shared_ptr<CUevent_st> timed_;
  Call call_;
  bool pending_ = true;
};

}  // namespace hetero::detail::cu
