// The error and gamma functions.
#pragma once

#include <hetero/math/detail/circular.hpp>
#include <hetero/math/detail/exponential.hpp>

HETERO_DETAIL_BEGIN_STRICT
namespace hetero::detail::maths {

/// erf(x) / x - 1, up to 1. The quarter is exact, and leaves the polynomial less to round.
template <Real T>
T near_erf(T x) noexcept {
  return erf_tail(x * x) - (x * x * T{0.25});
}

/// For `x` from 1 on.
template <Real T>
T far_erfc(T x) noexcept {
  const T size = at_most(x, either<T>(10.2F, 27.5));  // where it is 0
  const Pair<T> u = Pair<T>{1} / exact_sum(size, 3);
  const auto [value, power] = scaled_exp(-exact_product(size, size));
  return scale((u * erfc_factor((u.high - T{0.1875}) + u.low) * value).rounded(), power);
}

template <Real T>
T erf(T x) noexcept {
  const T size = magnitude(x);
  return unless_nan(times_sign(size < 1 ? size + (size * near_erf(x)) : 1 - far_erfc(size), x), x);
}

template <Real T>
T erfc(T x) noexcept {
  if (magnitude(x) < 1) {
    return (exact_sum(-x, 1) + -exact_product(x, near_erf(x))).high;
  }
  const T distant = far_erfc(magnitude(x));
  return unless_nan(pick(x < 0, 2 - distant, distant), x);
}

template <Real T>
struct LogGamma {
  Pair<T> of_magnitude;
  /// Has the sign of the gamma function.
  T sign;
};

/// `x` is finite, and no pole.
template <Real T>
LogGamma<T> log_gamma(T x) noexcept {
  const bool reflected = x < T{-0.5};
  const T y = reflected ? -x : x;
  const T n = whole(magnitude(y));
  // Below 8, gamma(y) is gamma(2 + t) times or over a product of the numbers between.
  const T t = y - n;
  Pair<T> product{y < 8 ? 1 : y};
  const int last = y < 8 ? static_cast<int>(n) : 2;
  for (int k = std::min(last, 2); k < std::max(last, 2); ++k) {
    product = product * exact_sum(t, static_cast<T>(k));
  }
  const Pair<T> logarithm = precise_log(product.scaled(times_sign(T{1}, product.high)));
  Pair<T> value{};
  if (y < 8) {
    value = ((one_less_euler<T> + Pair<T>{t * lgamma_tail(t)}) * t) + pick(n < 2, -logarithm, logarithm);
  } else {
    // Where the products might overflow, the terms that do not grow with `y` are far too small to matter.
    const T shrunk = y > T{0x1p100} ? y * T{0x1p-16} : y;
    const T r = reciprocal(shrunk);
    value = (exact_sum(shrunk, T{-0.5}) * logarithm) + Pair<T>{-shrunk} +
            (half_log_two_pi<T> + Pair<T>{r * stirling_tail(r * r)});
    value = value.scaled(shrunk == y ? 1 : T{0x1p16});
  }
  if (!reflected) {
    return {value, x};
  }
  const T halves = whole(2 * y);
  const T wave = sine<T>({pi<T> * (y - (halves * T{0.5})), static_cast<Bits<T>>(halves)}, 2);
  return {precise_log(pi<T> / exact_product(y, magnitude(wave))) + -value, wave};
}

template <Real T>
T lgamma(T x) noexcept {
  if (!(magnitude(x) < infinity<T>) || (x <= 0 && whole(magnitude(x)) == -x)) {
    return unless_nan(infinity<T>, x);
  }
  return log_gamma(x).of_magnitude.high + 0;
}

template <Real T>
T tgamma(T x) noexcept {
  if (!(x > 0) && !(whole(magnitude(x)) < -x || whole(magnitude(x)) > -x)) {
    return x == 0 ? times_sign(infinity<T>, x) : not_a_number<T>;
  }
  const auto [logarithm, sign] = log_gamma(at_most(x, 200));
  return times_sign(exp(logarithm), sign);
}

}  // namespace hetero::detail::maths
HETERO_DETAIL_END_STRICT
