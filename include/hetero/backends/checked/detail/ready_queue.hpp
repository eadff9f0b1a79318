// The steps that could be taken next, and the seeded choice among them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

namespace hetero::detail::checked {

/// SplitMix64's finaliser, over two words.
constexpr std::uint64_t mix(std::uint64_t a, std::uint64_t b) noexcept {
  std::uint64_t value = a * 0xD1B5'4A32'D192'ED03 + (b + 1) * 0x9E37'79B9'7F4A'7C15;
  value = (value ^ (value >> 30U)) * 0xBF58'476D'1CE4'E5B9;
  value = (value ^ (value >> 27U)) * 0x94D0'49BB'1331'11EB;
  return value ^ (value >> 31U);
}

enum class Urgency : std::uint8_t {
  /// Somebody waits for it, or a layer has posted it.
  wanted,
  /// The program could notice it without waiting: it leads to a signal or a host function.
  noticeable,
  unnoticed,
};

/// Each step is due a seeded while after it became possible, counted in steps. So any two can come in either order,
/// and none waits for ever. The delay depends on the step alone, and not on what else was asked of the agenda.
template <class Item>
class ReadyQueue {
 public:
  /// When it is due, and a number of its own.
  using Key = std::pair<std::uint64_t, std::uint64_t>;

  explicit ReadyQueue(std::uint64_t seed) noexcept : seed_{seed} {}

  Key key_for(std::uint64_t number, std::uint64_t step) const noexcept {
    return {now_ + mix(mix(seed_, number), step) % longest_delay, number};
  }

  void add(Urgency urgency, Key key, Item item) { items(urgency).emplace(key, std::move(item)); }
  void remove(Urgency urgency, Key key) noexcept { items(urgency).erase(key); }
  void count_step() noexcept { ++now_; }

  /// Whether it has a step that is at least as urgent as `least`.
  bool has(Urgency least) const noexcept { return first_with_items(least).has_value(); }

  std::optional<Item> take(Urgency least) {
    std::optional<std::size_t> index = first_with_items(least);
    if (!index) {
      return std::nullopt;
    }
    // A program that keeps waiting for one list must still see another's signal in the end.
    if (const Items& next = items(Urgency::noticeable);
        !next.empty() && next.begin()->first.first + 4 * longest_delay < now_) {
      index = static_cast<std::size_t>(Urgency::noticeable);
    }
    return std::move(by_urgency_[*index].extract(by_urgency_[*index].begin()).mapped());
  }

 private:
  using Items = std::map<Key, Item>;
  static constexpr std::uint64_t longest_delay = 1024;

  Items& items(Urgency urgency) noexcept { return by_urgency_[static_cast<std::size_t>(urgency)]; }

  std::optional<std::size_t> first_with_items(Urgency least) const noexcept {
    for (std::size_t index = 0; index <= static_cast<std::size_t>(least); ++index) {
      if (!by_urgency_[index].empty()) {
        return index;
      }
    }
    return std::nullopt;
  }

  std::uint64_t seed_;
  std::uint64_t now_ = 0;
  std::array<Items, 3> by_urgency_;
};

}  // namespace hetero::detail::checked
