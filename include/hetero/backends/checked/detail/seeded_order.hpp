// Seeded choices, and the order of a loop's items.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/base/arithmetic.hpp>

namespace hetero::detail::checked {

/// SplitMix64's finaliser, over two words.
constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b) noexcept {
  std::uint64_t value = a * 0xD1B5'4A32'D192'ED03 + (b + 1) * 0x9E37'79B9'7F4A'7C15;
  value = (value ^ (value >> 30U)) * 0xBF58'476D'1CE4'E5B9;
  value = (value ^ (value >> 27U)) * 0x94D0'49BB'1331'11EB;
  return value ^ (value >> 31U);
}

/// A loop's items from `first` on, in a seeded order. A long loop goes in runs of neighbours, which keeps it fast.
class ShuffledLoop {
 public:
  ShuffledLoop(const Loop& loop, std::uint64_t seed, std::size_t first = 0) noexcept
      : loop_{loop},
        first_{first},
        length_{divide_up(loop.count - first, most_runs) | 1U},  // odd, so that some pairs of neighbours are parted
        runs_{divide_up(loop.count - first, length_)} {
    for (std::size_t run = 0; run < runs_; ++run) {
      order_[run] = static_cast<std::uint16_t>(run);
      std::swap(order_[run], order_[mix(seed, run) % (run + 1)]);
    }
  }

  std::size_t runs() const noexcept { return runs_; }

  /// Runs number `part` of `parts` equal parts.
  void run(std::size_t part, std::size_t parts) const {
    for (std::size_t turn = part * runs_ / parts; turn < (part + 1) * runs_ / parts; ++turn) {
      const std::size_t begin = first_ + (order_[turn] * length_);
      loop_.run(begin, begin + std::min(length_, loop_.count - begin));
    }
  }

 private:
  static constexpr std::size_t most_runs = 4096;

  Loop loop_;
  std::size_t first_;
  std::size_t length_;
  std::size_t runs_;
  std::array<std::uint16_t, most_runs> order_;
};

}  // namespace hetero::detail::checked
