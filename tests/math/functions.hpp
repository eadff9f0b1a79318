// The functions of <hetero/math.hpp>, the errors that the manual allows them, and arguments that try them hard.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <hetero/math.hpp>
#include <numbers>
#include <random>
#include <vector>

// X(name, the most ulp). 0 is for an exact result.
// clang-format off
#define UNARY_FUNCTIONS(X)                                                                                      \
  X(exp, 1) X(exp2, 1) X(exp10, 1) X(expm1, 1) X(log, 1) X(log2, 1) X(log10, 1) X(log1p, 1) X(sqrt, 0.5) X(cbrt, 1) \
  X(sin, 1) X(cos, 1) X(tan, 1) X(asin, 1) X(acos, 1) X(atan, 1) X(sinh, 1) X(cosh, 1) X(tanh, 1) X(asinh, 1)   \
  X(acosh, 1) X(atanh, 1) X(erf, 1) X(erfc, 4) X(tgamma, 3) X(lgamma, 3)
#define BINARY_FUNCTIONS(X) X(pow, 1) X(hypot, 1) X(atan2, 1) X(fmod, 0) X(remainder, 0)
// clang-format on

namespace test::math {

template <class T>
struct Arguments {
  T x;
  T y;
};

template <class T>
using Bits = hetero::detail::maths::Bits<T>;

/// Near its zeros below -2, lgamma's error is measured in the last place of 1.
inline double least_scale(std::string_view name, double x) { return name == "lgamma" && x < -2 ? 1 : 0; }

/// Of `found`, which is `difference` from `exact`, in units of the last place.
template <class T>
double ulp_error(T found, T exact_rounded, long double exact, long double difference, double scale) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(exact_rounded)) {
    return std::bit_cast<Bits<T>>(found) == std::bit_cast<Bits<T>>(Limits::quiet_NaN()) ? 0 : 1e9;
  }
  if (std::isnan(found) || (std::signbit(found) != std::signbit(exact_rounded) && scale == 0)) {
    return 1e9;
  }
  if (std::isinf(found) || std::isinf(exact_rounded) || exact == 0) {
    return found == exact_rounded ? 0 : 1e9;
  }
  const int power = std::ilogb(std::max<long double>({std::abs(exact), Limits::min(), scale}));
  return static_cast<double>(std::ldexp(std::abs(difference), Limits::digits - 1 - power));
}

template <class T>
std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{0,
                        Limits::denorm_min(),
                        Limits::min(),
                        Limits::max(),
                        Limits::infinity(),
                        Limits::quiet_NaN(),
                        T{0.5},
                        1,
                        1 + Limits::epsilon(),
                        1 - (Limits::epsilon() / 2),
                        2,
                        T{2.5},
                        3,
                        1 / Limits::epsilon(),
                        (1 / Limits::epsilon()) + 1,
                        std::numbers::pi_v<T>,
                        T{1e10}};
  for (const T value : std::vector{values}) {
    values.push_back(-value);
  }
  return values;
}

/// Every pair of special values, and then `count` more: of any bits, of modest size, and beside the hard places.
template <class T>
std::vector<Arguments<T>> sample(std::size_t count) {
  using Limits = std::numeric_limits<T>;
  std::vector<Arguments<T>> all;
  for (const T x : special_values<T>()) {
    for (const T y : special_values<T>()) {
      all.push_back({x, y});
    }
  }
  // The numbers of each type that are nearest to a multiple of pi/2, of all and of the small ones; and where
  // lgamma overflows.
  for (const double x : {0x1.6ac5b262ca1ffp+849, 0x1.f37c8ap+95, 0x1.6c6cbc45dc8dep+5, 0x1.f9cbe2p+7, 0x1.895f1ap+121,
                         0x1.895f1cp+121}) {
    all.push_back({static_cast<T>(std::min<double>(x, Limits::max())), 1});
  }
  std::mt19937_64 random{count};
  const auto within = [&](double low, double high) { return std::uniform_real_distribution{low, high}(random); };
  const auto any = [&] {
    const double range = Limits::max_exponent * std::numbers::ln2;
    const std::array choices{within(-1, 1),
                             within(-10, 10),
                             within(-1.1, 1.1) * range,
                             std::exp2(within(-30, 30)),
                             1 + (within(-1, 1) * std::exp2(within(-Limits::digits, 0))),
                             std::round(std::exp2(within(0, 24))) * std::numbers::pi / 2,
                             std::round(within(-200, 200)) / 2};
    const std::size_t choice = random() % (choices.size() + 1);
    return choice < choices.size() ? static_cast<T>(choices[choice]) : std::bit_cast<T>(static_cast<Bits<T>>(random()));
  };
  for (std::size_t index = 0; index < count; ++index) {
    const T x = any();
    // A power that nearly overflows or underflows shows the least error in the logarithm.
    const auto far =
        static_cast<T>(std::clamp(within(-1, 1) * Limits::max_exponent / std::log2(std::abs(double{x})), -1e30, 1e30));
    all.push_back({x, index % 3 == 0 ? far : any()});
  }
  return all;
}

}  // namespace test::math
