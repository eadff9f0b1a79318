// Sleeping on a word of memory, which may be shared with other processes.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <hetero/detail/base/clock.hpp>

namespace hetero::detail {

enum class Sharing { process = FUTEX_PRIVATE_FLAG, host = 0 };

/// Returns at once unless `word` holds `expected`, and may return for no reason.
inline void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected, Clock::time_point deadline,
                       Sharing sharing) noexcept {
  const auto since_boot = std::chrono::nanoseconds{deadline.time_since_epoch()}.count();
  const timespec until{.tv_sec = since_boot / 1'000'000'000, .tv_nsec = since_boot % 1'000'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT_BITSET | static_cast<int>(sharing), expected,
          deadline == never ? nullptr : &until, nullptr, FUTEX_BITSET_MATCH_ANY);
}

inline void futex_wake(std::atomic<std::uint32_t>& word, Sharing sharing) noexcept {
  syscall(SYS_futex, &word, FUTEX_WAKE | static_cast<int>(sharing), 1);
}

}  // namespace hetero::detail
