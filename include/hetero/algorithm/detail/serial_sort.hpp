// A stable radix sort, on one thread, of as much as its cache holds.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hetero/algorithm/detail/kernel.hpp>
#include <hetero/algorithm/detail/order.hpp>
#include <utility>

namespace hetero::detail::algorithm {

/// Keys, and for each a value of `ValueBytes`, which may be 0.
template <std::unsigned_integral Key, KeyOrder<Key> Order, std::size_t ValueBytes>
struct SortItems {
  /// What a look at some keys has found. It describes them by `Order`.
  struct Survey {
    /// Each key is less than 2 to this power above `low`.
    unsigned bits() const noexcept { return static_cast<unsigned>(std::bit_width(high - low)); }

    Key low;
    Key high;
    bool sorted;
  };

  SortItems operator+(std::size_t offset) const noexcept { return {keys + offset, values + (offset * ValueBytes)}; }

  /// `key` is that of `from` at `index`.
  void set(std::size_t place, Key key, const SortItems& from, std::size_t index) const noexcept {
    keys[place] = key;
    if constexpr (ValueBytes != 0) {
      std::memcpy(values + (place * ValueBytes), from.values + (index * ValueBytes), ValueBytes);
    }
  }

  void copy(const SortItems& from, std::size_t count) const noexcept {
    std::copy_n(from.keys, count, keys);
    std::copy_n(from.values, count * ValueBytes, values);
  }

  /// Of the first `size` keys, which are at least one.
  Survey survey(std::size_t size) const noexcept {
    Key low = Order(keys[0]);
    Key high = low;
    Key falls = 0;
    vector_loop(size - 1, [&, all = keys](Index i) {
      const Key key = Order(all[i + 1]);
      low = key < low ? key : low;
      high = key > high ? key : high;
      falls += key < Order(all[i]) ? Key{1} : Key{0};
    });
    return {low, high, falls == 0};
  }

  /// Sorts the first `size` items. `spare` has room for as many. `bounds`, which may be wider than the keys are, saves
  /// a survey.
  [[gnu::noinline]] void sort(SortItems spare, std::size_t size, const Survey* bounds = nullptr) const noexcept {
    if (std::is_sorted(keys, keys + size, [](Key a, Key b) { return Order(a) < Order(b); })) {
      return;
    }
    if (size <= few) {
      insertion_sort(*this, spare, size);
      return;
    }
    const Survey all = bounds != nullptr ? *bounds : survey(size);
    // Two digits, with about as many values as there are keys, leave few keys that agree in both.
    const unsigned width = std::min(static_cast<unsigned>(std::bit_width(size)), widest);
    const unsigned rest = all.bits() - std::min(all.bits(), 2 * width);
    sort_by_digits(*this, spare, size, all.low, rest, all.bits() - rest);
    const auto head = [low = all.low, rest, at = keys](std::size_t i) { return (Order(at[i]) - low) >> rest; };
    for (std::size_t end = 1; rest != 0 && end < size; ++end) {
      if (const std::size_t first = end - 1; head(first) == head(end)) [[unlikely]] {
        while (end < size && head(end) == head(first)) {
          ++end;
        }
        (*this + first).sort(spare + first, end - first);
      }
    }
  }

  Key* keys;
  Byte* values;

 private:
  static constexpr std::size_t few = 24;
  static constexpr unsigned widest = 12;

  static void insertion_sort(SortItems data, SortItems spare, std::size_t size) noexcept {
    for (std::size_t next = 1; next < size; ++next) {
      const Key key = data.keys[next];
      spare.set(0, key, data, next);
      std::size_t place = next;
      for (; place != 0 && Order(key) < Order(data.keys[place - 1]); --place) {
        data.set(place, data.keys[place - 1], data, place - 1);
      }
      data.set(place, key, spare, 0);
    }
  }

  /// By the `bits` above the lowest `shift`, as two digits: there, and back.
  [[gnu::noinline]] static void sort_by_digits(SortItems data, SortItems spare, std::size_t size, Key least,
                                               unsigned shift, unsigned bits) noexcept {
    const unsigned low_bits = bits / 2;
    const auto low = [=](Key key) { return ((Order(key) - least) >> shift) & ((Key{1} << low_bits) - 1); };
    const auto high = [=](Key key) { return (Order(key) - least) >> (shift + low_bits); };
    // The gap keeps a digit's two counters from looking alike to the processor's check of stores.
    std::array<std::uint32_t, (2U << widest) + 16> counters;
    std::uint32_t* lows = counters.data();
    std::uint32_t* highs = lows + (std::size_t{1} << low_bits) + 16;
    std::uint32_t* end = highs + (std::size_t{1} << (bits - low_bits));
    std::fill(lows, end, 0);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < size; ++i) {
      const Key key = data.keys[i];
      ++lows[low(key)];
      ++highs[high(key)];
    }
    move(spare, data, size, lows, highs, low);
    move(data, spare, size, highs, end, high);
  }

  template <std::invocable<Key> Digit>
  static void move(SortItems to, SortItems from, std::size_t size, std::uint32_t* counts, const std::uint32_t* end,
                   Digit digit) noexcept {
    std::uint32_t sum = 0;
    for (std::uint32_t* count = counts; count != end; ++count) {
      sum += std::exchange(*count, sum);
    }
#pragma GCC unroll 4
    for (std::size_t i = 0; i < size; ++i) {
      const Key key = from.keys[i];
      to.set(counts[digit(key)]++, key, from, i);
    }
  }
};

}  // namespace hetero::detail::algorithm
