// The threads that run a Manager's tasks, and how they spin, sleep and wake.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/intrusive_list.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/os/float_mode.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace hetero::detail {

class Task : public ListNode {
 public:
  /// `owner`, usually the derived object, is kept alive while a run is queued or running.
  explicit Task(const RefCounted& owner) noexcept : owner_{&owner} {}

  /// Runs on the worker numbered `unit`, once for each posted run. Never blocks, and returns soon after its `TimeSlice`
  /// is over.
  virtual void run(std::size_t unit) noexcept = 0;

 protected:
  ~Task() = default;

 private:
  friend class Workers;
  const RefCounted* owner_;
  std::size_t queued_runs_ = 0;
};

/// A first-in, first-out queue of tasks. An idle worker spins briefly and then sleeps; one core is always left free
/// of spinning workers, for the thread that feeds them.
///
/// No wake-up is lost, because these accesses to `queued_` and `searching_` are sequentially consistent: a poster
/// raises the first and reads the second, and a worker that stops searching lowers the second and reads the first.
class Workers : Immovable {
 public:
  Workers(std::size_t count, std::size_t cores)
      : count_{count}, cores_{cores}, units_{std::make_unique<Unit[]>(count)} {
    sleepers_.reserve(count);
  }

  std::size_t count() const noexcept { return count_; }

  /// How long a thread spins before it sleeps: about what sleeping would cost. On one core, spinning only delays.
  Clock::duration spin_budget() const noexcept { return std::chrono::microseconds{cores_ > 1 ? 50 : 0}; }

  /// Runs `task` `runs` more times, perhaps on several workers at once. After `stop`, no post does anything.
  void post(Task& task, std::size_t runs = 1) noexcept { enqueue(task, runs, false); }

  /// Posts from a task that will probably end soon. An idle worker leaves `task` alone for a moment, so that it can run
  /// next on the same worker, whose cache holds its data.
  void hand_over(Task& task) noexcept { enqueue(task, 1, true); }

  /// Runs `task` on one worker and no other. All of a task's posts name the same one.
  void post_to(std::size_t index, Task& task) noexcept {
    Unit& unit = units_[index];
    std::unique_lock lock{lock_};
    if (stopping_.load()) {
      return;
    }
    push(unit.tasks, task, 1);
    ++unit.waiting;
    ++tied_;
    if (std::erase(sleepers_, &unit) != 0) {
      wake(unit, lock);
    }
  }

  /// Whether a task may be waiting for the caller's worker.
  bool backlog() const noexcept { return shared_backlog() || tied_.load() != 0; }

  /// Whether every worker is asleep, and no task runs outside them.
  bool idle() noexcept {
    const std::lock_guard lock{lock_};
    return sleepers_.size() == count_ && queue_.empty() && outside_.load() == 0;
  }

  /// Lets a running task spend its worker's idle spin on watching for its own next piece of work, which saves the
  /// trip through the queue. Returns whether `ready` came true before the spin ended or another task was posted.
  template <std::predicate Ready>
  bool spin_for_work(Ready ready) noexcept {
    bool found = false;
    if (++searching_ < cores_) {
      spin_until([&] { return queued_.load() + tied_.load() != 0 || stopping_.load() || (found = ready()); },
                 spin_budget());
    }
    --searching_;
    if (found) {
      wake_for_backlog();
    }
    return found;
  }

  /// Whether the caller's task has left its unit to another thread.
  static bool has_left() noexcept { return left(); }

  /// Whether a task may `leave`. Each that has is a thread of the system, so there is a limit.
  bool may_leave() const noexcept { return !left() && outside_.load() < 1024; }

  /// The caller's task runs to its end outside the workers. `replace` has another thread `serve` its unit, or throws.
  template <std::invocable Replace>
  void leave(Replace replace) noexcept try {
    ++outside_;
    replace();
    left() = true;
  } catch (...) {
    --outside_;  // the task keeps its unit, and may try again
  }

  /// The body of worker `index`. Returns once `stop` has been called and the queue is empty, or a task has left.
  void serve(std::size_t index, const FloatMode& mode) noexcept {
    const WorkScope scope;
    while (Task* task = take(units_[index])) {
      task->run(index);
      mode.apply();  // a kernel may have changed it
      task->owner_->release();
      if (std::exchange(left(), false)) {
        --outside_;
        return;
      }
    }
  }

  void stop() noexcept {
    stopping_.store(true);
    while (wake_one()) {
    }
  }

 private:
  struct alignas(cache_line) Unit {
    Parker parker;
    IntrusiveList<Task> tasks;  // those tied to it
    std::atomic<std::size_t> waiting{0};
    bool took_tied = false;
  };

  // Visible, so that shared libraries built with hidden visibility agree on it.
  [[gnu::visibility("default")]] static bool& left() noexcept {
    static thread_local bool flag = false;
    return flag;
  }

  static void push(IntrusiveList<Task>& queue, Task& task, std::size_t runs) noexcept {
    task.owner_->retain(runs);
    if (!task.linked) {
      queue.push_back(task);
    }
    task.queued_runs_ += runs;
  }

