// The functions whose results are exact, or are rounded correctly.
#pragma once

#include <climits>
#include <cmath>
#include <hetero/math/detail/real.hpp>

HETERO_DETAIL_BEGIN_STRICT
namespace hetero::detail::maths {

/// Neither zero, nor infinite, nor a NaN.
template <Real T>
bool is_ordinary(T x) noexcept {
  return bits(magnitude(x)) - 1 < bits(infinity<T>) - 1;
}

template <Real T>
T ldexp(T x, long more) noexcept {
  constexpr long limit = 2 * (bias<T> - 1);
  const auto [value, power] = decompose(magnitude(x));
  const long sum = power + (more < -2 * limit ? -2 * limit : more > 2 * limit ? 2 * limit : more);
  const T result = scale(value, static_cast<int>(sum < -limit ? -limit : sum > limit ? limit : sum));
  return unless_nan(pick(is_ordinary(x), times_sign(result, x), x), x);
}

template <Real T>
T frexp(T x, int* power) noexcept {
  const Scaled<T> parts = decompose(magnitude(x));
  *power = is_ordinary(x) ? parts.power + 1 : 0;
  return unless_nan(pick(is_ordinary(x), times_sign(parts.value * T{0.5}, x), x), x);
}

template <Real T>
int ilogb(T x) noexcept {
  return is_ordinary(x) ? decompose(magnitude(x)).power : x == 0 ? FP_ILOGB0 : magnitude(x) > 0 ? INT_MAX : FP_ILOGBNAN;
}

template <Real T>
T logb(T x) noexcept {
  return unless_nan(pick(is_ordinary(x), static_cast<T>(ilogb(x)), pick(x == 0, -infinity<T>, infinity<T>)), x);
}

template <Real T>
T modf(T x, T* integer) noexcept {
  *integer = unless_nan(std::trunc(x), x);
  return unless_nan(times_sign(pick(is_ordinary(x), magnitude(x - *integer), 0), x), x);
}

/// C leaves it open which of two zeros this gives. Here it is `x`.
template <Real T>
T extreme(T x, T y, bool least) noexcept {
  return pick(magnitude(x) >= 0, pick(least ? y < x : x < y, y, x), unless_nan(y, y));
}

template <Real T>
T fdim(T x, T y) noexcept {
  return unless_nan(pick(x > y, x - y, 0), x, y);
}

template <Real T>
T sqrt(T x) noexcept {
  return pick(x >= 0, times_sign(std::sqrt(std::abs(x)), x), not_a_number<T>);
}

template <Real T>
T nextafter(T x, T y) noexcept {
  const T beside = from_bits<T>((x < y) == (x > 0) ? bits(x) + 1 : bits(x) - 1);
  return unless_nan(pick(x == y, y, pick(x == 0, times_sign(from_bits<T>(1), y), beside)), x, y);
}

template <Real T>
struct Division {
  T rest;
  /// Only its sign and its low three bits.
  int quotient;
};

/// The quotient is the nearest integer, or else the next towards zero.
template <Real T>
Division<T> divide(T x, T y, bool nearest) noexcept {
  if (!(magnitude(x) < infinity<T>) || !(magnitude(y) > 0)) {
    return {not_a_number<T>, 0};
  }
  const T divisor = magnitude(y);
  T rest = magnitude(x);
  std::uint64_t times = 0;
  if (rest >= divisor) {  // long division of the two numbers' digits, as many at a time as 64 bits hold
    const Scaled<T> top = decompose(rest);
    const Scaled<T> bottom = decompose(divisor);
    const std::uint64_t by = (bits(bottom.value) % unit_bit<T>)+unit_bit<T>;
    std::uint64_t left = (bits(top.value) % unit_bit<T>)+unit_bit<T>;
    int places = top.power - bottom.power;
    do {
      const int step = places < 64 - digits<T> ? places : 64 - digits<T>;
      times = (times << step) + ((left << step) / by);
      left = (left << step) % by;
      places -= step;
    } while (places != 0);
    rest = scale(static_cast<T>(static_cast<std::int64_t>(left)), bottom.power - (digits<T> - 1));
  }
  if (nearest && (2 * rest > divisor || (2 * rest == divisor && times % 2 != 0))) {
    rest -= divisor;
    ++times;
  }
  return {times_sign(rest, x), static_cast<int>(times % 8) * (is_negative(x) == is_negative(y) ? 1 : -1)};
}

}  // namespace hetero::detail::maths
HETERO_DETAIL_END_STRICT
