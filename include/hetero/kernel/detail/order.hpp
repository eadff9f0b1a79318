// The order in which values are combined, which is the same on every device. docs/compute.md makes it a promise.
#pragma once

#include <concepts>
#include <hetero/kernel/index.hpp>
#include <limits>
#include <type_traits>

namespace hetero::detail {

/// Also the number of threads in a GPU's group.
inline constexpr Index lane_count = 256;
inline constexpr Index tile_items = 4096;
/// A scan adds along rows of this length, and then adds up the rows.
inline constexpr Index row_items = 16;

/// Of a GPU's local memory, through which threads pass each other values of any size, a part at a time.
inline constexpr Index exchange_bytes = lane_count * 16;

constexpr Index tiles_for(Index items) noexcept { return (items / tile_items) + (items % tile_items != 0 ? 1 : 0); }

/// How many of `items` belong to a tile, which may lie beyond them.
constexpr Index items_in(Index tile, Index items) noexcept {
  const Index first = tile * tile_items;
  return items <= first ? 0 : items - first < tile_items ? items - first : tile_items;
}

template <class Item>
concept AnyIndex = std::same_as<Item, Index> || std::same_as<Item, Index2> || std::same_as<Item, Index3>;

/// Drops the sides that `Item` does not have.
template <AnyIndex Item>
constexpr Item narrow_to(Index x, [[maybe_unused]] Index y, [[maybe_unused]] Index z) noexcept {
  if constexpr (std::same_as<Item, Index>) {
    return x;
  } else if constexpr (std::same_as<Item, Index2>) {
    return {x, y};
  } else {
    return {x, y, z};
  }
}

/// The item that has `number` in a range of `size`, when x counts fastest.
template <AnyIndex Item>
constexpr Item item_at(Index number, [[maybe_unused]] const Index3& size) noexcept {
  if constexpr (std::same_as<Item, Index>) {
    return number;
  } else if constexpr (std::same_as<Item, Index2>) {
    return {number % size.x, number / size.x};
  } else {
    return {number % size.x, number / size.x % size.y, number / size.x / size.y};
  }
}

/// Processors differ in the sign and the payload of the NaNs that they make.
template <class T>
constexpr T canonical(const T& value) noexcept {
  if constexpr (std::floating_point<T>) {
    return value != value ? std::numeric_limits<T>::quiet_NaN() : value;  // NOLINT(misc-redundant-expression)
  } else {
    return value;
  }
}

template <class T>
concept Summable = std::is_trivially_copyable_v<T> && std::default_initializable<T> && !std::same_as<T, bool> &&
                   requires(const T& value) { static_cast<T>(value + value); };

/// Integers wrap. Under -ffast-math, a compiler would otherwise change the order of a chain of these.
struct Add {
  template <Summable T>
  constexpr T operator()(const T& left, const T& right) const {
    if constexpr (std::integral<T>) {
      using Unsigned = std::make_unsigned_t<T>;
      return static_cast<T>(static_cast<Unsigned>(left) + static_cast<Unsigned>(right));
    } else {
#if defined(__clang__)
#pragma clang fp reassociate(off)
#elif defined(__ASSOCIATIVE_MATH__)
      if constexpr (std::floating_point<T>) {
        return __builtin_assoc_barrier(left + right);
      }
#endif
      return static_cast<T>(left + right);
    }
  }
};

/// `Op` can fold values of `T`, from `T{}`.
template <class Op, class T>
concept Combines = std::is_trivially_copyable_v<T> && std::default_initializable<T> &&
                   std::is_invocable_r_v<T, const Op&, const T&, const T&>;

}  // namespace hetero::detail
