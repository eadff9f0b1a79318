// The clock of every deadline.
#pragma once

#include <chrono>

namespace hetero::detail {

using Clock = std::chrono::steady_clock;
inline constexpr Clock::time_point never = Clock::time_point::max();

/// Any duration is safe: one of a century or more, or not a number, gives `never`.
template <class Rep, class Period>
Clock::time_point deadline_after(std::chrono::duration<Rep, Period> timeout) noexcept {
  constexpr double century = 3.2e9;
  const double seconds = std::chrono::duration<double>{timeout}.count();
  if (seconds <= 0) {
    return Clock::time_point::min();
  }
  return seconds < century ? Clock::now() + std::chrono::ceil<Clock::duration>(timeout) : never;
}

}  // namespace hetero::detail
