// The manual's order of combination, as plain serial code, and values whose sum depends on it.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <random>
#include <span>
#include <utility>
#include <vector>

namespace test {

/// `item(i, lane)` adds item `i` to its lane.
template <class T, class Item>
T sum_of_one_tile(std::size_t first, std::size_t end, Item item) {
  std::array<T, 256> lanes{};
  for (std::size_t i = first; i < end; ++i) {
    item(i, lanes[i % 256]);
  }
  for (std::size_t half = 128; half != 0; half /= 2) {
    for (std::size_t lane = 0; lane < half; ++lane) {
      lanes[lane] += lanes[lane + half];
    }
  }
  return lanes[0];
}

template <class T>
T stated_sum(const std::vector<T>& values);

template <class T, class Item>
T stated_sum(std::size_t count, Item item) {
  std::vector<T> tiles;
  for (std::size_t first = 0; first < count; first += 4096) {
    tiles.push_back(sum_of_one_tile<T>(first, std::min(first + 4096, count), item));
  }
  return tiles.size() == 1 ? tiles[0] : tiles.empty() ? T{} : stated_sum(tiles);
}

template <class T>
T stated_sum(const std::vector<T>& values) {
  return stated_sum<T>(values.size(), [&](std::size_t i, T& lane) { lane += values[i]; });
}

/// Replaces each value with the sum of those before it, as `Group::scan` does, and returns the sum of all.
template <class T>
T scan_in_rows(std::vector<T>& values) {
  T total{};
  for (std::size_t first = 0; first < values.size(); first += 16) {
    T in_row{};
    for (std::size_t i = first; i < std::min(first + 16, values.size()); ++i) {
      in_row += std::exchange(values[i], total + in_row);
    }
    total += in_row;
  }
  return total;
}

/// An inclusive scan.
template <class T>
std::vector<T> stated_scan(std::vector<T> values) {
  const auto add_rows = [](std::span<T> items, bool in_place) {
    std::vector<T> rows((items.size() + 15) / 16);
    for (std::size_t i = 0; i < items.size(); ++i) {
      rows[i / 16] += items[i];
      items[i] = in_place ? rows[i / 16] : items[i];
    }
    return rows;
  };
  std::vector<T> totals;
  for (std::size_t first = 0; first < values.size(); first += 4096) {
    const auto tile = std::span{values}.subspan(first, std::min<std::size_t>(4096, values.size() - first));
    std::vector<T> rows = add_rows(tile, true);
    totals.push_back(scan_in_rows(rows));
    for (std::size_t i = 0; i < tile.size(); ++i) {
      tile[i] = rows[i / 16] + tile[i];
    }
  }
  std::vector<T> before = add_rows(totals, false);
  scan_in_rows(before);
  for (std::size_t i = 0; i < values.size(); ++i) {
    T& of_tile = before[i / 4096 / 16];
    values[i] = of_tile + values[i];
    of_tile += i % 4096 == 4095 ? totals[i / 4096] : T{};
  }
  return values;
}

/// Of both signs, and many magnitudes.
template <class T>
std::vector<T> rough_values(std::size_t count, std::uint64_t seed = 1) {
  std::mt19937_64 random{seed};
  std::vector<T> values(count);
  for (T& value : values) {
    value = std::ldexp(std::uniform_real_distribution<T>{-1, 1}(random), static_cast<int>(random() % 16) - 8);
  }
  return values;
}

template <class T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
  return a.size() == b.size() &&
         (a.empty() || std::memcmp(static_cast<const void*>(a.data()), b.data(), a.size() * sizeof(T)) == 0);
}

template <std::floating_point T>
auto bits(T value) {
  return std::bit_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>(value);
}

}  // namespace test
