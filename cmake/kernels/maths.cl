// The C library functions behind <cmath>, as a device's own. A module gets only those that it calls.
#define JOIN(name, suffix) name##suffix
#define DEFINE(type, symbol, parameters, ...) \
  type JOIN(hetero_, symbol) parameters __asm__(#symbol); \
  type JOIN(hetero_, symbol) parameters { __VA_ARGS__; }

#define UNARY(T, f, name) DEFINE(T, name##f, (T x), return name(x))
#define BINARY(T, f, name) DEFINE(T, name##f, (T x, T y), return name(x, y))
#define TO_LONG(T, f, name) DEFINE(long, l##name##f, (T x), return name(x)) DEFINE(long, ll##name##f, (T x), return name(x))
// A second result comes back through private memory, which every driver's built-in functions take.
#define PRIVATE_FORMS(T) \
  __attribute__((overloadable)) T frexp(T, private int*); \
  __attribute__((overloadable)) T modf(T, private T*); \
  __attribute__((overloadable)) T remquo(T, T, private int*);
PRIVATE_FORMS(float)
PRIVATE_FORMS(double)
#define SECOND(type, out, call) type second; __auto_type first = call; *out = second; return first

// The compiler has instructions of its own for the rest, such as floor, fabs and copysign.
#define FOR_TYPE(T, f) \
  UNARY(T, f, sin) UNARY(T, f, cos) UNARY(T, f, tan) UNARY(T, f, asin) UNARY(T, f, acos) UNARY(T, f, atan) \
  UNARY(T, f, sinh) UNARY(T, f, cosh) UNARY(T, f, tanh) UNARY(T, f, asinh) UNARY(T, f, acosh) UNARY(T, f, atanh) \
  UNARY(T, f, exp) UNARY(T, f, exp2) UNARY(T, f, expm1) UNARY(T, f, log) UNARY(T, f, log2) UNARY(T, f, log10) \
  UNARY(T, f, log1p) UNARY(T, f, logb) UNARY(T, f, sqrt) UNARY(T, f, cbrt) UNARY(T, f, erf) UNARY(T, f, erfc) \
  UNARY(T, f, tgamma) UNARY(T, f, lgamma) UNARY(T, f, rint) \
  BINARY(T, f, pow) BINARY(T, f, atan2) BINARY(T, f, hypot) BINARY(T, f, fdim) BINARY(T, f, fmod) \
  BINARY(T, f, remainder) BINARY(T, f, nextafter) \
  TO_LONG(T, f, round) TO_LONG(T, f, rint) \
  DEFINE(T, fma##f, (T x, T y, T z), return fma(x, y, z)) \
  DEFINE(int, ilogb##f, (T x), return ilogb(x)) \
  DEFINE(T, nan##f, (const char* payload), return NAN) \
  DEFINE(T, ldexp##f, (T x, int n), return ldexp(x, n)) \
  DEFINE(T, scalbn##f, (T x, int n), return ldexp(x, n)) \
  DEFINE(T, scalbln##f, (T x, long n), return ldexp(x, (int)clamp(n, -9999L, 9999L))) \
  DEFINE(T, frexp##f, (T x, int* exponent), SECOND(int, exponent, frexp(x, &second))) \
  DEFINE(T, modf##f, (T x, T* whole), SECOND(T, whole, modf(x, &second))) \
  DEFINE(T, remquo##f, (T x, T y, int* quotient), SECOND(int, quotient, remquo(x, y, &second)))

FOR_TYPE(float, f)
FOR_TYPE(double, )

DEFINE(int, abs, (int x), return abs(x))
DEFINE(long, labs, (long x), return abs(x))
DEFINE(long, llabs, (long x), return abs(x))
