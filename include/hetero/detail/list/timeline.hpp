// What every event is a point on: a position that only rises, with its failures and its waiters.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <hetero/detail/backend/marker.hpp>
#include <hetero/detail/list/point.hpp>
#include <hetero/detail/sync/failure.hpp>
#include <hetero/detail/sync/runtime.hpp>
#include <mutex>
#include <utility>
#include <vector>

namespace hetero::detail {

class Blocker;

class Continuation : public HeapNode {
 public:
  /// Runs under the timeline's lock, so it only posts a task or wakes a thread.
  virtual void fire() noexcept = 0;

 protected:
  ~Continuation() = default;
};

struct Sleeper final : Continuation {
  explicit Sleeper(Parker& to_wake) noexcept : parker{&to_wake} {}
  void fire() noexcept override { parker->unpark(); }

  Parker* parker;
};

/// While one lives, a thread sleeps until `point` is reached, and its runtime lists that.
struct SleepingWait : ListNode, Immovable {
  inline explicit SleepingWait(Point awaited) noexcept;
  inline ~SleepingWait();

  const Point point;
};

/// `position_` and `first_awaited_` are sequentially consistent: `advance` writes one and reads the other, and
/// `subscribe` does the reverse, so at least one of the two notices.
class Timeline : public RefCounted {
 public:
  /// The derived class keeps `runtime` alive.
  explicit Timeline(Runtime& runtime) noexcept : runtime_{&runtime} {}

  Runtime& runtime() const noexcept { return *runtime_; }
  Position position() const noexcept { return position_.load(); }
  bool reached(Position point) const noexcept { return position() >= point; }

  bool awaited() const noexcept { return first_awaited_.load() != endless; }

  /// One thread at a time advances a timeline.
  void advance(Position point) noexcept {
    position_.store(point);
    if (point >= first_awaited_.load()) {
      fire_up_to(point);
    }
  }

  /// Returns false, and does not subscribe, if `point` has been reached.
  bool subscribe(Continuation& waiter, Position point) noexcept {
    want(point);
    const std::lock_guard lock{lock_};
    waiters_.insert(waiter, point);
    note_first_waiter();
    if (reached(point)) {
      waiters_.erase(waiter);
      note_first_waiter();
      return false;
    }
    return true;
  }

  /// Tells the scheduler, if there is one, that `point` is needed.
  void want(Position point) const noexcept {
    if (runtime_->scheduler != nullptr) [[unlikely]] {
      runtime_->scheduler->want(*this, point);
    }
  }

  /// For a loop that watches for `point` and does not wait: lets a scheduler take one step.
  void poll_scheduler(Position point) const noexcept {
    if (runtime_->scheduler != nullptr && !reached(point)) [[unlikely]] {
      want(point);
      runtime_->scheduler->poll();
    }
  }

  /// Afterwards `waiter` is not firing, and will not.
  void unsubscribe(Continuation& waiter) noexcept {
    const std::lock_guard lock{lock_};
    if (waiter.queued()) {
      waiters_.erase(waiter);
      note_first_waiter();
    }
  }

  /// Returns whether `point` was reached in time. Only a wait without a deadline helps. With a `call`, a scheduler may
  /// throw that it can never be.
  bool wait(Position point, Clock::time_point deadline = never, const Call* call = nullptr) {
    if (runtime_->scheduler != nullptr) [[unlikely]] {
      const SleepingWait listed{{Ref{this}, point}};
      runtime_->scheduler->wait({&listed.point, 1}, deadline, call);
      return reached(point);
    }
    if (deadline == never) {
      help(point);
    } else if (const auto now = Clock::now(); now < deadline) {
      spin_until([&] { return reached(point); }, std::min(runtime_->workers.spin_budget(), deadline - now));
    }
    if (!reached(point)) {
      const SleepingWait listed{{Ref{this}, point}};
      Parker parker;
      if (Sleeper sleeper{parker}; subscribe(sleeper, point)) {
        runtime_->caller_polls.park(parker, deadline);
        unsubscribe(sleeper);
      }
    }
    return reached(point);
  }

  /// Fails `point` and all that follows, until `recover`. Comes before the `advance` that reaches `point`. A failure
  /// that is spreading from a later point stands for this one too, unless this one `replaces` it.
  void fail_from(Position point, Ref<Failure> failure, bool replaces = false) noexcept {
    const std::lock_guard lock{lock_};
    if (failed_until() == endless) {
      if (replaces && point <= latest_failed_.first) {
        std::swap(latest_failed_.failure, failure);  // the old one is destroyed outside the lock
      }
      latest_failed_.first = std::min(latest_failed_.first, point);
    } else {
      if (latest_failed_.failure) {
        older_failed_.push_back(std::move(latest_failed_));  // `recover` has made room
      }
      latest_failed_ = {.first = point, .last = endless, .failure = failure};
      failed_until_.store(endless);
    }
  }

  /// The last position that has failed: 0 if none has, and `endless` until `recover`.
  Position failed_until() const noexcept { return failed_until_.load(); }

  Ref<Failure> failure_at(Position point) const noexcept {
    return point > failed_until() ? Ref<Failure>{} : find_failure(point);
  }

  /// Whether only the program can bring it on, as with a counter's condition.
  virtual bool waits_for_user() const noexcept { return false; }

  /// Whether it waits for a host function or for another process, either of which may wait for anything.
  virtual bool may_stall() const noexcept { return false; }

  /// Gives up the work behind it, if that waits for a counter. Returns false if the work is not the timeline's own to
  /// give up. The work may outlast the call: wait for the timeline before freeing what it touches.
  virtual bool cancel_if_held() noexcept { return false; }

