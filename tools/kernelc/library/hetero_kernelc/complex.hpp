// The C functions behind <complex>. Not all of them recover infinities as C's Annex G asks; see docs/maths.md.
#pragma once

#include <hetero/math.hpp>

namespace hetero::detail::library {

using maths::magnitude, std::copysign;

template <Real T>
struct ComplexNumber {
  static constexpr T infinity = maths::infinity<T>;

  bool infinite() const { return magnitude(x) == infinity || magnitude(y) == infinity; }
  bool undefined() const { return __builtin_isnan(x) && __builtin_isnan(y); }

  /// A finite number that points the way that this one does.
  ComplexNumber direction() const {
    const auto part = [this](T value) {
      return copysign(infinite()               ? T{magnitude(value) == infinity ? T{1} : T{0}}
                      : __builtin_isnan(value) ? T{0}
                                               : value,
                      value);
    };
    return {part(x), part(y)};
  }

  ComplexNumber times(ComplexNumber z) const { return {(x * z.x) - (y * z.y), (x * z.y) + (y * z.x)}; }
  ComplexNumber scaled(T factor) const { return {x * factor, y * factor}; }

  /// Smith's method, which does not square the divisor.
  ComplexNumber over(ComplexNumber z) const {
    const bool wide = magnitude(z.x) >= magnitude(z.y);
    const T ratio = wide ? z.y / z.x : z.x / z.y;
    const T scale = wide ? z.x + (z.y * ratio) : (z.x * ratio) + z.y;
    return wide ? ComplexNumber{(x + (y * ratio)) / scale, (y - (x * ratio)) / scale}
                : ComplexNumber{((x * ratio) + y) / scale, ((y * ratio) - x) / scale};
  }

  ComplexNumber multiply(ComplexNumber z) const {
    const ComplexNumber plain = times(z);
    return plain.undefined() && (infinite() || z.infinite()) ? direction().times(z.direction()).scaled(infinity)
                                                             : plain;
  }

  ComplexNumber divide(ComplexNumber z) const {
    // The sums in that method would overflow for the largest numbers.
    const T top = magnitude(x) + magnitude(y) < infinity ? 1 : T{0.5};
    const T bottom = magnitude(z.x) + magnitude(z.y) < infinity ? 1 : T{0.5};
    const ComplexNumber plain = scaled(top)
                                    .over(z.scaled(bottom))
                                    .scaled(bottom == top  ? 1
                                            : bottom < top ? bottom
                                                           : 2);
    if (!plain.undefined() || undefined()) {
      return plain;
    }
    if (z.x == 0 && z.y == 0) {
      return scaled(copysign(infinity, z.x));
    }
    return infinite() == z.infinite() ? plain : direction().over(z.direction()).scaled(infinite() ? infinity : T{0});
  }

  /// `along` times the cosine of y, and `up` times its sine. A real number stays real, however large.
  ComplexNumber turned(T along, T up) const {
    const auto [sin, cos] = math::sincos(y);
    return {along == 0 ? along * copysign(T{1}, cos) : along * cos, y == 0 ? y * copysign(T{1}, up) : up * sin};
  }

  /// Its parts may be finite where its magnitude is not.
  ComplexNumber exp() const {
    const bool large = x > maths::either<T>(88.F, 709.);
    const T size = math::exp(large ? x / 2 : x);
    return turned(size, size).scaled(large && size < infinity ? size : 1);
  }

  /// Of a magnitude that would overflow, or lose digits as a subnormal number.
  T far_log() const {
    const T power = magnitude(x) + magnitude(y) > 1 ? -60 : 60;
    const T factor = maths::two_to<T>(static_cast<int>(power));
    return math::log(math::hypot(x * factor, y * factor)) - (power * maths::ln2<T>.high);
  }

  /// Near the unit circle, rounding the magnitude would lose the real part.
  ComplexNumber log() const {
    const T size = math::hypot(x, y);
    const T excess = (maths::exact_product(x, x) + maths::Pair<T>{-1} + maths::exact_product(y, y)).high;
    return {size > T{0.75} && size < 2              ? math::log1p(excess) / 2
            : size < infinity && size > T{0x1p-100} ? math::log(size)
                                                    : far_log(),
            math::atan2(y, x)};
  }

