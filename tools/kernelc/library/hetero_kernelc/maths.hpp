// The functions of <cmath> and <cstdlib> that are made of others. All are exact.
#pragma once

namespace hetero::detail::library {

// C leaves it open which zero `fmin` and `fmax` give, so the CPU has ours too.
#define HETERO_DETAIL_MATHS(T, f)                                                                           \
  [[gnu::used]] inline T hetero_any_fmin##f(T x, T y) { return y < x || __builtin_isnan(x) ? y : x; }       \
  [[gnu::used]] inline T hetero_any_fmax##f(T x, T y) { return x < y || __builtin_isnan(x) ? y : x; }       \
  [[gnu::used]] inline T hetero_gpu_nan##f(const char* /*payload*/) { return __builtin_nan##f(""); }        \
  [[gnu::used]] inline long hetero_gpu_lround##f(T x) { return static_cast<long>(__builtin_round##f(x)); }  \
  [[gnu::used]] inline long hetero_gpu_llround##f(T x) { return static_cast<long>(__builtin_round##f(x)); } \
  [[gnu::used]] inline long hetero_gpu_lrint##f(T x) { return static_cast<long>(__builtin_rint##f(x)); }    \
  [[gnu::used]] inline long hetero_gpu_llrint##f(T x) { return static_cast<long>(__builtin_rint##f(x)); }   \
  [[gnu::used]] inline T hetero_gpu_scalbn##f(T x, int power) { return __builtin_ldexp##f(x, power); }      \
  [[gnu::used]] inline T hetero_gpu_scalbln##f(T x, long power) {                                           \
    return __builtin_ldexp##f(x, power < -9999 ? -9999 : power > 9999 ? 9999 : static_cast<int>(power));    \
  }                                                                                                         \
  [[gnu::used]] inline T hetero_gpu_frexp##f(T x, int* power) {                                             \
    *power = x != 0 && __builtin_isfinite(x) ? __builtin_ilogb##f(x) + 1 : 0;                               \
    return __builtin_ldexp##f(x, -*power);                                                                  \
  }                                                                                                         \
  [[gnu::used]] inline T hetero_gpu_modf##f(T x, T* whole) {                                                \
    *whole = __builtin_trunc##f(x);                                                                         \
    return __builtin_copysign##f(__builtin_isinf(x) ? 0 : x - *whole, x);                                   \
  }                                                                                                         \
  [[gnu::used]] inline T hetero_gpu_remquo##f(T x, T y, int* quotient) {                                    \
    const T rest = __builtin_remainder##f(x, y);                                                            \
    const T low_bits = __builtin_rint##f((__builtin_fmod##f(x, 8 * y) / y) - (rest / y));                   \
    *quotient = __builtin_isfinite(low_bits) ? static_cast<int>(low_bits) : 0;                              \
    return rest;                                                                                            \
  }

extern "C" {
HETERO_DETAIL_MATHS(float, f)
HETERO_DETAIL_MATHS(double, )
[[gnu::used]] inline int hetero_gpu_abs(int x) { return x < 0 ? -x : x; }
[[gnu::used]] inline long hetero_gpu_labs(long x) { return x < 0 ? -x : x; }
[[gnu::used]] inline long hetero_gpu_llabs(long x) { return x < 0 ? -x : x; }
}

}  // namespace hetero::detail::library
