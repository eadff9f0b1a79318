// What the tests of algorithms with the user's own types and functions share.
#pragma once

#include <array>
#include <compare>
#include <hetero/algorithm.hpp>
#include <numeric>

#include "kernel/on_device.hpp"
#include "kernel/stated_order.hpp"

namespace test::generic {

using Counts = std::vector<std::uint64_t>;

/// Twelve bytes, with no default constructor. Only `key` is compared.
struct Item {
  Item(int number, std::uint32_t mark) : key{number}, tag{mark} {}
  bool operator<(const Item& other) const { return key < other.key; }
  bool operator==(const Item& other) const { return key == other.key; }

  int key;
  std::uint32_t tag;
  std::uint32_t spare = 0;
};

/// Their keys are below `distinct`, and their tags count up.
inline std::vector<Item> items(Index size, std::uint32_t distinct, std::uint64_t seed = 1) {
  std::vector<Item> all;
  for (const std::uint32_t bits : random_values<std::uint32_t>(size, size + seed)) {
    all.emplace_back(static_cast<int>(bits % distinct), static_cast<std::uint32_t>(all.size() + (seed << 24U)));
  }
  return all;
}

/// With both zeros, both NaNs and many equals.
inline std::vector<float> awkward(Index size) {
  constexpr float nan = std::numeric_limits<float>::quiet_NaN();
  constexpr std::array few{0.F, -0.F, nan, -nan, 1.F, -1.F};
  std::vector<float> values = rough_values<float>(size, size);
  const Bytes picks = random_values<std::uint8_t>(size);
  for (Index i = 0; i < size; ++i) {
    values[i] = picks[i] < 128 ? few[picks[i] % few.size()] : values[i];
  }
  return values;
}

/// As `std::stable_sort`, in which Clang finds a deprecated call of libstdc++ 12.
template <class T, class Less = std::less<>>
void sort_stably(std::vector<T>& values, Less less = {}) {
  std::vector<std::pair<T, Index>> numbered;
  numbered.reserve(values.size());
  for (const T& value : values) {
    numbered.emplace_back(value, numbered.size());
  }
  std::sort(numbered.begin(), numbered.end(), [&](const auto& a, const auto& b) {
    return less(a.first, b.first) || (!less(b.first, a.first) && a.second < b.second);
  });
  std::ranges::transform(numbered, values.begin(), &std::pair<T, Index>::first);
}

inline bool strongly_less(float a, float b) { return std::strong_order(a, b) < 0; }

inline bool on_cpu(const hetero::CommandList<>& list) {
  return list.device().properties().type == hetero::DeviceType::cpu;
}

/// Makes the operands of one call, which hold `size` elements of interest. If that size is `counted` on the device,
/// they have more.
struct Operands {
  template <class T>
  Buffer<T> buffer(std::vector<T> values) {
    values.resize(values.size() + extra, std::bit_cast<T>(std::array<std::byte, sizeof(T)>{std::byte{77}}));
    return {list, values};
  }

  template <class T>
  Buffer<T> result(Index more = 0) {
    return {list.device(), size + extra + more};
  }

  /// As an algorithm's operand. Both forms have one type, so that the tests compile each call once.
  template <class T>
  auto of(Buffer<T>& whole) {
    return extra != 0 ? hetero::first(whole, count) : hetero::detail::sequence_of<Buffer<T>&>(whole, {});
  }

  template <class T>
  std::vector<T> read(const Buffer<T>& whole) {
    return list.read(whole.subspan(0, size));
  }

  hetero::CommandList<>& list;
  Index size;
  Index extra;
  Buffer<std::uint64_t> count{list, Counts{size}};
  Buffer<std::uint64_t> answer{list.device(), 1};
};

/// Calls `check(operands)` for sizes around each tile. A software GPU is slow, so the larger ones are for the host.
template <class Check>
void for_sizes(const Check& check, std::initializer_list<Index> on_host = {32'768, 70'001}) {
  auto list = open_list();
  std::vector<std::pair<Index, Index>> sizes{{0, 0}, {0, 4200}, {1, 0}, {257, 5000}, {2048, 0}, {4096, 1}, {4099, 0}};
  for (const Index size : on_cpu(list) ? on_host : std::initializer_list<Index>{}) {
    sizes.emplace_back(size, size % 2 * 40'000);
  }
  for (const auto& [size, extra] : sizes) {
    CAPTURE(size, extra);
    Operands operands{list, size, extra};
    check(list, operands);
  }
}

}  // namespace test::generic
