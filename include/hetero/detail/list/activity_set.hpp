// Keeps count of activities that finish in any order.
#pragma once

#include <atomic>
#include <hetero/detail/list/activity.hpp>
#include <map>
#include <mutex>
#include <utility>

namespace hetero::detail {

/// Activities are numbered from 1, and the timeline is at n when the first n have finished. As on a list, a failure
/// fails every later position until `synchronize` has thrown it.
class ActivitySet final : public Timeline {
 public:
  explicit ActivitySet(Ref<Runtime> runtime) noexcept : Timeline{*runtime}, runtime_{std::move(runtime)} {}

  /// Keeps `activity` alive until `finish` is given the number that this returns.
  Position add(Ref<Activity> activity) {
    const std::lock_guard lock{mutex_};
    const Position number = added_.load() + 1;
    if (activity->probe()) [[unlikely]] {
      probe_ = probe_ ? probe_.join({activity->probe()}) : activity->probe();
    }
    pending_.emplace_hint(pending_.end(), number, std::move(activity));
    added_.store(number);
    return number;
  }

  void finish(Position number, const Ref<Failure>& failure) noexcept {
    decltype(pending_)::node_type released_outside_lock;
    const std::lock_guard lock{mutex_};
    released_outside_lock = pending_.extract(number);
    if (failure) {
      fail_from(number, failure);
    }
    advance(pending_.empty() ? added_.load() : pending_.begin()->first - 1);
  }

  /// An activity finishes its event just before it says so here. Afterwards, those whose events have finished count.
  void catch_up() noexcept {
    for (Ref<Activity> oldest; !reached(added_.load()) && (oldest = oldest_up_to(endless)) && oldest->reached(1);) {
      oldest->drive();  // returns once the thread that finished it has let go
    }
  }

  /// The point at which everything added so far has finished.
  Point end() noexcept {
    catch_up();
    if (!runtime_->host && reached(added_.load()) && failed_until() != endless) {
      return {};
    }
    const std::lock_guard lock{mutex_};
    const Position count = added_.load();
    // Position 0 has been reached and never fails, but carries the probe.
    return {Ref<Timeline>{this}, reached(count) && failed_until() != endless ? 0 : count, probe_};
  }

  /// Waits for everything so far, and rethrows the first failure that no earlier call has.
  void synchronize(const Call& call) {
    if (const Point last = end(); last.timeline) {
      await(*this, last.position, never, call);
      const Ref<Failure> failure = last.failure();
      recover(last.position, added_, true);
      if (failure) {
        last.acknowledge();
        failure->rethrow();
      }
      (last.probe ? last.probe : runtime_->host).waited();
    }
  }

  /// One attempt for `Runtime::finish_or_defer`: cancels what waits for a counter, and returns whether all has
  /// finished. Nothing may be added any more.
  bool try_close(Clock::duration timeout) noexcept {
    for (Ref<Activity> oldest; (oldest = oldest_up_to(endless));) {
      oldest->cancel_if_held();
      if (!oldest->reached(1) && (timeout == Clock::duration::zero() || !oldest->wait(1, Clock::now() + timeout))) {
        return false;
      }
    }
    end().acknowledge();
    return true;
  }

  Point blocker(Position point) noexcept override {
    const Ref<Activity> oldest = oldest_up_to(point);
    return oldest ? oldest->end() : Point{};
  }

  void help(Position point) noexcept override {
    for (Ref<Activity> oldest; (oldest = oldest_up_to(point));) {
      if (oldest->help(1); !oldest->reached(1)) {
        return;
      }
      oldest->drive();  // returns once the thread that finished it has said so here
    }
  }

 private:
  Ref<Activity> oldest_up_to(Position point) noexcept {
    const std::lock_guard lock{mutex_};
    return !pending_.empty() && pending_.begin()->first <= point ? pending_.begin()->second : Ref<Activity>{};
  }

  const Ref<Runtime> runtime_;
  std::mutex mutex_;
  std::map<Position, Ref<Activity>> pending_;
  Probe probe_;  // of the point at which all have finished
  std::atomic<Position> added_{0};
};

}  // namespace hetero::detail
