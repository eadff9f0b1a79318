// The one thread that polls and keeps time, so that neither waits for a busy worker.
#pragma once

#include <condition_variable>
#include <functional>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <map>
#include <mutex>
#include <utility>

namespace hetero::detail {

/// A poller is an action that schedules itself again.
class Timers : Immovable {
 public:
  /// `action` is short and does not throw.
  void after(Clock::duration delay, std::function<void()> action) {
    const std::lock_guard lock{mutex_};
    const auto entry = due_.emplace(Clock::now() + delay, std::move(action));
    if (entry == due_.begin()) {
      changed_.notify_one();
    }
  }

  /// The thread's body. Returns after `stop`, dropping the actions that have not run.
  void serve() {
    const WorkScope scope;
    std::unique_lock lock{mutex_};
    while (!stopping_) {
      if (due_.empty()) {
        changed_.wait(lock);
      } else if (const auto first = due_.begin()->first; Clock::now() < first) {
        changed_.wait_until(lock, first);
      } else {
        auto entry = due_.extract(due_.begin());
        acting_ = true;
        lock.unlock();
        std::exchange(entry.mapped(), nullptr)();
        lock.lock();
        acting_ = false;
      }
    }
    const auto dropped = std::exchange(due_, {});
    lock.unlock();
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
  std::multimap<Clock::time_point, std::function<void()>> due_;
  bool acting_ = false;
  bool stopping_ = false;
};

}  // namespace hetero::detail
