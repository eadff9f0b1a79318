// The one thread that polls and keeps time, so that neither waits for a busy worker.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <hetero/detail/base/clock.hpp>
#include <hetero/detail/base/intrusive_heap.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <mutex>

namespace hetero::detail {

/// Part of whatever needs it, so that setting one cannot fail. A poller is a timer that sets itself again.
class Timer : public HeapNode {
 public:
  /// Is short, and never blocks.
  virtual void on_timer() noexcept = 0;

 protected:
  ~Timer() = default;

 private:
  friend class Timers;

  const RefCounted* owner_ = nullptr;
};

class Timers : Immovable {
 public:
  /// `timer` is not set. `owner`, if there is one, is kept alive until it has run.
  void after(Clock::duration delay, Timer& timer, const RefCounted* owner) noexcept {
    const std::lock_guard lock{mutex_};
    timer.owner_ = Ref{owner}.leak();
    due_.insert(timer, static_cast<std::uint64_t>((Clock::now() + delay).time_since_epoch().count()));
    if (due_.top() == &timer) {
      changed_.notify_one();
    }
  }

  /// The thread's body. Returns after `stop`, dropping the timers that have not run.
  void serve() {
    const WorkScope scope;
    for (std::unique_lock lock{mutex_}; !stopping_ || !due_.empty();) {
      Timer* first = due_.top();
      if (first == nullptr) {
        changed_.wait(lock);
      } else if (const Clock::time_point due{Clock::duration{first->key}}; !stopping_ && Clock::now() < due) {
        changed_.wait_until(lock, due);
      } else {
        due_.erase(*first);
        auto owner = Ref<const RefCounted>::adopt(first->owner_);
        const bool dropped = stopping_;
        acting_ = true;
        lock.unlock();
        if (!dropped) {
          first->on_timer();
        }
        owner = {};
        lock.lock();
        acting_ = false;
      }
    }
  }

  bool idle() noexcept {
    const std::lock_guard lock{mutex_};
    return due_.empty() && !acting_;
  }

  void stop() noexcept {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
    changed_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  IntrusiveHeap<Timer> due_;
  bool acting_ = false;
  bool stopping_ = false;
};

}  // namespace hetero::detail
