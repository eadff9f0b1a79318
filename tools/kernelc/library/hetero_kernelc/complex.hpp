// The C functions behind <complex>. Only multiplication and division recover infinities as C's Annex G asks.
#pragma once

namespace hetero::detail::library {

#define HETERO_DETAIL_REAL(T, f)                                             \
  inline T magnitude(T x) { return __builtin_fabs##f(x); }                   \
  inline T with_sign(T x, T sign) { return __builtin_copysign##f(x, sign); } \
  inline T norm(T x, T y) { return __builtin_hypot##f(x, y); }               \
  inline T angle(T x, T y) { return __builtin_atan2##f(y, x); }              \
  inline T root(T x) { return __builtin_sqrt##f(x); }                        \
  inline T power_of_e(T x) { return __builtin_exp##f(x); }                   \
  inline T logarithm(T x) { return __builtin_log##f(x); }                    \
  inline T sine(T x) { return __builtin_sin##f(x); }                         \
  inline T cosine(T x) { return __builtin_cos##f(x); }                       \
  inline T hyperbolic_sine(T x) { return __builtin_sinh##f(x); }             \
  inline T hyperbolic_cosine(T x) { return __builtin_cosh##f(x); }
HETERO_DETAIL_REAL(float, f)
HETERO_DETAIL_REAL(double, )

template <class T>
struct Complex {
  static constexpr T infinity = static_cast<T>(__builtin_inff());

  bool infinite() const { return magnitude(x) == infinity || magnitude(y) == infinity; }
  bool undefined() const { return __builtin_isnan(x) && __builtin_isnan(y); }

  /// A finite number that points the way that this one does.
  Complex direction() const {
    const auto part = [this](T value) {
      return with_sign(infinite()               ? T{magnitude(value) == infinity ? T{1} : T{0}}
                       : __builtin_isnan(value) ? T{0}
                                                : value,
                       value);
    };
    return {part(x), part(y)};
  }

  Complex times(Complex z) const { return {(x * z.x) - (y * z.y), (x * z.y) + (y * z.x)}; }
  Complex scaled(T factor) const { return {x * factor, y * factor}; }

  /// Smith's method, which does not square the divisor.
  Complex over(Complex z) const {
    const bool wide = magnitude(z.x) >= magnitude(z.y);
    const T ratio = wide ? z.y / z.x : z.x / z.y;
    const T scale = wide ? z.x + (z.y * ratio) : (z.x * ratio) + z.y;
    return wide ? Complex{(x + (y * ratio)) / scale, (y - (x * ratio)) / scale}
                : Complex{((x * ratio) + y) / scale, ((y * ratio) - x) / scale};
  }

  Complex multiply(Complex z) const {
    const Complex plain = times(z);
    return plain.undefined() && (infinite() || z.infinite()) ? direction().times(z.direction()).scaled(infinity)
                                                             : plain;
  }

  Complex divide(Complex z) const {
    const Complex plain = over(z);
    if (!plain.undefined() || undefined()) {
      return plain;
    }
    if (z.x == 0 && z.y == 0) {
      return scaled(with_sign(infinity, z.x));
    }
    return infinite() == z.infinite() ? plain : direction().over(z.direction()).scaled(infinite() ? infinity : T{0});
  }

  Complex exp() const { return Complex{cosine(y), sine(y)}.scaled(power_of_e(x)); }
  Complex log() const { return {logarithm(norm(x, y)), angle(x, y)}; }
  Complex pow(Complex z) const {
    return x == 0 && y == 0 ? Complex{z.x == 0 && z.y == 0 ? T{1} : T{0}, 0} : log().times(z).exp();
  }
  Complex proj() const { return infinite() ? Complex{infinity, with_sign(T{0}, y)} : *this; }

  Complex sqrt() const {
    const T large = root((magnitude(x) / 2) + (norm(x, y) / 2));
    const T small = large == 0 ? T{0} : magnitude(y) / (2 * large);
    return x >= 0 ? Complex{large, with_sign(small, y)} : Complex{small, with_sign(large, y)};
  }

  Complex sinh() const { return {hyperbolic_sine(x) * cosine(y), hyperbolic_cosine(x) * sine(y)}; }
  Complex cosh() const { return {hyperbolic_cosine(x) * cosine(y), hyperbolic_sine(x) * sine(y)}; }
  // Further out both overflow, and their ratio is 1 to the last bit.
  Complex tanh() const { return magnitude(x) > 40 ? Complex{with_sign(T{1}, x), 0} : sinh().over(cosh()); }

  Complex left() const { return {-y, x}; }
  Complex right() const { return {y, -x}; }
  Complex sin() const { return left().sinh().right(); }
  Complex cos() const { return left().cosh(); }
  Complex tan() const { return left().tanh().right(); }

  T x;
  T y;
};

#define HETERO_DETAIL_OF(T, z) \
  Complex<T> { __real__ z, __imag__ z }
#define HETERO_DETAIL_RETURN(...)  \
  const auto result = __VA_ARGS__; \
  return __builtin_complex(result.x, result.y)
#define HETERO_DETAIL_UNARY(T, f, name)                                 \
  [[gnu::used]] inline _Complex T hetero_gpu_c##name##f(_Complex T z) { \
    HETERO_DETAIL_RETURN(HETERO_DETAIL_OF(T, z).name());                \
  }
#define HETERO_DETAIL_COMPLEX(T, f, letter)                                                         \
  [[gnu::used]] inline _Complex T hetero_any___mul##letter##c3(T a, T b, T c, T d) {                \
    HETERO_DETAIL_RETURN(Complex<T>{a, b}.multiply({c, d}));                                        \
  }                                                                                                 \
  [[gnu::used]] inline _Complex T hetero_any___div##letter##c3(T a, T b, T c, T d) {                \
    HETERO_DETAIL_RETURN(Complex<T>{a, b}.divide({c, d}));                                          \
  }                                                                                                 \
  [[gnu::used]] inline _Complex T hetero_gpu_cpow##f(_Complex T z, _Complex T w) {                  \
    HETERO_DETAIL_RETURN(HETERO_DETAIL_OF(T, z).pow(HETERO_DETAIL_OF(T, w)));                       \
  }                                                                                                 \
  [[gnu::used]] inline T hetero_gpu_cabs##f(_Complex T z) { return norm(__real__ z, __imag__ z); }  \
  [[gnu::used]] inline T hetero_gpu_carg##f(_Complex T z) { return angle(__real__ z, __imag__ z); } \
  HETERO_DETAIL_UNARY(T, f, exp);                                                                   \
  HETERO_DETAIL_UNARY(T, f, log);                                                                   \
  HETERO_DETAIL_UNARY(T, f, sqrt);                                                                  \
  HETERO_DETAIL_UNARY(T, f, proj);                                                                  \
  HETERO_DETAIL_UNARY(T, f, sin);                                                                   \
  HETERO_DETAIL_UNARY(T, f, cos);                                                                   \
  HETERO_DETAIL_UNARY(T, f, tan);                                                                   \
  HETERO_DETAIL_UNARY(T, f, sinh);                                                                  \
  HETERO_DETAIL_UNARY(T, f, cosh);                                                                  \
  HETERO_DETAIL_UNARY(T, f, tanh);

extern "C" {
HETERO_DETAIL_COMPLEX(float, f, s)
HETERO_DETAIL_COMPLEX(double, , d)
}

}  // namespace hetero::detail::library
