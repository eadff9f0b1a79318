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

using Event = std::shared_ptr<CUevent_st>;

/// One for each device, safe from any thread. A wait takes an event's state at the call, so an event can be reused at
/// once.
class Events final : public RefCounted {
 public:
  explicit Events(std::shared_ptr<const Context> owner) noexcept : context{std::move(owner)} {}

  /// The context is current. The event must not outlive this.
  Event take(bool timed, const Call& call) {
    if (const std::lock_guard lock{mutex_}; !timed && !idle_.empty()) {
      Event event = std::move(idle_.back());
      idle_.pop_back();
      return event;
    }
    return create(timed ? 0 : event_disable_timing, call);
  }

  /// The same. Only an event that a thread sleeps on should have `event_blocking_sync`, which costs an interrupt.
  Event create(unsigned flags, const Call& call) {
    CUevent_st* event = nullptr;
    context->api().cuEventCreate(call, &event, flags);
    return {event,
            [this](CUevent_st* old) { context->clean_up([&](const Api& api) { api.cuEventDestroy_v2.raw(old); }); }};
  }

  /// `event` is not timed.
  void put_back(const Event& event) noexcept try {
    const std::lock_guard lock{mutex_};
    idle_.push_back(event);
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the event is destroyed instead
  }

  /// Nanoseconds from some start to a timed event that has finished. The driver gives distances as a `float`, so they
  /// are taken from a recent event, whose own time is known.
  std::uint64_t time_of(const Event& event, const Call& call) {
    std::unique_lock lock{mutex_};
    if (!base_.event) {
      base_.event = event;
    }
    const Reading base = base_;
    lock.unlock();
    float milliseconds = 0;
    Current(*context, call)->cuEventElapsedTime(call, &milliseconds, base.event.get(), event.get());
    const auto distance = static_cast<std::uint64_t>(std::llround(static_cast<double>(milliseconds) * 1e6));
    if (Reading newer{event, base.time + distance}; milliseconds > 100) {
      const std::lock_guard again{mutex_};
      std::swap(base_, newer);  // the old event is destroyed outside the lock
    }
    return base.time + distance;
  }

  const std::shared_ptr<const Context> context;

 private:
  struct Reading {
    Event event;
    std::uint64_t time = 0;
  };

  std::mutex mutex_;
  std::vector<Event> idle_;
  Reading base_;
};

/// Only its own queue's thread polls it; other queues just read `event`.
class Signal final : public Marker {
 public:
  /// Records an event on `stream`, whose context is current. That context is its `origin`.
  Signal(Ref<Events> events, CUstream_st* stream, bool timed, const Call& call)
      : events_{std::move(events)}, event_{events_->take(timed, call)}, call_{call}, timed_{timed} {
    origin = events_->context.get();
    events_->context->api().cuEventRecord(call, event(), stream);
  }

  ~Signal() override {
    if (!timed_) {
      events_->put_back(event_);
    }
  }

  CUevent_st* event() const noexcept { return event_.get(); }

  bool reached() override {
    if (pending_) {
      const Current driver{*events_->context, call_};
      pending_ = !driver->cuEventQuery.succeeds(call_, Result::not_ready, event());
    }
    return !pending_;
  }

  void settle() noexcept override {
    gpu::wait_out([&] { Current(*events_->context, call_)->cuEventSynchronize(call_, event()); });
  }

  Tick time() override { return {.count = events_->time_of(event_, call_)}; }

 private:
  Ref<Events> events_;
  Event event_;
  Call call_;
  bool timed_;
  bool pending_ = true;
};

}  // namespace hetero::detail::cu
