// The kernels of the benchmarks, for every backend.
#pragma once

#include <cstddef>
#include <hetero/kernel.hpp>

namespace bench::kernels {

HETERO_KERNEL(count, hetero::Index /*i*/, std::size_t* runs) { ++*runs; }
HETERO_KERNEL(saxpy, hetero::Index i, float a, const float* x, float* y) { y[i] += a * x[i]; }

HETERO_KERNEL(transpose, hetero::Index2 i, std::size_t side, const float* in, float* out) {
  out[i.x * side + i.y] = in[i.y * side + i.x];
}

/// Over the inside of a square.
HETERO_KERNEL(stencil, hetero::Index2 i, std::size_t side, const float* in, float* out) {
  const std::size_t at = (i.y + 1) * side + i.x + 1;
  out[at] = 0.2F * (in[at] + in[at - 1] + in[at + 1] + in[at - side] + in[at + side]);
}

// The five operations of BabelStream.
HETERO_KERNEL(copy, hetero::Index i, const double* a, double* c) { c[i] = a[i]; }
HETERO_KERNEL(multiply, hetero::Index i, double s, const double* c, double* b) { b[i] = s * c[i]; }
HETERO_KERNEL(add, hetero::Index i, const double* a, const double* b, double* c) { c[i] = a[i] + b[i]; }
HETERO_KERNEL(triad, hetero::Index i, double s, const double* b, const double* c, double* a) { a[i] = b[i] + s * c[i]; }

HETERO_KERNEL(dot, hetero::Index i, const double* a, const double* b, hetero::Sum<double>& sum) { sum += a[i] * b[i]; }

HETERO_KERNEL(histogram, hetero::Index i, const int* values, hetero::Histogram<unsigned>& bins) { bins.add(values[i]); }

struct Tile {
  float at[32][33];
};

HETERO_KERNEL(transpose_tiles, hetero::Group<hetero::Index2, Tile> group, hetero::Index n, const float* in,
              float* out) {
  Tile& tile = group.local();
  const hetero::Index x = group.index.x * 32;
  const hetero::Index y = group.index.y * 32;
  group.for_each({32, 32}, [&](hetero::Index2 i) { tile.at[i.y][i.x] = in[(y + i.y) * n + x + i.x]; });
  group.for_each({32, 32}, [&](hetero::Index2 i) { out[(x + i.y) * n + y + i.x] = tile.at[i.x][i.y]; });
}

}  // namespace bench::kernels