  /// Whether `help` runs work itself, and asks no other timeline to.
  virtual bool runs_work() const noexcept { return false; }

  /// What has to be reached elsewhere before this timeline can move any closer to `point`, if anything.
  virtual Point blocker(Position /*point*/) noexcept { return {}; }

  /// The blocker of that one point, if the timeline never waits for more than one.
  virtual Blocker* sole_blocker() noexcept { return nullptr; }

  /// The device's own signal for `point`, if it has one that it will reach without the host's help.
  virtual Ref<Marker> marker(Position /*point*/) noexcept { return {}; }

  /// Spends the time before a wait sleeps, on the awaited work if possible.
  virtual void help(Position point) noexcept {
    spin_until([&] { return reached(point); }, runtime_->workers.spin_budget());
  }

 protected:
  /// If a failure that covers `point` is still spreading, ends it at `end`, which is read under the lock so that it
  /// covers every position for which `failure_at` has answered. `forget_older` says that no event can ask for those.
  void recover(Position point, const std::atomic<Position>& end, bool forget_older) {
    std::vector<FailedRange> forgotten;  // destroyed outside the lock, as that may call the failure handler
    const std::lock_guard lock{lock_};
    if (failed_until() == endless && latest_failed_.first <= point) {
      if (forget_older) {
        forgotten.reserve(1);
        forgotten.swap(older_failed_);
      }
      older_failed_.reserve(std::bit_ceil(older_failed_.size() + 1));
      latest_failed_.last = end.load();
      failed_until_.store(latest_failed_.last);
    }
  }

  /// Reports the failures that nobody saw. No event is left to ask for them.
  void forget_failures() noexcept {
    std::vector<FailedRange> forgotten;  // as in `recover`
    Ref<Failure> latest;
    const std::lock_guard lock{lock_};
    forgotten.swap(older_failed_);
    std::swap(latest, latest_failed_.failure);
  }

 private:
  struct FailedRange {
    Position first = 0;
    Position last = 0;
    Ref<Failure> failure;
  };

  // These two are apart so that their callers, which every command passes through, are small enough to inline.
  [[gnu::noinline]] Ref<Failure> find_failure(Position point) const noexcept {
    const std::lock_guard lock{lock_};
    if (latest_failed_.first <= point) {
      return point <= latest_failed_.last ? latest_failed_.failure : Ref<Failure>{};
    }
    const auto range =
        // NOLINTNEXTLINE(modernize-use-ranges): that form is slower to compile
        std::partition_point(older_failed_.begin(), older_failed_.end(),
                             [=](const FailedRange& one) { return one.last < point; });
    return range != older_failed_.end() && range->first <= point ? range->failure : Ref<Failure>{};
  }

  [[gnu::noinline]] void fire_up_to(Position point) noexcept {
    const std::lock_guard lock{lock_};
    while (!waiters_.empty() && waiters_.top()->key <= point) {
      Continuation& waiter = *waiters_.top();
      waiters_.erase(waiter);
      waiter.fire();
    }
    note_first_waiter(std::memory_order_relaxed);  // it only rises, and a stale value only costs a look under the lock
  }

  void note_first_waiter(std::memory_order order = std::memory_order_seq_cst) noexcept {
    first_awaited_.store(waiters_.empty() ? endless : waiters_.top()->key, order);
  }

  // In this order, so that `position_` shares no cache line with the reference count, which waiters write.
  Runtime* runtime_;
  std::vector<FailedRange> older_failed_;
  FailedRange latest_failed_;
  IntrusiveHeap<Continuation> waiters_;
  mutable SpinLock lock_;
  std::atomic<Position> failed_until_{0};
  std::atomic<Position> position_{0};
  std::atomic<Position> first_awaited_{endless};
};

inline SleepingWait::SleepingWait(Point awaited) noexcept : point{std::move(awaited)} {
  const std::lock_guard lock{point.timeline->runtime().sleeping_mutex};
  point.timeline->runtime().sleeping.push_back(*this);
}

inline SleepingWait::~SleepingWait() {
  const std::lock_guard lock{point.timeline->runtime().sleeping_mutex};
  point.timeline->runtime().sleeping.erase(*this);
}

inline bool Point::reached() const noexcept { return !timeline || timeline->reached(position); }

inline Ref<Failure> Point::failure() const noexcept {
  return timeline ? timeline->failure_at(position) : Ref<Failure>{};
}

inline void Point::rethrow_failure() const {
  if (const Ref<Failure> cause = failure()) {
    acknowledge();
    cause->rethrow();
  }
  if (timeline) {
    (probe ? probe : timeline->runtime().host).waited();
  }
}

inline bool Point::poll() const noexcept {
  if (timeline) {
    timeline->poll_scheduler(position);
  }
  if (!reached()) {
    return false;
  }
  acknowledge();
  return true;
}

inline Edge Point::edge() const noexcept { return {probe, reached()}; }

inline void refuse_wait_inside_work(const Call& call) {
  if (WorkScope::active()) {
    call.fail(Errc::invalid_state, "a kernel, handler or host function must not wait for other queued work");
  }
}

/// A wait of the program. Returns whether `point` was reached in time, well or badly.
inline bool await(Timeline& timeline, Position point, Clock::time_point deadline, const Call& call) {
  if (timeline.reached(point)) {
    return true;
  }
  if (deadline == Clock::time_point::min()) {
    timeline.poll_scheduler(point);
    return timeline.reached(point);
  }
  refuse_wait_inside_work(call);
  return timeline.wait(point, deadline, &call);
}

inline bool await(const Point& point, Clock::time_point deadline, const Call& call) {
  return !point.timeline || await(*point.timeline, point.position, deadline, call);
}

}  // namespace hetero::detail
