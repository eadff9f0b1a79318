// The parts of a floating-point number. The maths rests on these, on +, - and *, and for `double` on /, which every
// device rounds alike. It has few branches, so that any compiler can vectorise it.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>

// Between these two, the program's flags neither reorder nor fuse an operation. GCC does not inline across a change of
// options, so it is given one only where that is needed. Clang is told to inline, as its `flatten` goes only one call
// deep.
#if defined(__clang__)
#if defined(__FAST_MATH__) && defined(__FMA__) && !defined(HETERO_DETAIL_KERNELC)
#define HETERO_DETAIL_UNFUSED_HERE _Pragma("clang fp exceptions(maytrap)")  // as that flag overrides the pragma below
#else
#define HETERO_DETAIL_UNFUSED_HERE
#endif
#define HETERO_DETAIL_BEGIN_STRICT                                                                         \
  _Pragma("float_control(precise, on, push)") HETERO_DETAIL_UNFUSED_HERE _Pragma("clang fp contract(off)") \
      _Pragma("clang attribute push(__attribute__((always_inline)), apply_to = function)")
#define HETERO_DETAIL_END_STRICT _Pragma("clang attribute pop") _Pragma("float_control(pop)")
#elif __GCC_IEC_559 == 0 || defined(__FP_FAST_FMAF)
#define HETERO_DETAIL_BEGIN_STRICT \
  _Pragma("GCC push_options") _Pragma("GCC optimize(\"no-fast-math\", \"fp-contract=off\")")
#define HETERO_DETAIL_END_STRICT _Pragma("GCC pop_options")
#else
#define HETERO_DETAIL_BEGIN_STRICT
#define HETERO_DETAIL_END_STRICT
#endif

HETERO_DETAIL_BEGIN_STRICT
namespace hetero::detail {

template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

template <class T>
concept Scalar = Real<T> || std::integral<T>;

/// `x`, in the type that <cmath> gives a call which also has the `Others`.
template <Scalar... Others, Scalar T>
auto promote(T x, Others... /*others*/) noexcept {
  return static_cast<std::conditional_t<(std::same_as<T, float> && ... && std::same_as<Others, float>), float, double>>(
      x);
}

}  // namespace hetero::detail

