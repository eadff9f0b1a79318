// Kernels that call all of <cmath>, and what the host expects of them.
#pragma once

#include <complex>
#include <hetero/kernel.hpp>

#include "math/functions.hpp"

namespace test::math {

// clang-format off
#define OF_X(name, bound) FROM::name(x),
#define OF_BOTH(name, bound) FROM::name(x, y),
/// It is stated twice, for `FROM` as `std` and as `hetero::math`.
#define ALL_RESULTS                                                                                                  \
  int power = 0;                                                                                                     \
  int quotient = 0;                                                                                                  \
  T whole = 0;                                                                                                       \
  const auto any_nan = [](T value) { return std::isnan(value) ? T{7} : value; };                                     \
  const int places = static_cast<int>(std::bit_cast<Bits<T>>(y) % 2400) - 1200;                                      \
  return std::array{UNARY_FUNCTIONS(OF_X) BINARY_FUNCTIONS(OF_BOTH) FROM::ldexp(x, places), FROM::frexp(x, &power),  \
      static_cast<T>(power), FROM::remquo(x, y, &quotient), static_cast<T>(quotient), FROM::modf(x, &whole), whole,  \
      FROM::logb(x), static_cast<T>(FROM::ilogb(x)), FROM::nextafter(x, y), FROM::fdim(x, y), FROM::fmin(x, y),      \
      FROM::fmax(x, y), any_nan(FROM::floor(x)), any_nan(FROM::ceil(x)), any_nan(FROM::trunc(x)),                    \
      any_nan(FROM::round(x)), any_nan(FROM::rint(x)), any_nan(FROM::fma(x, y, x)), any_nan(FROM::copysign(x, y)),   \
      static_cast<T>(std::abs(x) < T{0x1p60} ? FROM::lround(x) - (2 * FROM::llrint(x)) : 0)};
// clang-format on

/// `std`, but for a function that it lacks, and one whose NaN is the device's own.
namespace standard {
using namespace std;
inline float exp10(float x) { return ::exp10f(x); }
inline double exp10(double x) { return ::exp10(x); }
using hetero::math::sqrt;
}  // namespace standard

#define FROM standard
template <class T>
auto of_std(T x, T y) {
  ALL_RESULTS  // NOLINT(concurrency-mt-unsafe): in a kernel, lgamma sets no `signgam`
}
#undef FROM

#define FROM hetero::math
template <class T>
auto of_hetero(T x, T y) {
  ALL_RESULTS
}

template <class T>
using Results = decltype(of_hetero(T{}, T{}));

HETERO_KERNEL_TEMPLATE(all_of_std, T, (float, double), hetero::Index i, const Arguments<T>* in, Results<T>* out) {
  out[i] = of_std(in[i].x, in[i].y);
}

inline constexpr std::size_t complex_functions = 9;

HETERO_KERNEL(of_complex, hetero::Index i, const Arguments<float>* in, std::complex<float>* out) {
  const std::complex z{in[i].x, in[i].y};
  const std::array all{exp(z),     log(z), sqrt(z), sin(z), cosh(z), tanh(z), pow(z, z), std::complex{abs(z), arg(z)},
                       z / conj(z)};
  std::ranges::copy(all, out + (i * complex_functions));
}

}  // namespace test::math
