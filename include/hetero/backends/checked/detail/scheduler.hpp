// The device's one thread. It takes one step at a time, and only while the program waits, polls or has gone quiet.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <hetero/backends/checked/detail/backlog.hpp>
#include <hetero/backends/checked/detail/inspector.hpp>
#include <hetero/detail/sync/runtime.hpp>
#include <list>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace hetero::detail::checked {

/// A waiting thread is let go between two steps, and none follows. That is what makes a run depend on the seed alone.
class SeededScheduler final : public Scheduler {
 public:
  SeededScheduler(Inspector& inspector, Runtime& runtime, std::chrono::duration<double> deadlock_timeout)
      : inspector_{inspector}, runtime_{runtime}, deadlock_timeout_{deadlock_timeout}, backlog_{inspector.seed} {}

  /// The body of the device's thread. Returns once it has been told to stop.
  void serve() noexcept {
    name_this_thread("hetero-device");
    thread_.store(std::this_thread::get_id());
    const WorkScope scope;
    Lock lock{mutex_};
    // What is left at the end has finished, but keeps the runtime alive until its step has been taken.
    for (bool memory_open = false; !stopping_ || backlog_.has(Urgency::unnoticed);) {
      const bool due = std::ranges::any_of(waiters_, [&](const Waiter* waiter) { return may_go(*waiter); });
      if (!due && backlog_.has(least_urgency())) {
        step(lock);
        memory_open = true;
      } else if (std::exchange(memory_open, false)) {
        lock.unlock();
        inspector_.close_memory();
        lock.lock();
      } else if (due) {
        release_waiters();
      } else {
        rest(lock);
      }
    }
  }

  /// From here on, all work runs at once. With `stop`, the thread then ends.
  void run_everything(bool stop) noexcept {
    const Lock lock{mutex_};
    run_everything_ = true;
    stopping_ = stopping_ || stop;
    changed_.notify_one();
  }

  bool on_own_thread() const noexcept override { return thread_.load() == std::this_thread::get_id(); }

  void add(ListState& list, bool always_wanted) override {
    const Lock lock{mutex_};
    backlog_.add(list, always_wanted);
  }

  void remove(const ListState& list) noexcept override {
    const Lock lock{mutex_};
    backlog_.remove(list);
  }

  /// The list is about to count a command, which the program may be able to notice without waiting for it.
  void appending(const ListState& list, bool noticeable) noexcept {
    const Lock lock{mutex_};
    if (noticeable) {
      backlog_.make_noticeable(list, list.appended() + 1);
    }
    note_new_work();
  }

  void post(ListState& list) noexcept override {
    const Lock lock{mutex_};
    backlog_.review(list);
    notify();
  }

  void post(Activity& activity) noexcept override {
    const Lock lock{mutex_};
    if (!stopping_ && !activity.reached(1)) {
      backlog_.post(activity);
      note_new_work();
      notify();
    }
  }

  void want(const Timeline& timeline, Position position) noexcept override {
    const Lock lock{mutex_};
    backlog_.review(timeline, position);
    note_need();
    notify();
  }

  void poll() noexcept override {
    Lock lock{mutex_};
    if (WorkScope::active()) {
      note_need();
      notify();
    } else if (backlog_.has(Urgency::unnoticed) && !stopping_) {
      Waiter waiter{*this, {}};
      waiter.woken.wait_for(lock, quiet_period, [&] { return waiter.released; });
    }
  }

