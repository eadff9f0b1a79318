// The hyperbolic functions and their inverses.
#pragma once

#include <hetero/math/detail/exponential.hpp>

HETERO_DETAIL_BEGIN_STRICT
namespace hetero::detail::maths {

template <Real T>
T sinh(T x) noexcept {
  const auto [u, power] = precise_expm1(magnitude(x));
  return odd(scale((u + (u / (u + Pair<T>{1}))).high, power - 1), x);
}

template <Real T>
T cosh(T x) noexcept {
  const auto [u, power] = precise_expm1(magnitude(x));
  const Pair<T> rising = u + Pair<T>{1};
  return unless_nan(scale((rising + (Pair<T>{1} / rising)).high, power - 1), x);
}

template <Real T>
T tanh(T x) noexcept {
  const Pair<T> u = precise_expm1(2 * magnitude(x)).value;
  return odd((u / (u + Pair<T>{2})).rounded(), x);
}

/// log(x + sqrt(x^2 + `one`)), where `one` is 1 or -1. Far out that is log(2x), whose square would overflow.
template <Real T>
T area(T x, T one) noexcept {
  const bool distant = x > two_to<T>((digits<T> / 2) + 4);
  const Pair<T> sum = Pair<T>{x} + root(exact_product(x, x) + Pair<T>{one});
  return pick(x < infinity<T>, log(pick(distant, Pair<T>{x}, sum), distant ? 1 : 0), x);
}

template <Real T>
T asinh(T x) noexcept {
  return odd(area(magnitude(x), T{1}), x);
}

template <Real T>
T acosh(T x) noexcept {
  return pick(x >= 1, area(x, T{-1}), not_a_number<T>);
}

template <Real T>
T atanh(T x) noexcept {
  const T size = magnitude(x);
  const T result = log(ordered_sum(1, size) / ordered_sum(1, -size)) * T{0.5};
  return pick(size <= 1, odd(pick(size < 1, result, infinity<T>), x), not_a_number<T>);
}

}  // namespace hetero::detail::maths
HETERO_DETAIL_END_STRICT
