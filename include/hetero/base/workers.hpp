// The threads that run a Manager's tasks, and how they spin, sleep and wake.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <hetero/base/arithmetic.hpp>
#include <hetero/base/intrusive_list.hpp>
#include <hetero/base/ref.hpp>
#include <hetero/base/waiting.hpp>
#include <memory>
#include <mutex>
#include <vector>

namespace hetero::detail {

class Task : public ListNode {
 public:
  /// `owner`, usually the derived object, is kept alive while a run is queued or running.
  explicit Task(const RefCounted& owner) noexcept : owner_{&owner} {}

  /// Runs on a worker, once for each posted run. Never blocks, and returns soon after its `Turn` is over.
  virtual void run() noexcept = 0;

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
/// No wake-up is lost, because all accesses to `queued_` and `searching_` are sequentially consistent: a poster raises
/// the first and reads the second, and a worker that stops searching lowers the second and reads the first.
class Workers : Immovable {
 public:
  Workers(std::size_t count, std::size_t cores)
      : count_{count}, cores_{cores}, parkers_{std::make_unique<Parker[]>(count)} {
    sleepers_.reserve(count);
  }

  std::size_t count() const noexcept { return count_; }

  /// How long a thread spins before it sleeps: about what sleeping would cost. On one core, spinning only delays.
  Clock::duration spin_budget() const noexcept { return std::chrono::microseconds{cores_ > 1 ? 50 : 0}; }

  /// Runs `task` `runs` more times, perhaps on several workers at once. After `stop`, does
  /// nothing.
  void post(Task& task, std::size_t runs = 1) noexcept {
    {
      const std::lock_guard lock{lock_};
      if (stopping_.load()) {
        return;
      }
      task.owner_->retain(runs);
      if (!task.linked) {
        queue_.push_back(task);
      }
      task.queued_runs_ += runs;
      queued_ += runs;
    }
    wake_for_backlog();
  }

  /// Whether a task is waiting that no idle worker is about to take.
  bool backlog() const noexcept {
    const std::size_t queued = queued_.load();
    return queued != 0 && queued > searching_.load();
  }

  /// Lets a running task spend its worker's idle spin on watching for its own next piece of work, which saves the
  /// trip through the queue. Returns whether `ready` came true before the spin ended or another task was posted.
  template <std::predicate Ready>
  bool linger(Ready ready) noexcept {
    bool found = false;
    if (++searching_ < cores_) {
      spin_until([&] { return queued_.load() != 0 || stopping_.load() || (found = ready()); }, spin_budget());
    }
    --searching_;
    if (found) {
      wake_for_backlog();
    }
    return found;
  }

  /// The body of worker `index`. Returns once `stop` has been called and the queue is empty.
  void serve(std::size_t index) noexcept {
    const WorkScope scope;
    while (Task* task = take(parkers_[index])) {
      task->run();
      task->owner_->release();
    }
  }

  void stop() noexcept {
    stopping_.store(true);
    while (wake_one()) {
    }
  }

 private:
  Task* take(Parker& parker) noexcept {
    ++searching_;
    for (;;) {
      if (searching_.load() < cores_) {
        spin_until([&] { return queued_.load() != 0 || stopping_.load(); }, spin_budget());
      }
      std::unique_lock lock{lock_};
      --searching_;
      if (Task* task = queue_.front()) {
        if (--task->queued_runs_ == 0) {
          queue_.erase(*task);
        }
        --queued_;
        lock.unlock();
        wake_for_backlog();
        return task;
      }
      if (stopping_.load()) {
        return nullptr;
      }
      sleepers_.push_back(&parker);
      lock.unlock();
      parker.park();
    }
  }

  void wake_for_backlog() noexcept {
    while (backlog() && wake_one()) {
    }
  }

  /// The woken worker counts as searching from here on, so that the next post does not wake another for nothing.
  bool wake_one() noexcept {
    std::unique_lock lock{lock_};
    if (sleepers_.empty()) {
      return false;
    }
    Parker* sleeper = sleepers_.back();
    sleepers_.pop_back();
    ++searching_;
    lock.unlock();
    sleeper->unpark();
    return true;
  }

  const std::size_t count_;
  const std::size_t cores_;
  const std::unique_ptr<Parker[]> parkers_;
  std::atomic<bool> stopping_{false};

  alignas(cache_line) SpinLock lock_;
  std::atomic<std::size_t> queued_{0};
  IntrusiveList<Task> queue_;
  std::vector<Parker*> sleepers_;

  alignas(cache_line) std::atomic<std::size_t> searching_{0};
};

/// A task's hold on its worker. It ends 100 us after another task is seen waiting, so that tasks share the workers by
/// time, however small their steps. While none waits, asking costs no look at the clock.
class Turn {
 public:
  explicit Turn(const Workers& workers) noexcept : workers_{&workers} { over(); }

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
