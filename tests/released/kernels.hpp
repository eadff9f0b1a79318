// Kernels for every backend, as the first release let a user write them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <hetero/kernel.hpp>

namespace released {

struct Scale {
  int factor;
  int offset;
};

HETERO_KERNEL(saxpy, hetero::Index i, float a, const float* x, float* y) { y[i] += a * x[i]; }

HETERO_KERNEL_TEMPLATE(add, T, (std::int16_t, int, float), hetero::Index i, T amount, T* values) {
  values[i] = static_cast<T>(values[i] + amount);
}

HETERO_KERNEL(plane, hetero::Index2 i, const Scale& scale, int* out) {
  out[i.y * 2 + i.x] = static_cast<int>(i.y) * scale.factor + static_cast<int>(i.x);
  add<int>(i.y * 2 + i.x, scale.offset, out);
}

HETERO_KERNEL(box, hetero::Index3 i, int* out) { out[i.z * 2 + i.y + i.x] = static_cast<int>(i.z * 10 + i.y); }

// Each result goes into the next element, so that both the stored and the returned values are seen.
HETERO_KERNEL_TEMPLATE(atomics, T, (int, std::uint64_t, float), hetero::Index i, T* x) {
  x[i + 1] = hetero::atomic_add(x, 2);
  x[i + 2] = hetero::atomic_min(x, 3);
  x[i + 3] = hetero::atomic_max<T>(x, 9);
  x[i + 4] = hetero::atomic_exchange(x, 4);
  x[i + 5] = hetero::atomic_compare_exchange(x, 0, 1);
  x[i + 6] = hetero::atomic_compare_exchange<T>(x, 4, 8);
}

// Counts the documented functions that are right at x = 1, to within a device's accuracy.
HETERO_KERNEL(maths, hetero::Index i, float x, int* right) {
  const auto near = [&](float value, float wanted) { right[i] += std::abs(value - wanted) < 0.002F ? 1 : 0; };
  near(std::sqrt(4 * x) + std::cbrt(27 * x) + std::pow(2 * x, 3.0F) + std::hypot(3 * x, 4.0F), 18);
  near(std::exp(x) - std::expm1(x) + std::exp2(x) + std::ldexp(x, 3), 11);
  near(std::log(2 * x) - std::log1p(x) + std::log2(8 * x) + std::log10(100 * x), 5);
  near(std::asin(std::sin(x)) + std::acos(std::cos(x)) + std::atan(std::tan(x)) + std::atan2(x, x), 3.7854F);
  near(std::asinh(std::sinh(x)) + std::acosh(std::cosh(x)) + std::atanh(std::tanh(x)), 3);
  near(std::floor(x * 1.5F) + std::ceil(x * 1.5F) + std::trunc(x * 2.7F) + std::round(x * 2.5F), 8);
  near(std::rint(x * 2.5F) + std::fmod(7 * x, 4.0F) + std::remainder(7 * x, 4.0F), 4);
  near(std::fmin(x, 2.0F) + std::fmax(x, 2.0F) + std::fdim(5.0F, x) + std::fma(x, 2.0F, 3.0F), 12);
  near(std::copysign(x, -2.0F) + std::erf(x) + std::erfc(x) + std::tgamma(4 * x) + std::clamp(x, 2.0F, 3.0F), 8);
  right[i] += std::nextafter(x, 2.0F) > x && !std::isnan(x) && std::isfinite(x) ? 1 : 0;
}

}  // namespace released
