// Frees a driver's objects on a thread of its own, as a driver may wait for the whole device before it does.
#pragma once

#include <concepts>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <exception>
#include <functional>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/os/thread.hpp>
#include <mutex>
#include <optional>
#include <utility>

namespace hetero::detail::gpu {

/// Safe from any thread. Its own starts with the first job.
class Reaper : Immovable {
 public:
  Reaper() = default;

  ~Reaper() {
    {
      const std::lock_guard lock{mutex_};
      stopping_ = true;
    }
    changed_.notify_all();
    thread_.reset();
  }

  /// `job` does not throw, and does not own this. If memory or threads are short, it runs here.
  template <std::invocable Job>
  void add(const Job& job) noexcept {
    try {
      const std::lock_guard lock{mutex_};
      if (!thread_) {
        thread_.emplace([this] { serve(); });
      }
      jobs_.emplace_back(job);
    } catch (const std::exception&) {
      job();
    }
    changed_.notify_all();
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
    std::unique_lock lock{mutex_};
    while (changed_.wait(lock, [&] { return stopping_ || !jobs_.empty(); }), !jobs_.empty()) {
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
  std::deque<std::function<void()>> jobs_;
  std::size_t done_ = 0;
  bool stopping_ = false;
  std::optional<NativeThread> thread_;
};

}  // namespace hetero::detail::gpu
