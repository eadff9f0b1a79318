// Waiting for a point without holding a thread, and giving up if a counter holds it back.
#pragma once

#include <hetero/detail/list/timeline.hpp>
#include <mutex>
#include <string_view>
#include <utility>

namespace hetero::detail {

/// The one point that a list or a piece of work waits for. One thread at a time calls it, `point` aside.
class Blocker : Immovable {
 public:
  struct Outcome {
    /// The point's own failure, or a cancellation of `call` for `reason`. Null if all went well.
    Ref<Failure> failure(const Call& call, std::string_view reason) const {
      return cancelled ? Failure::cancellation(call, reason) : point.failure();
    }

    Point point;
    bool cancelled = false;
  };

  /// `waiter` fires when a point that `poll` found unreached is reached.
  explicit Blocker(Continuation& waiter) noexcept : waiter_{&waiter} {}

  /// Any earlier point has been left.
  void set(Point point) noexcept { exchange(std::move(point)); }

  /// Any thread may ask. A default point, which has been reached, if none is set.
  Point point() const noexcept {
    const std::lock_guard lock{lock_};
    return point_;
  }

  /// Whether the wait is over: the point has been reached, or `cancel_if_held` and it waits for a counter. Nothing
  /// fires when a point becomes held, so whoever cancels must poll again from time to time.
  bool poll(bool cancel_if_held) noexcept {
    if (point_.reached()) {
      return true;
    }
    cancelled_ = cancel_if_held && point_.held();
    return cancelled_ || (!std::exchange(subscribed_, true) && !point_.timeline->subscribe(*waiter_, point_.position));
  }

  /// Ends the wait, of the work that tools know as `waiter`. Afterwards nothing fires.
  Outcome leave(const Probe& waiter = {}) noexcept {
    if (std::exchange(subscribed_, false)) {
      point_.timeline->unsubscribe(*waiter_);
    }
    if (!cancelled_ && point_.probe && point_.reached()) [[unlikely]] {
      point_.pass_to(waiter);
    }
    return {point_.timeline ? exchange({}) : Point{}, std::exchange(cancelled_, false)};
  }

 private:
  /// The previous point dies outside the lock.
  Point exchange(Point point) noexcept {
    const std::lock_guard lock{lock_};
    return std::exchange(point_, std::move(point));
  }

  Continuation* waiter_;
  Point point_;
  mutable SpinLock lock_;  // guards changes to `point_` against `point`
  bool subscribed_ = false;
  bool cancelled_ = false;
};

}  // namespace hetero::detail
