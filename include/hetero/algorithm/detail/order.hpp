// How elements are ordered and equated when the user does not say, and the orders that a radix sort can follow.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <functional>
#include <hetero/kernel/atomic.hpp>
#include <limits>
#include <type_traits>
#include <utility>

namespace hetero::detail::algorithm {

/// A key of the radix sort as it is.
template <class T>
concept WideNumber = std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8);

template <class T>
concept Number = std::is_arithmetic_v<T> && sizeof(T) <= 8;

/// Turns a key's bits into an unsigned number of the order that is wanted.
template <std::unsigned_integral Bits>
struct KeyOrder {
  Bits operator()(Bits key) const noexcept {
    // All ones or zero, as a compiler would make a branch of `?:`.
    const Bits negative = Bits{0} - (((key ^ reverse) & sign) >> ((8 * sizeof(Bits)) - 1));
    return (key ^ reverse ^ sign ^ (negative & (if_negative ^ sign))) + (negative & zeros_equal);
  }

  /// The key that no other follows.
  Bits last() const noexcept { return ~sign ^ reverse; }

  /// The key's top bit, or 0 if it is unsigned.
  Bits sign = 0;
  /// The bits to flip if that is set.
  Bits if_negative = 0;
  /// The bits whose flipping turns the order round, or 0.
  Bits reverse = 0;
  /// 1 moves each negative number up by a place, so that -0 meets +0.
  Bits zeros_equal = 0;
};

/// By default, floating-point numbers take the order of `std::strong_order`.
template <WideNumber T, class Bits = BitsOf<T>>
constexpr KeyOrder<Bits> order_of(bool reversed = false, bool zeros_equal = false) noexcept {
  constexpr bool real = std::floating_point<T>;
  constexpr Bits sign = std::is_signed_v<T> ? Bits{1} << ((8 * sizeof(T)) - 1) : 0;
  return {sign, real ? ~Bits{0} : sign, !reversed ? 0 : real ? sign : ~Bits{0}, real && zeros_equal ? 1U : 0U};
}

/// An unsigned number of the default order, with no more bits than `number` has.
template <Number T>
auto ordered(T number) noexcept {
  if constexpr (WideNumber<T>) {
    return order_of<T>()(bits_of(number));
  } else {
    return static_cast<std::uint32_t>(number - (std::numeric_limits<T>::min)());
  }
}

struct Ascending {
  template <class A, class B>
    requires requires(const A& a, const B& b) { a < b; }
  bool operator()(const A& a, const B& b) const {
    if constexpr (std::integral<A> && std::integral<B> && Number<A> && Number<B>) {
      return std::cmp_less(+a, +b);
    } else if constexpr (Number<A> && Number<B>) {
      using Both = std::common_type_t<A, B>;
      return ordered(static_cast<Both>(a)) < ordered(static_cast<Both>(b));
    } else {
      return static_cast<bool>(a < b);
    }
  }
};

struct Equal {
  template <class T>
    requires requires(const T& a) { a == a; }  // NOLINT(misc-redundant-expression)
  bool operator()(const T& a, const T& b) const {
    if constexpr (WideNumber<T>) {
      return bits_of(a) == bits_of(b);
    } else {
      return static_cast<bool>(a == b);
    }
  }
};

template <class Less>
struct Reversed {
  bool operator()(const auto& a, const auto& b) const { return static_cast<bool>(less(b, a)); }

  Less less;
};

/// What a comparator is known to do with numbers of type `T`.
struct Direction {
  bool known = false;
  bool reversed = false;
  bool zeros_equal = false;
};

template <class Less, class... Known>
concept OneOf = (std::same_as<Less, Known> || ...);

template <class T, class Less>
inline constexpr Direction direction =
    !Number<T>                                                           ? Direction{}
    : std::same_as<Less, Ascending>                                      ? Direction{true, false, false}
    : OneOf<Less, std::less<>, std::less<T>, std::ranges::less>          ? Direction{true, false, true}
    : OneOf<Less, std::greater<>, std::greater<T>, std::ranges::greater> ? Direction{true, true, true}
                                                                         : Direction{};

template <class T, class Less>
inline constexpr Direction direction<T, Reversed<Less>>{direction<T, Less>.known, !direction<T, Less>.reversed,
                                                        direction<T, Less>.zeros_equal};

/// How many of the `size` elements come before the first for which `goes_before(i)` is false. Every search of one size
/// takes as many steps, so neighbours run as the lanes of a vector.
template <std::predicate<Index> Before>
Index partition_point(Index size, const Before& goes_before) {
  Index first = 0;
  for (Index left = size; left > 1; left -= left / 2) {
    first += goes_before(first + (left / 2) - 1) ? left / 2 : 0;
  }
  return first + (size != 0 && goes_before(first) ? 1 : 0);
}

}  // namespace hetero::detail::algorithm
