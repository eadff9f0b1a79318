// The ways in which a thread waits: spinning, a spin lock, and sleeping in the kernel.
#pragma once

#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <hetero/detail/base/clock.hpp>
#include <hetero/detail/os/futex.hpp>
#include <hetero/detail/os/thread.hpp>
#include <thread>

namespace hetero::detail {

inline void cpu_relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// How long a thread that waits for a GPU polls it before it sleeps.
inline constexpr Clock::duration device_spin = std::chrono::milliseconds{2};

/// Spins for about `budget` at most, and returns whether `done` came true.
template <std::predicate Done>
bool spin_until(Done done, Clock::duration budget) {
  constexpr int looks_per_clock_read = 32;
  if (budget <= Clock::duration::zero()) {
    return done();
  }
  for (Clock::time_point end{};;) {
    for (int look = 0; look < looks_per_clock_read; ++look) {
      if (done()) {
        return true;
      }
      cpu_relax();
    }
    const auto now = Clock::now();
    if (end == Clock::time_point{}) {
      end = now + budget;
    } else if (now >= end) {
      return false;
    }
  }
}

/// Two threads that spin for each other. Linux may put both on one core, where each would use up its whole spin before
/// the other could answer.
class SpinningPair {
 public:
  /// Whether the other side was last seen on the processor of `side`, which is 0 or 1.
  bool together(std::size_t side) noexcept {
    // Relaxed: only hints.
    const int here = this_processor();
    if (processors_[side].load(std::memory_order_relaxed) != here) {
      processors_[side].store(here, std::memory_order_relaxed);
    }
    return processors_[1 - side].load(std::memory_order_relaxed) == here;
  }

 private:
  std::atomic<int> processors_[2] = {-1, -1};
};

/// For a wait that nobody signals: spins, then yields, then sleeps, so that it also ends on one core.
class Backoff {
 public:
  void pause() noexcept {
    if (rounds_ < spins) {
      cpu_relax();
    } else if (rounds_ < spins + yields) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds{100});
      return;
    }
    ++rounds_;
  }

 private:
  static constexpr int spins = 128;
  static constexpr int yields = 8;
  int rounds_ = 0;
};

/// Guards a few dozen instructions, at half the cost of a mutex.
class SpinLock {
 public:
  [[gnu::always_inline]] void lock() noexcept {
    // Pairs with the release in unlock.
    while (locked_.exchange(true, std::memory_order_acquire)) {
      await_unlock();
    }
  }

  // Pairs with the release in unlock.
  bool try_lock() noexcept { return !locked_.exchange(true, std::memory_order_acquire); }

  // Pairs with the acquire in lock.
  void unlock() noexcept { locked_.store(false, std::memory_order_release); }

 private:
  [[gnu::noinline]] void await_unlock() const noexcept {
    // Relaxed: only a hint for the exchange in lock.
    for (Backoff backoff; locked_.load(std::memory_order_relaxed);) {
      backoff.pause();
    }
  }

  std::atomic<bool> locked_{false};
};

/// Puts one thread to sleep until another lets it go. An `unpark` that comes first is remembered.
class Parker {
 public:
  /// Returns false if the deadline came first.
  bool park(Clock::time_point deadline = never) noexcept {
    while (permit_.exchange(0) == 0) {
      if (deadline != never && Clock::now() >= deadline) {
        return false;
      }
      futex_wait(permit_, 0, deadline, Sharing::process);
    }
    return true;
  }

  void unpark() noexcept {
    permit_.store(1);
    futex_wake(permit_, Sharing::process);
  }

 private:
  std::atomic<std::uint32_t> permit_{0};
};

/// While one lives, this thread is running queued work, and so must not wait for other queued work.
class WorkScope {
 public:
  WorkScope() noexcept : outer_{active()} { flag() = true; }
  WorkScope(const WorkScope&) = delete;
  WorkScope& operator=(const WorkScope&) = delete;
  ~WorkScope() { flag() = outer_; }

  static bool active() noexcept { return flag(); }

 private:
  // Visible, so that shared libraries built with hidden visibility agree on it.
  [[gnu::visibility("default")]] static bool& flag() noexcept {
    static thread_local bool inside = false;
    return inside;
  }

  bool outer_;
};

}  // namespace hetero::detail
