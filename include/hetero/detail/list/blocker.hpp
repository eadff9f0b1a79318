// Waiting for a point without holding a thread, and giving up if a counter holds it back.
#pragma once

#include <atomic>
#include <exception>
#include <hetero/detail/list/timeline.hpp>
#include <mutex>
#include <string_view>
#include <utility>

namespace hetero::detail {

/// The last link of the chain of waits that `point` is in. Reached, if `point` is.
inline Point cause_of(Point point) noexcept;

/// Whether `point` cannot be reached until somebody updates a counter.
inline bool held(const Point& point) noexcept {
  const Point cause = cause_of(point);
  return !cause.reached() && cause.timeline->waits_for_user();
}

/// Whether the program is waiting for a counter that no running kernel or handler can update.
inline bool waits_in_vain(Runtime& runtime) noexcept {
  const std::lock_guard lock{runtime.sleeping_mutex};
  ListNode* wait = runtime.sleeping.front();
  while (wait != nullptr && !held(static_cast<SleepingWait*>(wait)->point)) {
    wait = wait->next;
  }
  return wait != nullptr && runtime.workers.idle();
}

/// Tells when a timeline has stood still for a second. Safe from any thread.
class StallWatch {
 public:
  /// The second counts from the first call that gave `position`.
  bool has_stalled_at(Position position) noexcept {
    const auto now = Clock::now();
    const std::lock_guard lock{lock_};
    if (std::exchange(position_, position) != position) {
      since_ = now;
    }
    return now - since_ >= std::chrono::seconds{1};
  }

 private:
  SpinLock lock_;
  Position position_ = endless;
  Clock::time_point since_;
};

/// The one point that a list or a piece of work waits for. One thread at a time calls it, `point`, `cause` and
/// `shorten` aside.
class Blocker : Immovable {
 public:
  struct Outcome {
    /// The point's own failure, or a cancellation of `call` for `reason`. Null if all went well.
    Ref<Failure> failure(const Call& call, std::string_view reason) const noexcept {
      if (!cancelled) {
        return point.failure();
      }
      Ref<Failure> cancellation = point.timeline->runtime().failures.cancellation(call, reason);
      if (unwinding) {
        cancellation->silence();
      }
      return cancellation;
    }

    Point point;
    bool cancelled = false;
    bool unwinding = false;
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

  /// `point`, or a later link of its chain of waits.
  Point cause() const noexcept {
    const std::lock_guard lock{lock_};
    return point_.reached() || shortcut_.reached() ? point_ : shortcut_;
  }

  /// `link`, which `cause` has given, waits for `next`.
  void shorten(const Point& link, Point next) noexcept {
    const auto is_link = [&](const Point& point) {
      return point.timeline.get() == link.timeline.get() && point.position == link.position;
    };
    const std::lock_guard lock{lock_};
    if (is_link(point_) || is_link(shortcut_)) {
      std::swap(shortcut_, next);
    }
  }

  /// Any thread may call it, before it has the wait cancelled. If an exception is destroying the waiter's owner, the
  /// cancellation is not reported.
  void note_closing() noexcept {
    if (std::uncaught_exceptions() != 0) {
      unwinding_.store(true);
    }
  }

  /// Whether the wait is over: the point has been reached, or `cancel_if_held` and it waits for a counter. Nothing
  /// fires when a point becomes held, so whoever cancels must poll again from time to time.
  bool poll(bool cancel_if_held) noexcept {
    if (point_.reached()) {
      return true;
    }
    cancelled_ = cancel_if_held && held(point_);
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
    return {point_.timeline ? exchange({}) : Point{}, std::exchange(cancelled_, false), unwinding_.load()};
  }

 private:
  /// The previous point dies outside the lock.
  Point exchange(Point point) noexcept {
    Point shortcut;
    const std::lock_guard lock{lock_};
    std::swap(shortcut, shortcut_);
    return std::exchange(point_, std::move(point));
  }

  Continuation* waiter_;
  Point point_;
  Point shortcut_;
  mutable SpinLock lock_;  // guards `shortcut_`, and changes to `point_` against other threads
  bool subscribed_ = false;
  bool cancelled_ = false;
  std::atomic<bool> unwinding_{false};
};

/// Each look shortens the chain, so that looking from every link of it takes little more than linear time.
inline Point cause_of(Point point) noexcept {
  for (Point previous; !point.reached() && !point.timeline->waits_for_user();) {
    Point next = point.timeline->blocker(point.position);
    if (next.reached()) {
      break;
    }
    if (previous.timeline && previous.timeline->sole_blocker() != nullptr &&
        point.timeline->sole_blocker() != nullptr) {
      previous.timeline->sole_blocker()->shorten(point, next);
    }
    previous = std::exchange(point, std::move(next));
  }
  return point;
}

}  // namespace hetero::detail
