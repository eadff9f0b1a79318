// The kernels of the benchmarks, for every backend.
#pragma once

#include <array>
#include <cstddef>
#include <hetero/kernel.hpp>

namespace bench::kernels {

HETERO_KERNEL(count, hetero::Index /*i*/, std::size_t* runs) { ++*runs; }
HETERO_KERNEL(saxpy, hetero::Index i, float a, const float* x, float* y) { y[i] += a * x[i]; }

HETERO_KERNEL(transpose, hetero::Index2 i, std::size_t side, const float* in, float* out) {
  out[i.x * side + i.y] = in[i.y * side + i.x];
}

// The five operations of BabelStream.
HETERO_KERNEL(copy, hetero::Index i, const double* a, double* c) { c[i] = a[i]; }
HETERO_KERNEL(multiply, hetero::Index i, double s, const double* c, double* b) { b[i] = s * c[i]; }
HETERO_KERNEL(add, hetero::Index i, const double* a, const double* b, double* c) { c[i] = a[i] + b[i]; }
HETERO_KERNEL(triad, hetero::Index i, double s, const double* b, const double* c, double* a) { a[i] = b[i] + s * c[i]; }

inline constexpr hetero::Index dot_block = 16384;  // one work-item's share

/// A compiler may not reorder a sum, so there is one for each lane of its vectors.
HETERO_KERNEL(dot, hetero::Index block, const double* a, const double* b, double* total) {
  std::array<double, 8> lanes{};
  for (hetero::Index i = block * dot_block; i < (block + 1) * dot_block; i += lanes.size()) {
    for (hetero::Index lane = 0; lane < lanes.size(); ++lane) {
      lanes[lane] += a[i + lane] * b[i + lane];
    }
  }
  double sum = 0;
  for (const double lane : lanes) {
    sum += lane;
  }
  hetero::atomic_add(total, sum);
}

}  // namespace bench::kernels
