// A stable radix sort, on one thread, of as much as its cache holds.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hetero/algorithm/detail/tile.hpp>
#include <type_traits>
#include <utility>

namespace hetero::detail::algorithm {

/// Keys, and the values that go with them, unless `Value` is void.
template <std::unsigned_integral Key, class Value>
struct Columns {
  static constexpr bool has_values = !std::is_void_v<Value>;

  Columns operator+(std::size_t offset) const noexcept {
    if constexpr (has_values) {
      return {keys + offset, values + offset};
    } else {
      return {keys + offset, nullptr};
    }
  }

  /// `key` is that of `from` at `index`.
  void set(std::size_t place, Key key, [[maybe_unused]] const Columns& from,
           [[maybe_unused]] std::size_t index) const noexcept {
    keys[place] = key;
    if constexpr (has_values) {
      values[place] = from.values[index];
    }
  }

  void copy(const Columns& from, std::size_t count) const noexcept {
    std::memcpy(keys, from.keys, count * sizeof(Key));
    if constexpr (has_values) {
      std::memcpy(values, from.values, count * sizeof(Value));
    }
  }

  Key* keys;
  Value* values;
};

/// Ordered keys that are less than 2 to the power `bits` above `least`.
template <std::unsigned_integral Key>
struct KeyRange {
  static KeyRange between(Key low, Key high) noexcept {
    return {low, static_cast<unsigned>(std::bit_width(high - low))};
  }

  Key least;
  unsigned bits;
};

template <std::unsigned_integral Key, class Value, std::invocable<Key> Order>
class SerialSort {
 public:
  using Data = Columns<Key, Value>;

  /// `spare` has as much room as `data`. `range` may be wider than the keys are, or null.
  [[gnu::noinline]] static void sort(Data data, Data spare, std::size_t size, const KeyRange<Key>* range) noexcept {
    if (std::is_sorted(data.keys, data.keys + size, [](Key a, Key b) { return Order{}(a) < Order{}(b); })) {
      return;
    }
    if (size <= few) {
      insert(data, spare, size);
      return;
    }
    const KeyRange<Key> keys = range != nullptr ? *range : range_of(data.keys, size);
    // Two digits, with about as many values as there are keys, leave few keys that agree in both.
    const unsigned width = std::min(static_cast<unsigned>(std::bit_width(size)), widest);
    const unsigned rest = keys.bits - std::min(keys.bits, 2 * width);
    sort_by_digits(data, spare, size, keys.least, rest, keys.bits - rest);
    const auto head = [&](std::size_t i) { return static_cast<Key>(Order{}(data.keys[i]) - keys.least) >> rest; };
    for (std::size_t end = 1; rest != 0 && end < size; ++end) {
      if (const std::size_t first = end - 1; head(first) == head(end)) [[unlikely]] {
        while (end < size && head(end) == head(first)) {
          ++end;
        }
        sort(data + first, spare + first, end - first, nullptr);
      }
    }
  }

 private:
  static constexpr std::size_t few = 24;
  static constexpr unsigned widest = 12;

  static KeyRange<Key> range_of(const Key* keys, std::size_t size) noexcept {
    Key low = ~Key{0};
    Key high = 0;
    for (std::size_t i = 0; i < size; ++i) {
      low = std::min(low, Order{}(keys[i]));
      high = std::max(high, Order{}(keys[i]));
    }
    return KeyRange<Key>::between(low, high);
  }

  static void insert(Data data, Data spare, std::size_t size) noexcept {
    for (std::size_t next = 1; next < size; ++next) {
      const Key key = data.keys[next];
      spare.set(0, key, data, next);
      std::size_t place = next;
      for (; place != 0 && Order{}(key) < Order{}(data.keys[place - 1]); --place) {
        data.set(place, data.keys[place - 1], data, place - 1);
      }
      data.set(place, key, spare, 0);
    }
  }

  /// By the `bits` above the lowest `shift`, as two digits: there, and back.
  [[gnu::noinline]] static void sort_by_digits(Data data, Data spare, std::size_t size, Key least, unsigned shift,
                                               unsigned bits) noexcept {
    const unsigned low_bits = bits / 2;
    const auto low = [=](Key key) {
      return (static_cast<Key>(Order{}(key)-least) >> shift) & ((Key{1} << low_bits) - 1);
    };
    const auto high = [=](Key key) { return static_cast<Key>(Order{}(key)-least) >> (shift + low_bits); };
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
  static void move(Data to, Data from, std::size_t size, std::uint32_t* counts, const std::uint32_t* end,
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
