// Jobs that may block for as long as they like, each on a thread that nothing else is waiting for.
#pragma once

#include <concepts>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <hetero/detail/base/ref.hpp>
#include <list>
#include <mutex>
#include <utility>

namespace hetero::detail {

class BlockingJobs : Immovable {
 public:
  /// If no thread is free, first calls `spawn`, which starts one in `serve` or throws. `job` does not throw.
  template <std::invocable Spawn>
  void add(std::function<void()> job, Spawn spawn) {
    const std::lock_guard lock{mutex_};
    if (free_threads_ == jobs_.size()) {
      spawn();
      ++free_threads_;
    }
    jobs_.push_back(std::move(job));
    changed_.notify_one();
  }

  /// A thread's body. Returns after `stop`.
  void serve() {
    for (std::unique_lock lock{mutex_};; ++free_threads_) {
      changed_.wait(lock, [&] { return stopping_ || !jobs_.empty(); });
      if (jobs_.empty()) {
        return;
      }
      auto job = std::move(jobs_.front());
      jobs_.pop_front();
      --free_threads_;
      lock.unlock();
      std::exchange(job, nullptr)();
      lock.lock();
    }
  }

  void stop() noexcept {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::function<void()>> jobs_;
  std::size_t free_threads_ = 0;
  bool stopping_ = false;
};

}  // namespace hetero::detail
