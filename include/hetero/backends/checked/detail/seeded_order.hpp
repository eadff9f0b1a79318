// The seeded choices: which step comes next, and the order of a loop's items.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <map>
#include <numeric>
#include <utility>

namespace hetero::detail::checked {

/// SplitMix64's finaliser, over two words.
constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b) noexcept {
  std::uint64_t value = a * 0xD1B5'4A32'D192'ED03 + (b + 1) * 0x9E37'79B9'7F4A'7C15;
  value = (value ^ (value >> 30U)) * 0xBF58'476D'1CE4'E5B9;
  value = (value ^ (value >> 27U)) * 0x94D0'49BB'1331'11EB;
  return value ^ (value >> 31U);
}

/// A long loop goes in runs of neighbours, which keeps it fast. A stride with no common factor visits each run once.
inline void run_shuffled(const Loop& loop, std::uint64_t seed, std::size_t first = 0) {
  constexpr std::size_t most_runs = 4096;
  const std::size_t length = divide_up(loop.count - first, most_runs);
  const std::size_t runs = divide_up(loop.count - first, length);
  std::size_t stride = mix(seed, 0) % runs;
  while (std::gcd(stride, runs) != 1) {
    ++stride;
  }
  for (std::size_t done = 0, run = mix(seed, 1) % runs; done < runs; ++done, run = (run + stride) % runs) {
    const std::size_t begin = first + (run * length);
    loop.body(loop.context, begin, begin + std::min(length, loop.count - begin));
  }
}

/// The most urgent comes first.
enum class Urgency : std::uint8_t {
  /// Somebody waits for it, or a layer has posted it.
  wanted,
  /// The program could notice it without waiting: it leads to a signal or a host function.
  noticeable,
  unnoticed,
};

/// Each step is due a seeded while after it became possible, counted in steps. So any two can come in either order,
/// and none waits for ever. The delay depends on the step alone, and not on what else was asked of the queue.
template <std::movable Item>
class ReadyQueue {
 public:
  /// When it is due, and a number of its own.
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  explicit ReadyQueue(std::uint64_t seed) noexcept : seed_{seed} {}

  Key key_for(std::uint64_t number, std::uint64_t step) const noexcept {
    return {now_ + mix(mix(seed_, number), step) % longest_delay, number};
  }

  void add(Urgency urgency, Key key, Item item) { items_.emplace(std::pair{urgency, key}, std::move(item)); }
  void remove(Urgency urgency, Key key) noexcept { items_.erase({urgency, key}); }
  void count_step() noexcept { ++now_; }

  /// Whether it has a step that is at least as urgent as `least`.
  bool has(Urgency least) const noexcept { return !items_.empty() && items_.begin()->first.first <= least; }

  /// It is not empty. A program that keeps waiting for one list must still see another's signal in the end.
  Item take() {
    const auto next = items_.lower_bound({Urgency::noticeable, {}});
    const bool overdue = next != items_.end() && next->first.first == Urgency::noticeable &&
                         next->first.second.first + 4 * longest_delay < now_;
    return std::move(items_.extract(overdue ? next : items_.begin()).mapped());
  }

 private:
  static constexpr std::uint64_t longest_delay = 1024;

  std::uint64_t seed_;
  std::uint64_t now_ = 0;
  std::map<std::pair<Urgency, Key>, Item> items_;
};

}  // namespace hetero::detail::checked
