// The functions of <cmath> and <cstdlib> that are no instruction.
#pragma once

#include <hetero/math.hpp>

namespace hetero::detail::library {

// clang-format off
#define HETERO_DETAIL_OF_ONE(T, f, name) [[gnu::used]] inline T hetero_any_##name##f(T x) { return math::name(x); }
#define HETERO_DETAIL_OF_TWO(T, f, name, Second) \
  [[gnu::used]] inline T hetero_any_##name##f(T x, Second y) { return math::name(x, y); }
#define HETERO_DETAIL_OF_FOUR(T, f, a, b, c, d) \
  HETERO_DETAIL_OF_ONE(T, f, a) HETERO_DETAIL_OF_ONE(T, f, b) HETERO_DETAIL_OF_ONE(T, f, c) HETERO_DETAIL_OF_ONE(T, f, d)
#define HETERO_DETAIL_TO_INTEGER(T, f, name)                                                        \
  [[gnu::used]] inline long hetero_any_l##name##f(T x) { return to_long(__builtin_##name##f(x)); }  \
  [[gnu::used]] inline long hetero_any_ll##name##f(T x) { return to_long(__builtin_##name##f(x)); }
#define HETERO_DETAIL_MATHS(T, f)                                                                                  \
  HETERO_DETAIL_OF_FOUR(T, f, exp, exp2, exp10, expm1) HETERO_DETAIL_OF_FOUR(T, f, log, log2, log10, log1p)        \
  HETERO_DETAIL_OF_FOUR(T, f, sin, cos, tan, cbrt) HETERO_DETAIL_OF_FOUR(T, f, asin, acos, atan, logb)             \
  HETERO_DETAIL_OF_FOUR(T, f, sinh, cosh, tanh, erf) HETERO_DETAIL_OF_FOUR(T, f, asinh, acosh, atanh, erfc)        \
  HETERO_DETAIL_OF_ONE(T, f, tgamma) HETERO_DETAIL_OF_ONE(T, f, lgamma) HETERO_DETAIL_OF_TWO(T, f, pow, T)         \
  HETERO_DETAIL_OF_TWO(T, f, hypot, T) HETERO_DETAIL_OF_TWO(T, f, atan2, T) HETERO_DETAIL_OF_TWO(T, f, fdim, T)    \
  HETERO_DETAIL_OF_TWO(T, f, fmin, T) HETERO_DETAIL_OF_TWO(T, f, fmax, T) HETERO_DETAIL_OF_TWO(T, f, nextafter, T) \
  HETERO_DETAIL_OF_TWO(T, f, fmod, T) HETERO_DETAIL_OF_TWO(T, f, remainder, T)                                     \
  HETERO_DETAIL_OF_TWO(T, f, ldexp, int) HETERO_DETAIL_OF_TWO(T, f, scalbn, int)                                   \
  HETERO_DETAIL_OF_TWO(T, f, frexp, int*) HETERO_DETAIL_OF_TWO(T, f, modf, T*)                                     \
  HETERO_DETAIL_TO_INTEGER(T, f, round) HETERO_DETAIL_TO_INTEGER(T, f, rint)                                       \
  [[gnu::used]] inline T hetero_any_scalbln##f(T x, long power) { return math::ldexp(x, power); }                  \
  [[gnu::used]] inline int hetero_any_ilogb##f(T x) { return math::ilogb(x); }                                     \
  [[gnu::used]] inline T hetero_any_remquo##f(T x, T y, int* quotient) { return math::remquo(x, y, quotient); }    \
  [[gnu::used]] inline void hetero_any_sincos##f(T x, T* sin, T* cos) { *sin = math::sin(x); *cos = math::cos(x); } \
  [[gnu::used]] inline T hetero_any_nan##f(const char* /*payload*/) { return maths::not_a_number<T>; }
// clang-format on

/// Devices differ in what they make of a number that does not fit.
template <Real T>
long to_long(T whole) {
  return maths::magnitude(whole) < T{0x1p63} ? static_cast<long>(whole) : LONG_MIN;
}

extern "C" {
HETERO_DETAIL_MATHS(float, f)
HETERO_DETAIL_MATHS(double, )
[[gnu::used]] inline int hetero_any_abs(int x) { return x < 0 ? -x : x; }
[[gnu::used]] inline long hetero_any_labs(long x) { return x < 0 ? -x : x; }
[[gnu::used]] inline long hetero_any_llabs(long x) { return x < 0 ? -x : x; }
}

}  // namespace hetero::detail::library
