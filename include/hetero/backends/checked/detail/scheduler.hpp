// The device's one thread. It takes one step at a time, and only while the program waits, polls or has gone quiet.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <gsl/util>
#include <hetero/backends/checked/detail/backlog.hpp>
#include <hetero/detail/os/machine.hpp>
#include <hetero/detail/os/thread.hpp>
#include <hetero/detail/sync/runtime.hpp>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace hetero::detail::checked {

/// What the scheduler needs of the checker. It holds no lock when it calls, `has_unplaced_work` aside.
class SchedulerClient {
 public:
  /// The host is about to go on.
  virtual void pause() noexcept = 0;
  /// Whether some access cannot be judged until a counter moves.
  virtual bool has_unplaced_work() const noexcept = 0;
  /// What the unfinished lists are waiting at.
  virtual std::string held_lists() const = 0;

 protected:
  ~SchedulerClient() = default;
};

/// A waiting thread is let go between two steps, and none follows. That is what makes a run depend on the seed alone.
class SeededScheduler final : public Scheduler {
 public:
  /// How long the program may be quiet before what it could notice runs by itself, and how long one step may keep
  /// others waiting.
  static constexpr Clock::duration quiet_period = std::chrono::milliseconds{100};

  SeededScheduler(SchedulerClient& client, Runtime& runtime, std::uint64_t seed,
                  std::chrono::duration<double> deadlock_timeout)
      : client_{client}, runtime_{runtime}, deadlock_timeout_{deadlock_timeout}, backlog_{seed} {}

  void start() {
    runtime_.run_blocking([this] { serve(); });
  }

  void stop() noexcept {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
    changed_.notify_one();
  }

  bool on_own_thread() const noexcept { return thread_.load() == std::this_thread::get_id(); }

  void add(ListState& list, bool always_wanted) override {
    const std::lock_guard lock{mutex_};
    backlog_.add(list, always_wanted);
  }

  void remove(const ListState& list) noexcept override {
    const std::lock_guard lock{mutex_};
    backlog_.remove(list);
  }

  /// Nobody will say any more which commands the program could notice, so they all run at once.
  void run_everything() noexcept {
    const std::lock_guard lock{mutex_};
    run_everything_ = true;
    changed_.notify_one();
  }

  /// The list is about to count a command, which the program may be able to notice without waiting for it.
  void appending(const ListState& list, bool noticeable) noexcept {
    const std::lock_guard lock{mutex_};
    if (noticeable) {
      backlog_.make_noticeable(list, list.appended() + 1);
    }
    note_new_work();
  }

  void post(ListState& list) noexcept override {
    const std::lock_guard lock{mutex_};
    backlog_.review(list);
    notify();
  }

  void post(Activity& activity) noexcept override {
    const std::lock_guard lock{mutex_};
    if (!stopping_ && !activity.reached(1)) {
      backlog_.post(activity);
      note_new_work();
      notify();
    }
  }

  void want(const Timeline& timeline, Position position) noexcept override {
    const std::lock_guard lock{mutex_};
    backlog_.review(timeline, position);
    note_background_need();
    notify();
  }

  void poll() noexcept override {
    std::unique_lock lock{mutex_};
    if (WorkScope::active()) {
      note_background_need();
      notify();
    } else if (backlog_.has(Urgency::unnoticed) && !stopping_) {
      Waiter waiter{*this, {}};
      waiter.woken.wait_for(lock, quiet_period, [&] { return waiter.released; });
    }
  }

  void wait(std::span<const Point> points, Clock::time_point deadline, const Call* call) override {
    // A destructor waits for one point, and must not need memory for it.
    Wakeup only{*this};
    std::vector many(points.size() > 1 ? points.size() : 0, only);
    const std::span wakeups = many.empty() ? std::span{&only, 1} : std::span{many};
    for (std::size_t index = 0; index < points.size(); ++index) {
      points[index].timeline->subscribe(wakeups[index], points[index].position);
    }
    const auto unsubscribe = gsl::finally([&] {
      for (std::size_t index = 0; index < points.size(); ++index) {
        points[index].timeline->unsubscribe(wakeups[index]);
      }
    });
    if (const std::optional<std::string> deadlock = sleep(points, deadline, call != nullptr && deadline == never)) {
      call->fail(Errc::deadlock, *deadlock, client_.held_lists());
    }
  }

