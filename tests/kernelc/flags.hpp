// Kernels whose last bits a compiler's flags could change.
#pragma once

#include <complex>
#include <hetero/kernel.hpp>

namespace test {

[[gnu::noinline]] inline float multiply_add(float a, float b, float c) { return a * b + c; }

struct Inputs {
  float near_one;
  float minus_its_square;
  float large;
  float smallest_normal;
  float seven;
};

/// Each of the results is 0 if every operation is rounded by itself, in the order that is written.
inline void round_each(const Inputs& in, float* out) {
  const std::complex<float> z{in.near_one, 1};
  out[0] = multiply_add(in.near_one, in.near_one, in.minus_its_square);
  out[1] = (z * std::complex<float>{in.near_one, -in.minus_its_square}).real();
  out[2] = (in.seven + in.large) - in.large;
  out[3] = (in.seven * 3 / 21) - 1 + (in.seven * 41 / in.seven / 41) - 1;
  out[4] = in.smallest_normal / 4 * in.large > 0 ? 0.F : 1.F;
  out[5] = std::sqrt(-in.seven) < 1 || std::sqrt(-in.seven) >= 1 ? 1.F : 0.F;
}

inline constexpr hetero::Index results_each = 6;

HETERO_KERNEL(listed_rounding, hetero::Index i, const Inputs* in, float* out) {
  round_each(in[i], out + (i * results_each));
}

HETERO_KERNEL(listed_sum, hetero::Index i, const Inputs* in, hetero::Sum<float>& total) {
  total += in[i].minus_its_square;
  total += in[i].near_one * in[i].near_one;
}

}  // namespace test