  static Task* pop(IntrusiveList<Task>& queue) noexcept {
    Task* task = queue.front();
    if (--task->queued_runs_ == 0) {
      queue.erase(*task);
    }
    return task;
  }

  void enqueue(Task& task, std::size_t runs, bool handed_over) noexcept {
    {
      const std::lock_guard lock{lock_};
      if (stopping_.load()) {
        return;
      }
      hand_overs_ += 2;
      // Relaxed: only a hint.
      hand_over_.store(handed_over && queue_.empty() ? hand_overs_ + 1 : 0, std::memory_order_relaxed);
      push(queue_, task, runs);
      queued_ += runs;
    }
    wake_for_backlog();
  }

  bool shared_backlog() const noexcept {
    const std::size_t queued = queued_.load();
    return queued != 0 && queued > searching_.load();
  }

  /// Returns when there may be a task for `unit`, and false if the spin has run out first.
  bool search(const Unit& unit) const noexcept {
    const auto urgent = [&] { return unit.waiting.load() != 0 || stopping_.load(); };
    while (spin_until([&] { return queued_.load() != 0 || urgent(); }, spin_budget())) {
      const std::uint32_t seen = hand_over_.load(std::memory_order_relaxed);  // only a hint
      if (seen == 0 || spin_until(urgent, std::chrono::microseconds{2})) {
        return true;
      }
      if (queued_.load() != 0 && hand_over_.load(std::memory_order_relaxed) == seen) {
        return true;
      }
    }
    return false;
  }

  /// Under the lock. Null if there is nothing for `unit`.
  Task* pop_for(Unit& unit) noexcept {
    if (unit.tasks.empty() && queue_.empty()) {
      return nullptr;
    }
    unit.took_tied = !unit.tasks.empty() && (queue_.empty() || !unit.took_tied);
    if (unit.took_tied) {
      --unit.waiting;
    }
    // Relaxed: only the lock's holder changes a count, and one that seems too high loses no wake-up.
    std::atomic<std::size_t>& count = unit.took_tied ? tied_ : queued_;
    count.store(count.load(std::memory_order_relaxed) - 1, std::memory_order_relaxed);
    return pop(unit.took_tied ? unit.tasks : queue_);
  }

  /// A worker that finds its next task at once never counts as searching.
  Task* take(Unit& unit) noexcept {
    Task* task = nullptr;
    if (queued_.load() != 0) {
      const std::lock_guard lock{lock_};
      task = pop_for(unit);
    }
    task = task != nullptr ? task : await_task(unit);
    wake_for_backlog();
    return task;
  }

  Task* await_task(Unit& unit) noexcept {
    ++searching_;
    for (bool spun_out = false;;) {
      // A worker that has been woken looks at once.
      if (queued_.load() == 0 && unit.waiting.load() == 0) {
        spun_out = searching_.load() >= cores_ || !search(unit);
      }
      std::unique_lock lock{lock_};
      if (Task* task = pop_for(unit)) {
        --searching_;
        return task;
      }
      if (stopping_.load()) {
        return nullptr;
      }
      if (std::exchange(spun_out, false)) {
        --searching_;
        sleepers_.push_back(&unit);
        lock.unlock();
        unit.parker.park();
      }
    }
  }

  void wake_for_backlog() noexcept {
    while (shared_backlog() && wake_one()) {
    }
  }

  bool wake_one() noexcept {
    std::unique_lock lock{lock_};
    if (sleepers_.empty()) {
      return false;
    }
    Unit& unit = *sleepers_.back();
    sleepers_.pop_back();
    wake(unit, lock);
    return true;
  }

  /// The woken worker counts as searching from here on, so that the next post does not wake another for nothing.
  void wake(Unit& unit, std::unique_lock<SpinLock>& lock) noexcept {
    ++searching_;
    lock.unlock();
    unit.parker.unpark();
  }

  const std::size_t count_;
  const std::size_t cores_;
  const std::unique_ptr<Unit[]> units_;
  std::atomic<bool> stopping_{false};
  std::atomic<std::size_t> outside_{0};

  alignas(cache_line) SpinLock lock_;
  std::atomic<std::size_t> queued_{0};
  std::atomic<std::size_t> tied_{0};         // over all units
  std::atomic<std::uint32_t> hand_over_{0};  // names the queue's only task if that was handed over, and is 0 otherwise
  std::uint32_t hand_overs_ = 0;
  IntrusiveList<Task> queue_;
  std::vector<Unit*> sleepers_;

  alignas(cache_line) std::atomic<std::size_t> searching_{0};
};

/// A task's hold on its worker. It ends 100 us after another task is seen waiting, so that tasks share the workers by
/// time, however small their steps. While none waits, asking costs no look at the clock.
class TimeSlice {
 public:
  explicit TimeSlice(const Workers& workers) noexcept : workers_{&workers} { over(); }

  bool over() noexcept {
    if (!workers_->backlog()) {
      return false;
    }
    const auto now = Clock::now();
    end_ = std::min(end_, now + std::chrono::microseconds{100});
    return now >= end_;
  }

 private:
  const Workers* workers_;
  Clock::time_point end_ = never;
};

}  // namespace hetero::detail