 private:
  Clock::duration poll_interval() const noexcept {
    return std::chrono::microseconds{runtime_.caller_polls.any() ? 100 : 10'000};
  }

  /// A poll has no points, and is over after one step.
  struct Waiter : bases::Immovable {
    /// Both are under the scheduler's lock.
    Waiter(SeededScheduler& owner, std::span<const Point> awaited) noexcept : scheduler{&owner}, points{awaited} {
      until_memory_suffices([&] { owner.waiters_.push_back(this); });
      owner.changed_.notify_one();
    }

    ~Waiter() {
      std::erase(scheduler->waiters_, this);
      scheduler->quiet_since_ = Clock::now();
    }

    bool satisfied() const noexcept { return points.empty() ? stepped : std::ranges::any_of(points, &Point::reached); }

    SeededScheduler* scheduler;
    std::span<const Point> points;
    std::condition_variable woken;
    bool stepped = false;
    bool released = false;
  };

  struct Wakeup final : Continuation {
    explicit Wakeup(SeededScheduler& owner) noexcept : scheduler{&owner} {}

    void fire() noexcept override {
      const std::lock_guard lock{scheduler->mutex_};
      scheduler->notify();
    }

    SeededScheduler* scheduler;
  };

  using Lock = std::unique_lock<std::mutex>;

  /// Queued work that needs more of it cannot wait, so the device runs until the program next gives it something.
  void note_background_need() noexcept { free_running_ = free_running_ || (WorkScope::active() && !on_own_thread()); }

  void note_new_work() noexcept {
    if (!WorkScope::active()) {
      free_running_ = false;
      quiet_since_ = Clock::now();
    }
    note_background_need();
  }

  /// Wakes the thread, unless that has nothing to do sooner than it will wake by itself.
  void notify() noexcept {
    if (!waiters_.empty() || in_call_ || run_everything_ ||
        (backlog_.has(Urgency::noticeable) && (free_running_ || !timing_))) {
      changed_.notify_one();
    }
  }

  /// Returns the reason, if the wait can never end.
  std::optional<std::string> sleep(std::span<const Point> points, Clock::time_point deadline, bool may_give_up) {
    Lock lock{mutex_};
    Waiter waiter{*this, points};
    std::optional<std::string> deadlock;
    Clock::time_point unsatisfied_at = Clock::now();
    Clock::time_point busy_at = unsatisfied_at;
    for (std::uint64_t steps = steps_; !deadlock; steps = steps_) {
      const Clock::time_point next_poll = std::min(deadline, Clock::now() + poll_interval());
      if (waiter.woken.wait_until(lock, next_poll, [&] { return waiter.released; }) || next_poll == deadline) {
        break;
      }
      lock.unlock();
      const bool polled = runtime_.caller_polls.run();  // what only a waiting thread may drive
      lock.lock();
      const auto now = Clock::now();
      unsatisfied_at = waiter.satisfied() ? unsatisfied_at : now;
      if (now - unsatisfied_at >= (stopping_ ? Clock::duration{1} : quiet_period)) {
        break;
      }
      if (may_give_up) {
        busy_at = !polled && steps == steps_ && stalled() ? busy_at : now;
        deadlock = busy_at != now ? diagnose(lock, waiter, now, busy_at) : std::nullopt;
      }
    }
    return deadlock;
  }

  bool stalled() const noexcept {
    return !stepping_ && !backlog_.has(Urgency::unnoticed) && !backlog_.any_in_host_function();
  }

  /// The device has been stalled since `busy_at`, which this moves on if a worker is busy.
  std::optional<std::string> diagnose(Lock& lock, const Waiter& waiter, Clock::time_point now,
                                      Clock::time_point& busy_at) {
    constexpr int thread_count = 20;
    const std::uint64_t steps = steps_;
    const bool one_thread = process_statistic(thread_count) == 1 + runtime_.threads_started();
    lock.unlock();
    const bool alone = one_thread && runtime_.idle();
    const bool workers_idle = runtime_.workers.idle();
    lock.lock();
    if (!workers_idle || steps != steps_ || !stalled() || waiter.satisfied()) {
      busy_at = now;
    } else if (alone) {
      return "nothing can end this wait: no work can run, and there is no other thread";
    } else if (now - busy_at >= deadlock_timeout_) {
      return concat("nothing has been able to run for ",
                    std::chrono::floor<std::chrono::milliseconds>(now - busy_at).count(),
                    " ms, and no other thread has ended this wait");
    }
    return std::nullopt;
  }

  void serve() noexcept {
    name_this_thread("hetero-device");
    thread_.store(std::this_thread::get_id());
    const WorkScope scope;
    Lock lock{mutex_};
    while (!stopping_) {
      const bool due = std::ranges::any_of(waiters_, [&](const Waiter* waiter) { return may_go(*waiter); });
      const std::optional<Urgency> least = due ? std::nullopt : least_urgency();
      if (least && backlog_.has(*least)) {
        step(lock);
      } else if (std::exchange(needs_pause_, false)) {
        lock.unlock();
        client_.pause();
        lock.lock();
      } else if (due) {
        release();
      } else {
        rest(lock);
      }
    }
    // What is left has finished, but keeps the runtime alive.
    while (backlog_.has(Urgency::unnoticed)) {
      Backlog::Step dropped = backlog_.take();
      lock.unlock();
      dropped = {};
      lock.lock();
    }
  }

  /// A hazard must be thrown by this wait even if the other command is behind a counter, so signals go first.
  bool may_go(const Waiter& waiter) const noexcept {
    if (waiter.released || waiter.points.empty()) {
      return !waiter.released && (waiter.stepped || !backlog_.has(Urgency::unnoticed));
    }
    return waiter.satisfied() && !(client_.has_unplaced_work() && backlog_.has(Urgency::noticeable));
  }

  /// A wait that nothing wanted can end may need any command, as a kernel can update a counter.
  std::optional<Urgency> least_urgency() const noexcept {
    if (run_everything_) {
      return Urgency::unnoticed;
    }
    std::optional<Urgency> least = free_running_ ? std::optional{Urgency::noticeable} : std::nullopt;
    for (const Waiter* waiter : waiters_) {
      if (!waiter->released) {
        least = std::max(least, std::optional{waiter->satisfied() ? Urgency::noticeable : Urgency::unnoticed});
      }
    }
    return least;
  }

  void release() noexcept {
    for (Waiter* waiter : waiters_) {
      if (may_go(*waiter)) {
        waiter->released = true;
        quiet_since_ = Clock::now();
        waiter->woken.notify_one();
      }
    }
  }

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
    stepping_ = needs_pause_ = true;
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
    for (Waiter* waiter : waiters_) {
      waiter->stepped = true;
    }
  }

