// The C library functions behind <cmath>, as a device's own. A module gets only those that it calls.
#define JOIN(name, suffix) name##suffix
#define DEFINE(type, symbol, name, parameters, arguments) \
  type JOIN(hetero_, symbol) parameters __asm__(#symbol); \
  type JOIN(hetero_, symbol) parameters { return name arguments; }
#define UNARY(name) DEFINE(float, name##f, name, (float x), (x)) DEFINE(double, name, name, (double x), (x))
#define BINARY(name) \
  DEFINE(float, name##f, name, (float x, float y), (x, y)) DEFINE(double, name, name, (double x, double y), (x, y))

// The compiler has instructions of its own for the rest, such as sqrt, exp, log, pow, sin and floor.
UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh)
UNARY(atanh) UNARY(cbrt) UNARY(expm1) UNARY(log1p) UNARY(erf) UNARY(erfc) UNARY(tgamma)
BINARY(atan2) BINARY(hypot) BINARY(fdim) BINARY(remainder) BINARY(nextafter)

DEFINE(float, ldexpf, ldexp, (float x, int n), (x, n))
DEFINE(double, ldexp, ldexp, (double x, int n), (x, n))
DEFINE(int, abs, abs, (int x), (x))
DEFINE(long, labs, abs, (long x), (x))
DEFINE(long, llabs, abs, (long x), (x))
