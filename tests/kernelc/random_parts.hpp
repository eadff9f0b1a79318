// The operations of random_kernels.py, each defined for all values.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <hetero/kernel.hpp>
#include <type_traits>

namespace test::random {

using u8 = std::uint8_t;
using i8 = std::int8_t;
using u16 = std::uint16_t;
using i16 = std::int16_t;
using u32 = std::uint32_t;
using i32 = std::int32_t;
using u64 = std::uint64_t;
using i64 = std::int64_t;
__extension__ using u128 = unsigned __int128;
__extension__ using i128 = __int128;

/// Unsigned, and not promoted to `int`.
template <class T>
using Wrapping = std::conditional_t<sizeof(T) <= 4, u32, std::conditional_t<sizeof(T) == 8, u64, u128>>;

// NOLINTBEGIN(bugprone-signed-char-misuse): these are numbers
template <class To, class From>
To to(From value) {
  if constexpr (std::is_floating_point_v<From> && !std::is_floating_point_v<To>) {
    return static_cast<To>(std::abs(value) < From{0x1p62} ? static_cast<i64>(value) : 1);
  } else if constexpr (std::is_floating_point_v<To> && sizeof(From) == 16) {
    return static_cast<To>(static_cast<i64>(value >> 30U));
  } else {
    return static_cast<To>(value);
  }
}

template <class T>
T from_bits(u64 bits) {
  return std::is_floating_point_v<T> ? to<T>(static_cast<i32>(bits)) / T{97}
                                     : to<T>(u128{bits} * (bits % 3 != 0 ? bits : 1));
}

template <class T>
Wrapping<T> wrap(T value) {
  return static_cast<Wrapping<T>>(value);
}

template <class T>
T add(T a, T b) {
  return to<T>(wrap(a) + wrap(b));
}
template <class T>
T subtract(T a, T b) {
  return to<T>(wrap(a) - wrap(b));
}
template <class T>
T multiply(T a, T b) {
  return to<T>(wrap(a) * wrap(b));
}
template <class T>
T divide(T a, T b) {
  return b == 0 || b == to<T>(-1) ? a : to<T>(a / b);
}
template <class T>
T rest(T a, T b) {
  return b == 0 || b == to<T>(-1) ? a : to<T>(a % b);
}
template <class T>
T shift_left(T a, T b) {
  return to<T>(wrap(a) << (wrap(b) % (8 * sizeof a)));
}
template <class T>
T shift_right(T a, T b) {
  return to<T>(a >> (wrap(b) % (8 * sizeof a)));
}
template <class T>
T mix(T a, T b) {
  return to<T>((wrap(a) ^ ~wrap(b)) | (wrap(a) & 0x55U));
}

template <class T>
T bits(T a, T b) {
  using Narrow = std::conditional_t<sizeof(T) == 1, u8, std::conditional_t<sizeof(T) == 2, u16, u64>>;
  const auto x = to<Narrow>(a);
  return to<T>(std::rotl(x, to<u8>(b)) + __builtin_bswap32(to<u32>(b)) +
               to<u32>(std::popcount(x) + std::countl_zero(x) + std::countr_zero(x)));
}

template <class T>
T overflows(T a, T b) {
  i64 product = 0;
  T sum = 0;
  const bool lost = __builtin_mul_overflow(to<i64>(a), to<u64>(b), &product) != __builtin_add_overflow(a, b, &sum);
  return lost ? to<T>(product) : sum;
}

/// Structures go in and out by value, in whichever registers the host's convention has for them.
template <class Record>
Record either(bool first, Record a, Record b) {
  return first ? a : b;
}

struct Hash {
  template <class T>
  void add(T number) {
    if constexpr (std::is_floating_point_v<T>) {
      add(std::isnan(number) ? 7 : std::bit_cast<Wrapping<T>>(number));  // devices differ in their NaNs
    } else {
      value = (std::rotl(value, 7) ^ to<u64>(number) ^ to<u64>(to<u128>(number) >> 61U)) * 0x9E37'79B9'7F4A'7C15;
    }
  }

  u64 value = 0;
};
// NOLINTEND(bugprone-signed-char-misuse)

}  // namespace test::random
