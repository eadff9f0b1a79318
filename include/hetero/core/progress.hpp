// A list's timeline: all that events and other threads know of the list. It may outlive the list.
#pragma once

#include <chrono>
#include <cstddef>
#include <hetero/core/event.hpp>
#include <hetero/core/executor.hpp>
#include <hetero/core/timeline.hpp>
#include <mutex>
#include <utility>

namespace hetero::detail {

class Progress final : public Timeline {
 public:
  explicit Progress(Ref<Executor> list) noexcept : Timeline{list->runtime()}, list_{std::move(list)} {}

  Position appended() const noexcept { return list_->appended(); }

  Point obstacle(Position point) noexcept override { return list_->obstacle(point); }
  bool does_work() const noexcept override { return true; }
  void help(Position point) noexcept override { list_->help(*this, point); }

  Ref<Marker> marker(Position point) noexcept override {
    return failure_at(point) ? Ref<Marker>{} : list_->marker_at(point);
  }

  /// Waits for `point`. Returns its failure, if no earlier call has, and lets the list work again.
  Ref<Failure> synchronize(Position point, const Call& call) {
    const Position reported = failed_until();
    await(*this, point, never, call);
    Ref<Failure> failure = reported == endless || point > reported ? failure_at(point) : Ref<Failure>{};
    if (failure && !list_->device_lost()) {
      constexpr std::size_t references_without_events = 2;  // the list's and the Manager's
      recover(point, list_->tail(), use_count() == references_without_events);
    }
    return failure;
  }

  /// Whether `point` lies ahead, and the list will get there without anybody updating a counter.
  bool bound_for(Position point) noexcept { return !reached(point) && !obstacle(point).held(); }

  /// The same, but false once one command has taken a second: it may be a host function that waits for the caller.
  bool moving_towards(Position point) noexcept {
    if (!bound_for(point)) {
      return false;
    }
    const auto now = Clock::now();
    const std::lock_guard lock{watch_lock_};
    if (const Position here = position(); std::exchange(watched_position_, here) != here) {
      watched_since_ = now;
    }
    return now - watched_since_ < std::chrono::seconds{1};
  }

 private:
  Ref<Executor> list_;
  SpinLock watch_lock_;
  Position watched_position_ = endless;
  Clock::time_point watched_since_;
};

}  // namespace hetero::detail
