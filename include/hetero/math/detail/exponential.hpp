// Exponentials, logarithms and powers.
#pragma once

#include <hetero/math/detail/constants.hpp>

HETERO_DETAIL_BEGIN_STRICT
namespace hetero::detail::maths {

/// `x` less a multiple of log(2). Far out, where every result is 0 or infinite, `x` is clamped.
template <Real T>
Scaled<Pair<T>> reduce_exponent(Pair<T> x) noexcept {
  constexpr T limit = either<T>(110.F, 760.);
  const T clamped = at_most(at_least(x.high, -limit), limit);
  const T n = ((clamped * log2e<T>.high) + rounder<T>)-rounder<T>;
  const T low = pick(clamped == x.high, x.low, -T{0});
  return {{clamped - (n * short_ln2<T>.high), low - (n * short_ln2<T>.low)}, static_cast<int>(n)};
}

template <Real T>
Scaled<T> scaled_exp(Pair<T> x) noexcept {
  const auto [rest, power] = reduce_exponent(x);
  const T r = rest.rounded();
  return {1 + (rest.high + (rest.low + (r * r * (T{0.5} + (r * exp_tail(r)))))), power};
}

template <Real T>
T exp(Pair<T> x) noexcept {
  const auto [value, power] = scaled_exp(x);
  return scale(value, power);
}

template <Real T>
T exp(T x) noexcept {
  return unless_nan(exp(Pair<T>{x}), x);
}

/// `log_of_base` is a constant.
template <Real T>
T power_of(Pair<T> log_of_base, T x) noexcept {
  return unless_nan(exp(log_of_base * at_most(at_least(x, -2000), 2000)), x);
}

/// exp(x) - 1. The power is 0 unless the 1 is far too small to matter.
template <Real T>
Scaled<Pair<T>> precise_expm1(T x) noexcept {
  constexpr int most = digits<T> + 8;
  const auto [rest, power] = reduce_exponent<T>({at_least(x, -most * ln2<T>.high)});
  const auto [r, low] = exact_sum(rest.high, rest.low);
  const Pair<T> square = exact_product(r, r);
  const Pair<T> head = ordered_sum(r, square.high * T{0.5});
  const T tail = low + (low * r) + (square.low * T{0.5}) + (square.high * r * exp_tail(r));
  const int kept = power < most ? power : most;
  const T factor = two_to<T>(kept);
  return {exact_sum(factor, -1) + Pair<T>{head.high, head.low + tail}.scaled(factor), power - kept};
}

template <Real T>
T expm1(T x) noexcept {
  const auto [value, power] = precise_expm1(x);
  return unless_nan(pick(x == 0, x, scale(value.high, power)), x);
}

/// `x` is 2^`power` times 1 + `value`, which is from sqrt(1/2) to sqrt(2).
template <Real T>
Scaled<T> reduce_logarithm(T x) noexcept {
  const auto [value, power] = decompose(x, static_cast<T>(0.70710678118654752));
  return {value - 1, power};
}

template <Real T>
Scaled<Pair<T>> reduce_logarithm(Pair<T> x) noexcept {
  const auto [value, power] = reduce_logarithm(x.high);
  return {ordered_sum(value, scale(x.low, -power)), power};
}

/// log(1 + f) - f + f^2/2, for a reduced `f`.
template <Real T>
T log_series(T f) noexcept {
  if constexpr (std::same_as<T, float>) {
    return f * f * f * log_tail(f);
  } else {
    const T s = f / (2 + f);
    return s * ((f * f * T{0.5}) + (s * s * atanh_tail(s * s)));
  }
}

/// Of a reduced number, with a `slight` correction.
template <Real T>
T log(Scaled<T> x, T slight = -T{0}) noexcept {
  const auto n = static_cast<T>(x.power);
  const Pair<T> head = ordered_sum(n * short_ln2<T>.high, x.value);
  const T low = head.low + (slight + (n * short_ln2<T>.low));
  return head.high + ((low + log_series(x.value)) - (x.value * x.value * T{0.5}));
}

/// Of `x` times 2^`more`.
template <Real T>
T log(Pair<T> x, int more = 0) noexcept {
  const auto [f, power] = reduce_logarithm(x);
  return log(Scaled<T>{f.high, power + more}, f.low * (1 - (f.high * (1 - f.high))));
}

/// `result`, unless `x` is outside the logarithm's domain, or at one of its ends.
template <Real T>
T log_edges(T result, T x) noexcept {
  return pick(x > 0, pick(x < infinity<T>, result, x), pick(x == 0, -infinity<T>, not_a_number<T>));
}

template <Real T>
T log(T x) noexcept {
  return log_edges(log(reduce_logarithm(x)), x);
}

template <Real T>
T log1p(T x) noexcept {
  return log_edges(pick(x == 0, x, log(exact_sum(x, 1))), x + 1);
}

/// To the base in which e has the logarithm `of_e`.
template <Real T>
T log_to_base(T x, Pair<T> of_e) noexcept {
  const auto [f, power] = reduce_logarithm(x);
  const auto n = static_cast<T>(power);
  const Pair<T> square = exact_product(f, f);
  const Pair<T> head = ordered_sum(f, square.high * T{-0.5});
  const T tail = log_series(f) + ((n * short_ln2<T>.low) - (square.low * T{0.5}));
  return log_edges(((Pair<T>{n * short_ln2<T>.high} + Pair<T>{head.high, head.low + tail}) * of_e).rounded(), x);
}

/// With a dozen more bits, which a power needs. It sums the series of 2 atanh(s).
template <Real T>
Pair<T> precise_log(Pair<T> x) noexcept {
  const auto [f, power] = reduce_logarithm(x);
  const Pair<T> rough = f / (f + Pair<T>{2});
  const Pair<T> s = ordered_sum(rough.high, rough.low);
  const Pair<T> z = s * s;
  const Pair<T> inner = fifth<T>.scaled(2) + Pair<T>{z.high * atanh_far_tail(z.high)};
  return (ln2<T> * static_cast<T>(power)) + (s.scaled(2) + (s * z * (third<T>.scaled(2) + (z * inner))));
}

template <Real T>
T pow(T x, T y) noexcept {
  const T base = magnitude(x);
  const T size = at_most(magnitude(y), two_to<T>(digits<T> + 12));  // any larger is as good as infinite
  const T usual = exp(precise_log<T>({base}) * times_sign(size, y));
  const T extreme = pick((base == 0) == (y > 0), T{0}, infinity<T>);
  const T of_base = pick(base == 0, extreme, pick(base == infinity<T>, extreme, usual));
  const T for_integer = pick(whole(size * T{0.5}) * 2 == size, of_base, times_sign(of_base, x));
  const T for_fraction = pick(x < 0, pick(base == infinity<T>, of_base, not_a_number<T>), of_base);
  // With a constant 2, the compiler keeps only the product.
  const T result = unless_nan(pick(y == 2, x * x, pick(whole(size) == size, for_integer, for_fraction)), x, y);
  return pick(y == 0, T{1}, pick(x == 1, T{1}, result));
}

template <Real T>
T cbrt(T x) noexcept {
  const auto [value, power] = decompose(magnitude(x));
  const int thirds = ((power + 3000) / 3) - 1000;
  const T reduced = value * two_to<T>(power - (3 * thirds));
  // Newton's steps towards the root's reciprocal need no division. The last step is towards the root, and exact.
  const auto newton = [=](T y) { return y + (y * (1 - (reduced * y * (y * y))) * third<T>.high); };
  const T rough =
      newton(newton(newton(from_bits<T>(either<T>(0x54A21D2AU, 0x553EF0FF289DD796U) - (bits(reduced) / 3)))));
  const T inverse = std::same_as<T, float> ? rough : newton(rough);
  const T guess = reduced * inverse * inverse;
  const Pair<T> cube = exact_product(guess, guess) * guess;
  const T result = guess + (((reduced - cube.high) - cube.low) * (inverse * inverse * third<T>.high));
  return unless_nan(pick(x + x == x, x, times_sign(result * two_to<T>(thirds), x)), x);
}

template <Real T, std::same_as<T>... More>
T hypot(T x, More... more) noexcept {
  T largest = magnitude(x);
  ((largest = at_least(magnitude(more), at_least(largest, 0))), ...);
  const int power = decompose(largest).power;
  const auto square = [=](T side) { return exact_product(scale(side, -power), scale(side, -power)); };
  const T result = scale(root((square(x) + ... + square(more))).rounded(), power);
  return pick(largest == infinity<T>, largest, unless_nan(result, x, more...));
}

}  // namespace hetero::detail::maths
HETERO_DETAIL_END_STRICT
