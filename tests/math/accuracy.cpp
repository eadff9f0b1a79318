// The host's results beside MPFR's. tests/kernel/maths.cpp holds every device to the host's bits.
#include <mpfr.h>

#include <cstdio>

#include "math/functions.hpp"
#include "support/catch.hpp"

namespace test::math {
namespace {

namespace ours = hetero::math;

struct Precise {
  explicit Precise(double start = 0) {
    mpfr_init2(value, 100);
    mpfr_set_d(value, start, MPFR_RNDN);
  }
  Precise(const Precise&) = delete;
  Precise& operator=(const Precise&) = delete;
  ~Precise() { mpfr_clear(value); }

  mpfr_t value;
};

// MPFR has these under other names.
int mpfr_tgamma(mpfr_ptr to, mpfr_srcptr x, mpfr_rnd_t mode) { return mpfr_gamma(to, x, mode); }
int mpfr_lgamma(mpfr_ptr to, mpfr_srcptr x, mpfr_rnd_t mode) {
  int sign = 0;
  return ::mpfr_lgamma(to, &sign, x, mode);
}

/// Returns the largest error.
template <class T, class Found, class Exact>
double measure(const std::vector<Arguments<T>>& all, const char* name, double bound, Found found, Exact exact) {
  double worst = 0;
  Arguments<T> where{};
  for (const auto& [x, y] : all) {
    Precise result;
    exact(result.value, Precise{x}.value, Precise{y}.value);
    const long double near = mpfr_get_ld(result.value, MPFR_RNDN);
    const auto rounded = static_cast<T>(near);
    const T value = found(x, y);
    mpfr_sub_d(result.value, result.value, value, MPFR_RNDN);
    const double error = ulp_error(value, rounded, near, mpfr_get_ld(result.value, MPFR_RNDN), least_scale(name, x));
    if (error > worst) {
      worst = error;
      where = {x, y};
    }
  }
  INFO(name << std::hexfloat << " of " << where.x << " and " << where.y << " gives " << found(where.x, where.y));
  CHECK(worst <= bound);
  return worst;
}

template <class T>
void measure_all(std::size_t count, bool print) {
  const auto all = sample<T>(count);
  const auto note = [&](const char* name, double bound, auto found, auto exact) {
    const double worst = measure(all, name, bound, found, exact);
    if (print) {
      std::printf("%-6s %-10s %.2f\n", sizeof(T) == 4 ? "float" : "double", name, worst);
    }
  };
#define UNARY(name, bound)                                \
  note(                                                   \
      #name, bound, [](T x, T) { return ours::name(x); }, \
      [](auto to, auto x, auto) { (mpfr_##name)(to, x, MPFR_RNDN); });
#define BINARY(name, bound)                                    \
  note(                                                        \
      #name, bound, [](T x, T y) { return ours::name(x, y); }, \
      [](auto to, auto x, auto y) { mpfr_##name(to, x, y, MPFR_RNDN); });
  UNARY_FUNCTIONS(UNARY)
  BINARY_FUNCTIONS(BINARY)
}

/// A NaN of ours must be the standard one.
template <class T>
bool is(T found, T expected) {
  return std::bit_cast<Bits<T>>(found) ==
         std::bit_cast<Bits<T>>(std::isnan(expected) ? std::numeric_limits<T>::quiet_NaN() : expected);
}

template <class T>
void check_exact_functions() {
  std::size_t index = 0;
  for (const auto& [x, y] : sample<T>(5000)) {
    INFO(std::hexfloat << x << " and " << y);
    const int power = static_cast<int>(++index % 50 == 0 ? index * 2654435761U : (index * 37 % 4400) - 2200) /
                      (sizeof(T) == 4 ? 8 : 1);
    std::array<int, 4> stored{};
    std::array<T, 2> whole{};
    const bool finite = std::isfinite(x);
    const bool right[]{
        is(ours::ldexp(x, power), std::ldexp(x, power)),
        is(ours::frexp(x, &stored[0]), std::frexp(x, &stored[1])) && (!finite || stored[0] == stored[1]),
        is(ours::remquo(x, y, &stored[2]), std::remquo(x, y, &stored[3])) && (stored[2] - stored[3]) % 8 == 0,
        is(ours::modf(x, &whole[0]), std::modf(x, &whole[1])) && is(whole[0], whole[1]),
        ours::ilogb(x) == std::ilogb(x) && is(ours::logb(x), std::logb(x)),
        is(ours::nextafter(x, y), std::nextafter(x, y)),
        is(ours::fdim(x, y), std::fdim(x, y)),
        is(ours::fmin(x, y), std::isnan(y) || x <= y ? x : y) && is(ours::fmax(x, y), std::isnan(y) || x >= y ? x : y),
        is(ours::sincos(x).sin, ours::sin(x)) && is(ours::sincos(x).cos, ours::cos(x)),
        is(ours::rsqrt(x), 1 / std::sqrt(x)),
        is(ours::hypot(x, T{0}, y), ours::hypot(x, y))};
    REQUIRE(std::ranges::find(right, false) - right == std::ssize(right));
  }
}

}  // namespace

TEST_CASE("the maths is as accurate as the manual says") {
  measure_all<float>(1500, false);
  measure_all<double>(1500, false);
}

TEST_CASE("the errors of the maths, for the manual", "[.][errors]") {
  measure_all<float>(500'000, true);
  measure_all<double>(500'000, true);
}

TEST_CASE("the exact functions agree with the C library's") {
  check_exact_functions<float>();
  check_exact_functions<double>();
}

TEST_CASE("a result that is a small integer is exact") {
  double factorial = 1;
  for (int n = 1; n <= 10; ++n) {
    const auto real = static_cast<float>(n);
    const double ten_to_n = std::round(std::pow(10.0, n));
    CHECK((ours::tgamma(n) == factorial && ours::tgamma(real) == static_cast<float>(factorial)));
    CHECK((ours::pow(10, n) == ten_to_n && ours::exp10(n) == ten_to_n &&
           ours::pow(10.F, real) == static_cast<float>(ten_to_n)));
    CHECK((ours::log10(ten_to_n) == n && ours::log10(static_cast<float>(ten_to_n)) == real));
    CHECK((ours::log2(1 << n) == n && ours::exp2(real) == static_cast<float>(1 << n)));
    CHECK((ours::cbrt(n * n * n) == n && ours::hypot(2 * real, 3 * real, 6 * real) == 7 * real));
    factorial *= n;
  }
  static_assert(std::same_as<decltype(ours::pow(2.F, 3)), double> &&
                std::same_as<decltype(ours::pow(2.F, 3.F)), float>);
}

}  // namespace test::math
