// The seeded choices: which step comes next, and the order of a loop's items.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <map>

#include <utility>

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

  /// Runs one of so many equal parts.
  void run(std::size_t part = 0, std::size_t parts = 1) const {
    for (std::size_t turn = part * runs_ / parts; turn < (part + 1) * runs_ / parts; ++turn) {
      const std::size_t begin = first_ + (order_[turn] * length_);
      loop_.body(loop_.context, begin, begin + std::min(length_, loop_.count - begin));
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
