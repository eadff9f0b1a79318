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

  bool in_host_function() const noexcept override { return list_->in_host_function(); }

  /// Waits for `point`. Returns its failure, unless the list has recovered from that.
  Ref<Failure> await_outcome(Position point, const Call& call) {
    const Position recovered = failed_until();
    await(*this, point, never, call);
    if (Note* note = list_->note()) [[unlikely]] {
      runtime().observer->seen(*note);
    }
    return recovered == endless || point > recovered ? failure_at(point) : Ref<Failure>{};
  }

  /// Ends a wait for the list that has no failure to throw.
  void conclude_wait() const {
    if (Note* note = list_->note()) [[unlikely]] {
      runtime().observer->waited(note);
    }
  }

  /// Lets the list work again after a failure at `point`. The caller holds `own_references` to this object.
  void resume_after(Position point, std::size_t own_references) {
    if (!list_->device_lost()) {
      // An open list holds one reference and its Manager another. Any more may be events, which ask for old failures.
      const bool no_events = use_count() == own_references + 2 && !list_->closing();
      recover(point, list_->tail(), no_events);
    }
  }

  /// Whether `point` lies ahead, and the list will get there without anybody updating a counter.
  bool bound_for(Position point) noexcept { return !reached(point) && !obstacle(point).held(); }

  /// The same, but false once a host function has stopped the list for a second: it may be waiting for the caller.
  bool moving_towards(Position point) noexcept {
    Point cause{Ref<Timeline>{this}, point};
    for (Point next; !(next = cause.timeline->obstacle(cause.position)).reached();) {
      cause = next;
    }
    if (!cause.timeline->in_host_function()) {
      return !reached(point) && !cause.held();
    }
    const auto now = Clock::now();
    const std::lock_guard lock{watch_lock_};
    if (const Position here = position(); std::exchange(watched_position_, here) != here) {
      watched_since_ = now;
    }
    return !reached(point) && now - watched_since_ < std::chrono::seconds{1};
  }

 private:
  Ref<Executor> list_;
  SpinLock watch_lock_;
  Position watched_position_ = endless;
  Clock::time_point watched_since_;
};

}  // namespace hetero::detail
