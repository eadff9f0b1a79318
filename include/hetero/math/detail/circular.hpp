// The circular functions and their inverses.
#pragma once

#include <algorithm>
#include <hetero/math/detail/constants.hpp>

HETERO_DETAIL_BEGIN_STRICT
namespace hetero::detail::maths {

/// `quarters` times pi/2, and a `rest` of up to pi/4 either way. Only the two low bits of `quarters` count.
template <Real T>
struct Angle {
  Pair<T> rest;
  Bits<T> quarters;
};

/// Payne and Hanek's method: of 1 / (2 pi), only three words bear on the fraction of a turn.
template <Real T>
Angle<T> reduce_large_angle(T x) noexcept {
  using Word = Bits<T>;
  using Wide = decltype(either<T>(std::uint64_t{}, __uint128_t{}));
  constexpr unsigned width = 8 * sizeof(T);
  constexpr unsigned half = width / 2;
  const auto start = static_cast<unsigned>(bits(x) / unit_bit<T>) + unsigned{64} - (bias<T> + digits<T> - 1);
  const auto window = [=](unsigned word) {
    const unsigned at = start + (word * width);
    return (turns_per_radian[at / 64] << (at % 64)) | (turns_per_radian[(at / 64) + 1] >> 1U >> (63 - (at % 64)));
  };
  const std::uint64_t first = window(0);
  const Wide integer = (bits(x) % unit_bit<T>)+unit_bit<T>;
  const Wide leading = std::same_as<T, float> ? first : (Wide{first} << width) | window(1);
  const Wide turns = (integer * leading) + ((integer * (window(2) >> (64 - width))) >> width);
  // What is left of a quarter is signed, and converts exactly, half a word at a time.
  const auto part = [rest = turns << 2U](unsigned index) {
    const auto number = static_cast<std::int64_t>((rest >> ((4 - index) * half)) % (Wide{1} << half));
    const std::int64_t sign = index == 1 ? (number >> (half - 1)) << half : 0;
    return Pair<T>{static_cast<T>(number - sign) * two_to<T>(-static_cast<int>(index * half))};
  };
  const Pair<T> rest = (part(1) + part(2) + part(3) + part(4)) * pi<T>.scaled(T{0.5});
  // The last two bits leave room for the quarters.
  return {{rest.high, from_bits<T>(bits(rest.low) / 4 * 4)}, static_cast<Word>(((turns >> ((2 * width) - 3)) + 1) / 2)};
}

/// Up to this, each product with one of the short parts of pi/2 is exact.
template <Real T>
inline constexpr T small_angle = either<T>(6400.F, 1.6e6);

#if defined(__x86_64__) && !defined(__clang__)
/// Word `N` of an `Angle`. GCC does not vectorise a loop with a rare branch, but it does one that calls this: it makes
/// a variant for vectors, which takes the lanes in turn.
template <int N, Real T>
[[gnu::simd("notinbranch"), gnu::const, gnu::noinline]] T word_of_large_angle(T x) noexcept {
  if (!(x > small_angle<T>)) {
    return 0;
  }
  const auto [rest, quarters] = reduce_large_angle(x);
  return N == 0 ? rest.high : from_bits<T>(bits(rest.low) | (quarters % 4));
}
#endif

/// `x` is not negative.
template <Real T>
Angle<T> reduce_angle(T x) noexcept {
  const T shifted = (x * (2 / pi<T>.high)) + rounder<T>;
  const T n = shifted - rounder<T>;
  const Pair<T> rest = ordered_sum(x - (n * half_pi<T>.first) - (n * half_pi<T>.second), n * -half_pi<T>.third);
  const Angle<T> slight{{rest.high, rest.low - (n * half_pi<T>.fourth)}, bits(shifted)};
  const bool large = x > small_angle<T>;
#if defined(__x86_64__) && !defined(__clang__)
  const T second = word_of_large_angle<1>(x);
  return {pick(large, Pair<T>{word_of_large_angle<0>(x), from_bits<T>(bits(second) / 4 * 4)}, slight.rest),
          bits(pick(large, second, shifted))};
#else
  return __builtin_expect(large, false) ? reduce_large_angle(x) : slight;
#endif
}

/// The low part is no correction, but up to a ninth of the high one.
template <Real T>
Pair<T> sine_series(Pair<T> r) noexcept {
  const T z = r.high * r.high;
  return {r.high, (r.high * z * sin_tail(z)) + (r.low * (1 - (z * T{0.5})))};
}

/// The same. `z_low` is what rounding took from the square of `r.high`.
template <Real T>
Pair<T> cosine_series(Pair<T> r, T z_low = -T{0}) noexcept {
  const T z = r.high * r.high;
  const Pair<T> head = ordered_sum(1, z * T{-0.5});
  return {head.high, head.low + ((z * z * cos_tail(z)) - ((r.high * r.low) + (z_low * T{0.5})))};
}

/// The sine of `angle` and so many more quarters.
template <Real T>
T sine(Angle<T> angle, unsigned more) noexcept {
  const Bits<T> quarters = angle.quarters + more;
  const T value = pick(quarters % 2 == 0, sine_series(angle.rest).rounded(), cosine_series(angle.rest).rounded());
  return times_sign(value, from_bits<T>(quarters << ((8 * sizeof(T)) - 2)));
}

template <Real T>
T if_finite(T result, T x) noexcept {
  return pick(magnitude(x) < infinity<T>, result, not_a_number<T>);
}

template <template <class> class Both, Real T>
Both<T> sincos(T x) noexcept {
  const Angle<T> angle = reduce_angle(magnitude(x));
  return {if_finite(times_sign(sine(angle, 0), x), x), if_finite(sine(angle, 1), x)};
}

template <Real T>
T sin(T x) noexcept {
  return if_finite(times_sign(sine(reduce_angle(magnitude(x)), 0), x), x);
}

template <Real T>
T cos(T x) noexcept {
  return if_finite(sine(reduce_angle(magnitude(x)), 1), x);
}

template <Real T>
T tan(T x) noexcept {
  const auto [rest, quarters] = reduce_angle(magnitude(x));
  const Pair<T> r = ordered_sum(rest.high, rest.low);
  const auto normal = [](Pair<T> series) { return ordered_sum(series.high, series.low); };
  const Pair<T> up = normal(sine_series(r));
  const Pair<T> along = normal(cosine_series(r, exact_product(r.high, r.high).low));
  const bool even = quarters % 2 == 0;
  return if_finite(odd((pick(even, up, -along) / pick(even, along, up)).rounded(), x), x);
}

/// The angle of a point that is `up` and `along`, or as far `back`. Neither is negative, and the larger is not tiny.
template <Real T>
T angle_of(Pair<T> up, Pair<T> along, bool back) noexcept {
  const bool steep = up.high > along.high;
  const Pair<T> slight = pick(steep, along, up);
  const Pair<T> large = pick(steep, up, along);
  // Near the diagonal, the point is first turned by an eighth.
  const T turned = pick(slight.high > static_cast<T>(0.41421356) * large.high, T{1}, 0);
  const Pair<T> rough = (slight + large.scaled(-turned)) / (large + slight.scaled(turned));
  const auto [t, low] = ordered_sum(rough.high, rough.low);
  const Pair<T> rest{t, (t * t * t * atan_tail(t * t)) + (low * (1 - (t * t)))};
  const T ahead = pick(steep, 1 - (turned * T{0.5}), turned * T{0.5});
  const T quarters = pick(back, 2 - ahead, ahead);
  const Pair<T> start{quarters * half_pi<T>.first, quarters * (half_pi<T>.second + half_pi<T>.third)};
  return (start + pick(steep != back, -rest, rest)).high;
}

template <Real T>
T asin(T x) noexcept {
  const T angle = angle_of<T>({magnitude(x)}, root(Pair<T>{1} + -exact_product(x, x)), false);
  return pick(magnitude(x) <= 1, odd(angle, x), not_a_number<T>);
}

template <Real T>
T acos(T x) noexcept {
  const T angle = angle_of<T>(root(Pair<T>{1} + -exact_product(x, x)), {magnitude(x)}, x < 0);
  return pick(magnitude(x) <= 1, angle, not_a_number<T>);
}

template <Real T>
T atan(T x) noexcept {
  return odd(angle_of<T>({at_most(magnitude(x), T{0x1p64})}, {1}, false), x);
}

template <Real T>
T atan2(T y, T x) noexcept {
  // Only the ratio counts, and beyond the limit the angle is an axis's or else the ratio itself.
  constexpr int limit = digits<T> + 8;
  constexpr int huge = 8 * bias<T>;
  const auto beyond = [](T side) { return huge * (int{magnitude(side) == infinity<T>} - int{side == 0}); };
  const Scaled<T> up = decompose(magnitude(y));
  const Scaled<T> along = decompose(magnitude(x));
  const int apart = up.power + beyond(y) - along.power - beyond(x) - (huge * int{y == 0});
  const int kept = std::clamp(apart, -limit, +limit);
  const T angle = angle_of<T>({up.value * two_to<T>(kept)}, {along.value}, is_negative(x));
  const int rest = std::clamp(apart + limit, limit - (2 * bias<T>), 0);
  return unless_nan(times_sign(pick(is_negative(x), angle, scale(angle, rest)), y), x, y);
}

}  // namespace hetero::detail::maths
HETERO_DETAIL_END_STRICT