  void step(ListState& list, Lock& lock) {
    const Position before = backlog_.position_of(list);
    const bool called_before = list.in_host_function();
    lock.unlock();
    list.step_once();
    const bool at_wait = static_cast<bool>(list.blocker(before + 1).timeline);
    lock.lock();
    if (!at_wait && !called_before) {
      // If it has started a host function, that is part of this step, unless it blocks.
      in_call_ = true;
      changed_.wait_for(lock, quiet_period, [&] {
        return backlog_.position_of(list) != before || (list.runnable() && !list.in_host_function());
      });
      in_call_ = false;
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

  SchedulerClient& client_;
  Runtime& runtime_;  // which outlives the thread, and every wait
  const std::chrono::duration<double> deadlock_timeout_;
  std::atomic<std::thread::id> thread_;

  std::mutex mutex_;  // taken under timelines' locks, so it takes none of them
  std::condition_variable changed_;
  Backlog backlog_;
  std::vector<Waiter*> waiters_;
  Clock::time_point quiet_since_ = Clock::now();
  std::uint64_t steps_ = 0;
  bool free_running_ = false;
  bool run_everything_ = false;
  bool timing_ = false;  // the thread sleeps until the program has been quiet for long enough
  bool stepping_ = false;
  bool in_call_ = false;      // the thread sleeps until a host function returns
  bool needs_pause_ = false;  // a step has been taken since the last `pause`
  bool stopping_ = false;
};

}  // namespace hetero::detail::checked