namespace hetero::detail::maths {

template <Real T>
using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <Real T, class OfFloat, class OfDouble>
consteval auto either(OfFloat of_float, OfDouble of_double) noexcept {
  if constexpr (std::same_as<T, float>) {
    return of_float;
  } else {
    return of_double;
  }
}

// clang-format off
template <Real T> inline constexpr int digits = std::numeric_limits<T>::digits;
template <Real T> inline constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
template <Real T> inline constexpr T infinity = std::numeric_limits<T>::infinity();
/// Every NaN that is returned, as devices differ in those that they make.
template <Real T> inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();
template <Real T> inline constexpr Bits<T> sign_bit = Bits<T>{1} << ((8 * sizeof(T)) - 1);
template <Real T> inline constexpr Bits<T> unit_bit = Bits<T>{1} << (digits<T> - 1);

template <Real T> constexpr Bits<T> bits(T x) noexcept { return __builtin_bit_cast(Bits<T>, x); }
template <Real T> constexpr T from_bits(Bits<T> pattern) noexcept { return __builtin_bit_cast(T, pattern); }
template <Real T> T magnitude(T x) noexcept { return from_bits<T>(bits(x) & ~sign_bit<T>); }
template <Real T> bool is_negative(T x) noexcept { return bits(x) >= sign_bit<T>; }
/// Negates `x` if `sign` is negative.
template <Real T> T times_sign(T x, T sign) noexcept { return from_bits<T>(bits(x) ^ (bits(sign) & sign_bit<T>)); }
// clang-format on

/// As `?:`, into whose arms GCC would move the arithmetic, and then not vectorise it.
template <Real T>
T pick(bool condition, T yes, std::type_identity_t<T> no) noexcept {
#if defined(__clang__)
  return condition ? yes : no;
#else
  const Bits<T> mask = -Bits<T>{condition};
  return from_bits<T>((bits(yes) & mask) | (bits(no) & ~mask));
#endif
}

/// A NaN gives `limit`.
template <Real T>
T at_most(T x, std::type_identity_t<T> limit) noexcept {
  return pick(x < limit, x, limit);
}

template <Real T>
T at_least(T x, std::type_identity_t<T> limit) noexcept {
  return pick(x > limit, x, limit);
}

template <Real T, std::same_as<T>... More>
T unless_nan(T result, T argument, More... more) noexcept {
  ((result = pick(more != more, not_a_number<T>, result)), ...);  // NOLINT(misc-redundant-expression)
  return pick(argument != argument, not_a_number<T>, result);     // NOLINT(misc-redundant-expression)
}

/// The result must be a normal number.
template <Real T>
constexpr T two_to(int power) noexcept {
  return from_bits<T>(static_cast<Bits<T>>(power + bias<T>) << (digits<T> - 1));
}

/// `x` times 2^`power`, which may be twice as far out as a normal number's. For `x` near 1 it rounds once.
template <Real T>
T scale(T x, int power) noexcept {
  return x * two_to<T>(power >> 1) * two_to<T>(power - (power >> 1));
}

/// Adding this rounds a small number to an integer, which is then in the low bits.
template <Real T>
inline constexpr T rounder = T{1.5} * two_to<T>(digits<T> - 1);

/// The nearest integer to any `x` that is not negative.
template <Real T>
T whole(T x) noexcept {
  constexpr T large = two_to<T>(digits<T> - 1);
  return pick(x < large, (x + large) - large, x);
}

/// Finishes an odd function whose slope at 0 is 1, and which gives `result` for the magnitude of `x`.
template <Real T>
T odd(T result, T x) noexcept {
  constexpr T tiny = two_to<T>(-(digits<T> / 2) - 2);
  return unless_nan(pick(magnitude(x) < tiny, x, times_sign(result, x)), x);
}

/// `value` times 2^`power`.
template <class Value>
struct Scaled {
  Value value;
  int power;
};

/// Of a positive number, with a value from `least`, which is in (1/2, 1], to twice that. Zero gives a power below any
/// other number's, and infinity one above.
template <Real T>
Scaled<T> decompose(T x, T least = 1) noexcept {
  const bool subnormal = x < two_to<T>(1 - bias<T>);
  const Bits<T> moved = bits(x * pick(subnormal, two_to<T>(digits<T>), 1)) + (bits(T{1}) - bits(least));
  return {from_bits<T>((moved % unit_bit<T>)+bits(least)),
          static_cast<int>(moved / unit_bit<T>) - (subnormal ? bias<T> + digits<T> : bias<T>)};
}

/// The highest term comes first.
template <Real T, std::same_as<T>... Lower>
T horner(T x, T sum, Lower... lower) noexcept {
  ((sum = (sum * x) + lower), ...);
  return sum;
}

/// To 2 ulp, for `x` well inside the normal numbers. A device need not divide `float`s correctly.
template <Real T>
T reciprocal(T x) noexcept {
  if constexpr (std::same_as<T, float>) {
    const auto newton = [x](T y) { return y * (2 - (x * y)); };
    return newton(newton(newton(from_bits<T>(0x7EF311C7 - bits(x)))));
  } else {
    return 1 / x;
  }
}

/// 1 / sqrt(x), in the same way. It is finite for 0.
template <Real T>
T reciprocal_root(T x) noexcept {
  const auto newton = [half = x * T{0.5}](T y) { return y * (T{1.5} - (half * y * y)); };
  const T y = newton(newton(newton(from_bits<T>(either<T>(0x5F375A86U, 0x5FE6EB50C7B537A9U) - (bits(x) / 2)))));
  return std::same_as<T, float> ? y : newton(y);
}

}  // namespace hetero::detail::maths
HETERO_DETAIL_END_STRICT
