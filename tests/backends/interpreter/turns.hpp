// Blocks that are resident together. Each has a thread of the host, but only one runs at a time, so a seed gives one
// interleaving.
#pragma once

#include <concepts>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

namespace soft_gpu {

class Turns {
 public:
  explicit Turns(std::uint64_t seed) : random_{seed} {}

  /// Calls `body()` on `count` threads, which take turns, and throws what the first to fail did.
  template <std::invocable Body>
  void run(std::size_t count, const Body& body) {
    {
      std::vector<std::jthread> threads;
      const std::lock_guard lock{mutex_};
      while (threads.size() < count) {
        running_.push_back(threads.emplace_back([&] { serve(body); }).get_id());
      }
      pass_on();
    }
    if (failure_) {
      std::rethrow_exception(failure_);
    }
  }

  /// From `body`. Throws once any has failed, as the caller may be waiting for that one.
  void yield() {
    std::unique_lock lock{mutex_};
    pass_on();
    await_turn(lock);
  }

 private:
  template <std::invocable Body>
  void serve(const Body& body) {
    std::exception_ptr thrown;
    try {
      std::unique_lock lock{mutex_};
      await_turn(lock);
      lock.unlock();
      body();
    } catch (...) {
      thrown = std::current_exception();
    }
    const std::lock_guard lock{mutex_};
    failure_ = failure_ ? failure_ : thrown;
    std::erase(running_, std::this_thread::get_id());
    pass_on();
  }

  void pass_on() {
    turn_ = running_.empty() ? std::thread::id{} : running_[random_() % running_.size()];
    changed_.notify_all();
  }

  void await_turn(std::unique_lock<std::mutex>& lock) {
    changed_.wait(lock, [&] { return turn_ == std::this_thread::get_id(); });
    if (failure_) {
      std::rethrow_exception(failure_);
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::mt19937_64 random_;
  std::vector<std::thread::id> running_;
  std::thread::id turn_;
  std::exception_ptr failure_;
};

}  // namespace soft_gpu
