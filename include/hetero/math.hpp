// The functions of `<cmath>`, with the same bits on every device and on the host. In a kernel that the kernel compiler
// builds, `std::exp` and its kin are these. docs/maths.md gives each function's largest error.
//
// As in `<cmath>`, an integer argument counts as a `double`, and a `float` beside a `double` becomes one. Infinities,
// zeros and NaNs are treated as Annex F of C says. No function sets `errno` or throws.
#pragma once

#include <hetero/math/detail/exact.hpp>
#include <hetero/math/detail/hyperbolic.hpp>
#include <hetero/math/detail/special.hpp>

HETERO_DETAIL_BEGIN_STRICT
namespace hetero::math {

/// e^x.
auto exp(detail::Scalar auto x) noexcept { return detail::maths::exp(detail::promote(x)); }
/// 2^x.
auto exp2(detail::Scalar auto x) noexcept {
  return detail::maths::power_of(detail::maths::ln2<decltype(detail::promote(x))>, detail::promote(x));
}
/// 10^x.
auto exp10(detail::Scalar auto x) noexcept {
  return detail::maths::power_of(detail::maths::ln10<decltype(detail::promote(x))>, detail::promote(x));
}
/// e^x - 1, which is accurate near 0.
auto expm1(detail::Scalar auto x) noexcept { return detail::maths::expm1(detail::promote(x)); }
/// The natural logarithm.
auto log(detail::Scalar auto x) noexcept { return detail::maths::log(detail::promote(x)); }
/// The logarithm to base 2.
auto log2(detail::Scalar auto x) noexcept {
  return detail::maths::log_to_base(detail::promote(x), detail::maths::log2e<decltype(detail::promote(x))>);
}
/// The logarithm to base 10.
auto log10(detail::Scalar auto x) noexcept {
  return detail::maths::log_to_base(detail::promote(x), detail::maths::log10e<decltype(detail::promote(x))>);
}
/// log(1 + x), which is accurate near 0.
auto log1p(detail::Scalar auto x) noexcept { return detail::maths::log1p(detail::promote(x)); }

/// x^y. A negative `x` needs a whole `y`.
auto pow(detail::Scalar auto x, detail::Scalar auto y) noexcept {
  return detail::maths::pow(detail::promote(x, y), detail::promote(y, x));
}
/// The square root, rounded correctly.
auto sqrt(detail::Scalar auto x) noexcept { return detail::maths::sqrt(detail::promote(x)); }
/// 1 / sqrt(x).
auto rsqrt(detail::Scalar auto x) noexcept { return detail::maths::unless_nan(1 / math::sqrt(x), math::sqrt(x)); }
/// The cube root.
auto cbrt(detail::Scalar auto x) noexcept { return detail::maths::cbrt(detail::promote(x)); }
/// sqrt(x^2 + y^2), with no overflow or underflow on the way.
auto hypot(detail::Scalar auto x, detail::Scalar auto y) noexcept {
  return detail::maths::hypot(detail::promote(x, y), detail::promote(y, x));
}
/// The same for three sides.
auto hypot(detail::Scalar auto x, detail::Scalar auto y, detail::Scalar auto z) noexcept {
  return detail::maths::hypot(detail::promote(x, y, z), detail::promote(y, x, z), detail::promote(z, x, y));
}

/// What `sincos` returns.
template <class T>
struct SinCos {
  T sin;  ///< As `sin` gives it.
  T cos;  ///< As `cos` gives it.
};

/// The sine of `x` radians, however many.
auto sin(detail::Scalar auto x) noexcept { return detail::maths::sin(detail::promote(x)); }
/// The cosine.
auto cos(detail::Scalar auto x) noexcept { return detail::maths::cos(detail::promote(x)); }
/// Both, for the price of one.
auto sincos(detail::Scalar auto x) noexcept { return detail::maths::sincos<SinCos>(detail::promote(x)); }
/// The tangent.
auto tan(detail::Scalar auto x) noexcept { return detail::maths::tan(detail::promote(x)); }
/// The inverse sine, from -pi/2 to pi/2.
auto asin(detail::Scalar auto x) noexcept { return detail::maths::asin(detail::promote(x)); }
/// The inverse cosine, from 0 to pi.
auto acos(detail::Scalar auto x) noexcept { return detail::maths::acos(detail::promote(x)); }
/// The inverse tangent, from -pi/2 to pi/2.
auto atan(detail::Scalar auto x) noexcept { return detail::maths::atan(detail::promote(x)); }
/// The angle of the point (x, y), from -pi to pi.
auto atan2(detail::Scalar auto y, detail::Scalar auto x) noexcept {
  return detail::maths::atan2(detail::promote(y, x), detail::promote(x, y));
}

/// The hyperbolic sine.
auto sinh(detail::Scalar auto x) noexcept { return detail::maths::sinh(detail::promote(x)); }
/// The hyperbolic cosine.
auto cosh(detail::Scalar auto x) noexcept { return detail::maths::cosh(detail::promote(x)); }
/// The hyperbolic tangent.
auto tanh(detail::Scalar auto x) noexcept { return detail::maths::tanh(detail::promote(x)); }
/// The inverse of `sinh`.
auto asinh(detail::Scalar auto x) noexcept { return detail::maths::asinh(detail::promote(x)); }
/// The inverse of `cosh`.
auto acosh(detail::Scalar auto x) noexcept { return detail::maths::acosh(detail::promote(x)); }
/// The inverse of `tanh`.
auto atanh(detail::Scalar auto x) noexcept { return detail::maths::atanh(detail::promote(x)); }

/// The error function.
auto erf(detail::Scalar auto x) noexcept { return detail::maths::erf(detail::promote(x)); }
/// 1 - erf(x), which is accurate for a large `x`.
auto erfc(detail::Scalar auto x) noexcept { return detail::maths::erfc(detail::promote(x)); }
/// The gamma function.
auto tgamma(detail::Scalar auto x) noexcept { return detail::maths::tgamma(detail::promote(x)); }
/// The logarithm of its magnitude. It does not set `signgam`.
auto lgamma(detail::Scalar auto x) noexcept { return detail::maths::lgamma(detail::promote(x)); }

/// x - n y, where n is x / y rounded towards zero.
auto fmod(detail::Scalar auto x, detail::Scalar auto y) noexcept {
  return detail::maths::divide(detail::promote(x, y), detail::promote(y, x), false).rest;
}
/// The same, where n is the nearest integer.
auto remainder(detail::Scalar auto x, detail::Scalar auto y) noexcept {
  return detail::maths::divide(detail::promote(x, y), detail::promote(y, x), true).rest;
}
/// As `remainder`. It also stores the sign of n, with its low three bits.
auto remquo(detail::Scalar auto x, detail::Scalar auto y, int* quotient) noexcept {
  const auto division = detail::maths::divide(detail::promote(x, y), detail::promote(y, x), true);
  *quotient = division.quotient;
  return division.rest;
}

/// x times 2^power.
auto ldexp(detail::Scalar auto x, long power) noexcept { return detail::maths::ldexp(detail::promote(x), power); }
/// The same.
auto scalbn(detail::Scalar auto x, long power) noexcept { return math::ldexp(x, power); }
/// Returns a fraction whose magnitude is in [1/2, 1), and stores the power of two that makes it `x`.
auto frexp(detail::Scalar auto x, int* power) noexcept { return detail::maths::frexp(detail::promote(x), power); }
/// Returns the fraction of `x`, and stores its whole part.
auto modf(detail::Scalar auto x, decltype(detail::promote(x))* whole) noexcept {
  return detail::maths::modf(detail::promote(x), whole);
}
/// The exponent of `x`, as an `int`.
auto ilogb(detail::Scalar auto x) noexcept { return detail::maths::ilogb(detail::promote(x)); }
/// The same as a floating-point number.
auto logb(detail::Scalar auto x) noexcept { return detail::maths::logb(detail::promote(x)); }
/// The number beside `x`, towards `y`.
auto nextafter(detail::Scalar auto x, detail::Scalar auto y) noexcept {
  return detail::maths::nextafter(detail::promote(x, y), detail::promote(y, x));
}
/// The lesser. It ignores a NaN, and of two zeros gives `x`.
auto fmin(detail::Scalar auto x, detail::Scalar auto y) noexcept {
  return detail::maths::extreme(detail::promote(x, y), detail::promote(y, x), true);
}
/// The greater, in the same way.
auto fmax(detail::Scalar auto x, detail::Scalar auto y) noexcept {
  return detail::maths::extreme(detail::promote(x, y), detail::promote(y, x), false);
}
/// x - y, or 0 if that is negative.
auto fdim(detail::Scalar auto x, detail::Scalar auto y) noexcept {
  return detail::maths::fdim(detail::promote(x, y), detail::promote(y, x));
}

// These are exact already, on every device.
using std::abs, std::copysign, std::fabs, std::fma, std::isfinite, std::isinf, std::isnan, std::signbit;
using std::ceil, std::floor, std::llrint, std::llround, std::lrint, std::lround, std::nearbyint, std::rint, std::round,
    std::trunc;

}  // namespace hetero::math
HETERO_DETAIL_END_STRICT
