// Frees a driver's objects on a thread of its own, as a driver may wait for the whole device before it does.
#pragma once

#include <concepts>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/os/thread.hpp>
#include <list>
#include <mutex>
#include <optional>

namespace hetero::detail::gpu {

/// Safe from any thread. Its own thread starts with the first job.
class Reaper : Immovable {
 public:
  Reaper() = default;

  ~Reaper() {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
    changed_.notify_all();
  }

  /// `job` does not throw, and does not own this. If memory or threads are short, it runs here.
  template <std::invocable Job>
  void add(const Job& job) noexcept try {
    const std::lock_guard lock{mutex_};
    if (!thread_) {
      thread_.emplace([this] { serve(); });
    }
    jobs_.emplace_back(job);
    changed_.notify_all();
  } catch (const std::exception&) {
    job();
  }

  /// Waits for the jobs so far, and returns whether there were any.
  bool finish() noexcept {
    std::unique_lock lock{mutex_};
    const std::size_t before = done_;
    changed_.wait(lock, [&, end = done_ + jobs_.size()] { return done_ >= end; });
    return done_ != before;
  }

 private:
  void serve() noexcept {
    name_this_thread("hetero-free");
    for (std::unique_lock lock{mutex_}; !stopping_ || !jobs_.empty();) {
      if (jobs_.empty()) {
        changed_.wait(lock);
        continue;
      }
      const std::function<void()>& job = jobs_.front();
      lock.unlock();
      job();
      lock.lock();
      jobs_.pop_front();
      ++done_;
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<std::function<void()>> jobs_;
  std::size_t done_ = 0;
  bool stopping_ = false;
  std::optional<NativeThread> thread_;  // last, so that it has done the jobs and ended before the others go
};

}  // namespace hetero::detail::gpu