  ComplexNumber pow(ComplexNumber z) const {
    return x == 0 && y == 0 ? ComplexNumber{z.x == 0 && z.y == 0 ? T{1} : T{0}, 0} : log().times(z).exp();
  }
  ComplexNumber proj() const { return infinite() ? ComplexNumber{infinity, copysign(T{0}, y)} : *this; }

  ComplexNumber sqrt() const {
    const T side = magnitude(y) == infinity ? T{0} : x;
    const T shrink = magnitude(x) + magnitude(y) > 1 ? T{0.5} : T{0x1p30};  // from both overflow and underflow
    const T square = shrink * shrink;
    const T large = std::sqrt((magnitude(side * square) + math::hypot(side * square, y * square)) / 2) / shrink;
    const T slight = large == 0 || magnitude(y) == infinity ? large : magnitude(y) / (2 * large);
    return x >= 0 ? ComplexNumber{large, copysign(slight, y)} : ComplexNumber{slight, copysign(large, y)};
  }

  ComplexNumber sinh() const { return turned(math::sinh(x), math::cosh(x)); }
  ComplexNumber cosh() const { return turned(math::cosh(x), math::sinh(x)); }
  // Further out both overflow, and their ratio is 1 to the last bit.
  ComplexNumber tanh() const { return magnitude(x) > 40 ? ComplexNumber{copysign(T{1}, x), 0} : sinh().over(cosh()); }

  ComplexNumber left() const { return {-y, x}; }
  ComplexNumber right() const { return {y, -x}; }
  ComplexNumber sin() const { return left().sinh().right(); }
  ComplexNumber cos() const { return left().cosh(); }
  ComplexNumber tan() const { return left().tanh().right(); }

  T x;
  T y;
};

#define HETERO_DETAIL_OF(T, z) \
  ComplexNumber<T> { __real__ z, __imag__ z }
#define HETERO_DETAIL_RETURN(...)  \
  const auto result = __VA_ARGS__; \
  return __builtin_complex(result.x, result.y)
#define HETERO_DETAIL_UNARY(T, f, name)                                 \
  [[gnu::used]] inline _Complex T hetero_any_c##name##f(_Complex T z) { \
    HETERO_DETAIL_RETURN(HETERO_DETAIL_OF(T, z).name());                \
  }
#define HETERO_DETAIL_COMPLEX(T, f, letter)                                                               \
  [[gnu::used]] inline _Complex T hetero_any___mul##letter##c3(T a, T b, T c, T d) {                      \
    HETERO_DETAIL_RETURN(ComplexNumber<T>{a, b}.multiply({c, d}));                                        \
  }                                                                                                       \
  [[gnu::used]] inline _Complex T hetero_any___div##letter##c3(T a, T b, T c, T d) {                      \
    HETERO_DETAIL_RETURN(ComplexNumber<T>{a, b}.divide({c, d}));                                          \
  }                                                                                                       \
  [[gnu::used]] inline _Complex T hetero_any_cpow##f(_Complex T z, _Complex T w) {                        \
    HETERO_DETAIL_RETURN(HETERO_DETAIL_OF(T, z).pow(HETERO_DETAIL_OF(T, w)));                             \
  }                                                                                                       \
  [[gnu::used]] inline T hetero_any_cabs##f(_Complex T z) { return math::hypot(__real__ z, __imag__ z); } \
  [[gnu::used]] inline T hetero_any_carg##f(_Complex T z) { return math::atan2(__imag__ z, __real__ z); } \
  HETERO_DETAIL_UNARY(T, f, exp);                                                                         \
  HETERO_DETAIL_UNARY(T, f, log);                                                                         \
  HETERO_DETAIL_UNARY(T, f, sqrt);                                                                        \
  HETERO_DETAIL_UNARY(T, f, proj);                                                                        \
  HETERO_DETAIL_UNARY(T, f, sin);                                                                         \
  HETERO_DETAIL_UNARY(T, f, cos);                                                                         \
  HETERO_DETAIL_UNARY(T, f, tan);                                                                         \
  HETERO_DETAIL_UNARY(T, f, sinh);                                                                        \
  HETERO_DETAIL_UNARY(T, f, cosh);                                                                        \
  HETERO_DETAIL_UNARY(T, f, tanh);

extern "C" {
HETERO_DETAIL_COMPLEX(float, f, s)
HETERO_DETAIL_COMPLEX(double, , d)
}

}  // namespace hetero::detail::library
