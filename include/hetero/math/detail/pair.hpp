// Numbers of nearly twice the precision, each the sum of two. They use no fused multiply-add, which some processors
// lack.
#pragma once

#include <hetero/math/detail/real.hpp>

HETERO_DETAIL_BEGIN_STRICT
namespace hetero::detail::maths {

template <Real T>
struct Pair {
  T rounded() const noexcept { return high + low; }
  Pair operator-() const noexcept { return {-high, -low}; }
  /// By a power of two, or by zero.
  Pair scaled(T factor) const noexcept { return {high * factor, low * factor}; }

  T high;
  T low = -T{0};  // which, unlike +0, the compiler need not add
};

/// A constant in four parts, of which all but the last are short.
template <Real T>
struct Parts {
  T first, second, third, fourth;
};

template <Real T>
Pair<T> pick(bool condition, Pair<T> yes, Pair<T> no) noexcept {
  return {pick(condition, yes.high, no.high), pick(condition, yes.low, no.low)};
}

/// Exact if `large` is a multiple of the last place of `slight`, as it is when it is the larger.
template <Real T>
Pair<T> ordered_sum(std::type_identity_t<T> large, T slight) noexcept {
  const T sum = large + slight;
  return {sum, slight - (sum - large)};
}

template <Real T>
Pair<T> exact_sum(T x, std::type_identity_t<T> y) noexcept {
  const T sum = x + y;
  const T part_of_y = sum - x;
  return {sum, (x - (sum - part_of_y)) + (y - part_of_y)};
}

/// Dekker's method: the halves of two numbers multiply exactly.
template <Real T>
Pair<T> exact_product(T x, T y) noexcept {
  constexpr Bits<T> step = Bits<T>{1} << ((digits<T> + 1) / 2);
  const T a = from_bits<T>((bits(x) + (step / 2)) & -step);
  const T b = from_bits<T>((bits(y) + (step / 2)) & -step);
  const T product = x * y;
  return {product, ((a * b) - product) + (a * (y - b)) + ((x - a) * b) + ((x - a) * (y - b))};
}

template <Real T>
Pair<T> operator+(Pair<T> x, Pair<T> y) noexcept {
  const Pair<T> sum = exact_sum(x.high, y.high);
  return ordered_sum(sum.high, sum.low + (x.low + y.low));
}

template <Real T>
Pair<T> operator*(Pair<T> x, T y) noexcept {
  const Pair<T> product = exact_product(x.high, y);
  return {product.high, product.low + (x.low * y)};
}

template <Real T>
Pair<T> operator*(Pair<T> x, Pair<T> y) noexcept {
  const Pair<T> product = x * y.high;
  return {product.high, product.low + (x.high * y.low)};
}

template <Real T>
Pair<T> operator/(Pair<T> x, Pair<T> y) noexcept {
  const T inverse = reciprocal(y.high);
  const T quotient = x.high * inverse;
  const Pair<T> back = y * quotient;
  return {quotient, ((x.high - back.high) + (x.low - back.low)) * inverse};
}

template <Real T>
Pair<T> root(Pair<T> x) noexcept {
  const T inverse = reciprocal_root(x.high);
  const T guess = x.high * inverse;
  const Pair<T> back = exact_product(guess, guess);
  return {guess, ((x.high - back.high) + (x.low - back.low)) * (inverse * T{0.5})};
}

}  // namespace hetero::detail::maths
HETERO_DETAIL_END_STRICT