  void wait(std::span<const Point> points, Clock::time_point deadline, const Call* call) override {
    std::list<Wakeup> wakeups;
    for (const Point& point : points) {
      until_memory_suffices([&] { wakeups.emplace_back(*this, point); });  // a destructor's wait must not throw
    }
    if (const std::string deadlock = sleep(points, deadline, call != nullptr && deadline == never); !deadlock.empty()) {
      call->fail(Errc::deadlock, deadlock, inspector_.held_lists());
    }
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// How long the program may be quiet before what it could notice runs by itself, and how long one step may keep
  /// others waiting.
  static constexpr Clock::duration quiet_period = std::chrono::milliseconds{100};

  /// A thread that waits for one of `points`, or that polls, and so has none. Made and destroyed under the lock.
  struct Waiter : bases::Immovable {
    Waiter(SeededScheduler& owner, std::span<const Point> awaited) noexcept : scheduler{owner}, points{awaited} {
      until_memory_suffices([&] { owner.waiters_.push_back(this); });
      owner.changed_.notify_one();
    }

    ~Waiter() {
      std::erase(scheduler.waiters_, this);
      scheduler.quiet_since_ = Clock::now();
    }

    /// A poll is over after one step.
    bool satisfied() const noexcept {
      return points.empty() ? scheduler.steps_ != steps_before : std::ranges::any_of(points, &Point::reached);
    }

    SeededScheduler& scheduler;
    const std::span<const Point> points;
    const std::uint64_t steps_before = scheduler.steps_;
    std::condition_variable woken;
    bool released = false;
  };

  /// Tells the device's thread that an awaited point has been reached.
  struct Wakeup final : Continuation, bases::Immovable {
    Wakeup(SeededScheduler& owner, const Point& point) noexcept : scheduler{owner}, timeline{*point.timeline} {
      timeline.subscribe(*this, point.position);
    }
    ~Wakeup() { timeline.unsubscribe(*this); }

    void fire() noexcept override {
      const Lock lock{scheduler.mutex_};
      scheduler.notify();
    }

    SeededScheduler& scheduler;
    Timeline& timeline;
  };

  /// Queued work on another thread cannot wait for the device, which so runs freely until the program next adds work.
  void note_need() noexcept { free_running_ = free_running_ || (WorkScope::active() && !on_own_thread()); }

  void note_new_work() noexcept {
    if (!WorkScope::active()) {
      free_running_ = false;
      quiet_since_ = Clock::now();
    }
    note_need();
  }

  /// Wakes the device's thread, unless that has nothing to do sooner than it will wake by itself.
  void notify() noexcept {
    if (!waiters_.empty() || stepping_ || run_everything_ ||
        (backlog_.has(Urgency::noticeable) && (free_running_ || !timing_))) {
      changed_.notify_one();
    }
  }

  /// Returns the reason if the wait can never end, and otherwise an empty text.
  std::string sleep(std::span<const Point> points, Clock::time_point deadline, bool may_give_up) {
    constexpr int thread_count = 20;  // a field of /proc/self/stat
    Lock lock{mutex_};
    Waiter waiter{*this, points};
    for (Clock::time_point unsatisfied_at = Clock::now(), busy_at = unsatisfied_at;;) {
      const std::uint64_t steps = steps_;
      const auto stalled = [&] { return may_give_up && steps == steps_ && !stepping_ && backlog_.stalled(); };
      const std::chrono::microseconds interval{runtime_.caller_polls.any() ? 100 : 10'000};
      const Clock::time_point next_poll = std::min(deadline, Clock::now() + interval);
      if (waiter.woken.wait_until(lock, next_poll, [&] { return waiter.released; }) || next_poll == deadline) {
        return {};
      }
      const bool was_stalled = stalled();
      lock.unlock();
      const bool quiet = !runtime_.caller_polls.run() && was_stalled;  // only a waiting thread may drive those polls
      const bool alone = quiet && process_statistic(thread_count) == 1 + runtime_.threads_started() && runtime_.idle();
      const bool idle = quiet && runtime_.workers.idle();
      lock.lock();
      const auto now = Clock::now();
      const bool satisfied = waiter.satisfied();
      unsatisfied_at = satisfied ? unsatisfied_at : now;
      if (satisfied && (stopping_ || now - unsatisfied_at >= quiet_period)) {
        return {};
      }
      if (satisfied || !idle || !stalled()) {
        busy_at = now;
      } else if (alone) {
        return "nothing can end this wait: no work can run, and there is no other thread";
      } else if (now - busy_at >= deadlock_timeout_) {
        return concat("nothing has been able to run for ", (now - busy_at) / std::chrono::milliseconds{1},
                      " ms, and no other thread has ended this wait");
      }
    }
  }

  /// A hazard must be thrown by this wait even if the other command is behind a counter, so signals go first.
  bool may_go(const Waiter& waiter) const noexcept {
    if (waiter.points.empty()) {
      return !waiter.released && (waiter.satisfied() || !backlog_.has(Urgency::unnoticed));
    }
    const bool signals_first = !run_everything_ && inspector_.has_unplaced_work() && backlog_.has(Urgency::noticeable);
    return !waiter.released && waiter.satisfied() && !signals_first;
  }

  /// How urgent a step must be to be taken now. A wait may need any step, as any kernel can update a counter.
  Urgency least_urgency() const noexcept {
    Urgency least = run_everything_ ? Urgency::unnoticed : free_running_ ? Urgency::noticeable : Urgency::above_all;
    for (const Waiter* waiter : waiters_) {
      if (!waiter->released) {
        least = std::max(least, waiter->satisfied() ? Urgency::noticeable : Urgency::unnoticed);
      }
    }
    return least;
  }

  void release_waiters() noexcept {
    for (Waiter* waiter : waiters_) {
      if (may_go(*waiter)) {
        waiter->released = true;
        quiet_since_ = Clock::now();
        waiter->woken.notify_one();
      }
    }
  }

  /// Sleeps until something changes, or the program has been quiet for long enough.
  void rest(Lock& lock) {
    timing_ = backlog_.has(Urgency::noticeable);
    if (!timing_) {
      changed_.wait(lock);
    } else if (const auto end = quiet_since_ + quiet_period; Clock::now() < end) {
      changed_.wait_until(lock, end);
    } else {
      free_running_ = true;
    }
    timing_ = false;
  }

  /// The step may hold the last reference to its list or activity, so it dies outside the lock.
  void step(Lock& lock) {
    Backlog::Step next = backlog_.take();
    stepping_ = true;
    if (next.activity) {
      backlog_.count_step();
      lock.unlock();
      next.activity->drive_here();
    } else {
      step(*next.list, lock);
      lock.unlock();
    }
    next = {};
    lock.lock();
    stepping_ = false;
    ++steps_;
  }

  void step(ListState& list, Lock& lock) {
    const Position before = backlog_.position_of(list);
    const bool called_before = list.in_host_function();
    lock.unlock();
    list.step_once();
    const bool at_wait = static_cast<bool>(list.blocker(before + 1).timeline);
    lock.lock();
    if (!at_wait && !called_before) {
      // A host function that the list has started is part of this step, unless the function blocks.
      changed_.wait_for(lock, quiet_period, [&] {
        return backlog_.position_of(list) != before || (list.runnable() && !list.in_host_function());
      });
      if (backlog_.position_of(list) == before && list.runnable()) {
        lock.unlock();
        list.step_once();
        lock.lock();
      }
    }
    if (backlog_.position_of(list) != before) {
      backlog_.count_step();
    }
    backlog_.review(list);
  }

  Inspector& inspector_;  // whose lock is never taken under ours
  Runtime& runtime_;      // which outlives the thread, and every wait
  const std::chrono::duration<double> deadlock_timeout_;
  std::atomic<std::thread::id> thread_;

  std::mutex mutex_;  // taken under timelines' locks, so it takes none of them
  std::condition_variable changed_;
  Backlog backlog_;
  std::vector<Waiter*> waiters_;
  Clock::time_point quiet_since_ = Clock::now();
  std::uint64_t steps_ = 0;
  bool free_running_ = false;  // noticeable steps are taken although nobody waits
  bool run_everything_ = false;
  bool timing_ = false;  // the thread sleeps until the program has been quiet for long enough
  bool stepping_ = false;
  bool stopping_ = false;
};

}  // namespace hetero::detail::checked
