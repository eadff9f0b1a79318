// Each loop as a user who tunes OpenMP would write it.
#include <algorithm>

#include "peers.hpp"

namespace bench::peers {
namespace {

template <class Body>
void for_each(std::size_t size, Body body) {
#pragma omp parallel for simd schedule(simd : static) firstprivate(body)
  for (std::size_t i = 0; i < size; ++i) {
    body(i);
  }
}

template <class T>
T dot_product(const T* x, const T* y, std::size_t size) {
  T sum = 0;
#pragma omp parallel for simd schedule(simd : static) reduction(+ : sum)
  for (std::size_t i = 0; i < size; ++i) {
    sum += x[i] * y[i];
  }
  return sum;
}

void stencil(const LoopData d) {
  const auto side = static_cast<std::size_t>(d.side);
#pragma omp parallel for schedule(static) firstprivate(d)
  for (std::size_t row = 1; row < (d.size / side) - 1; ++row) {
#pragma omp simd
    for (std::size_t at = (row * side) + 1; at < ((row + 1) * side) - 1; ++at) {
      d.out[at] = d.x[at - 1] + d.x[at + 1] + d.x[at - side] + d.x[at + side] - (d.a * d.x[at]);
    }
  }
}

void stencil_3d(const LoopData d) {
  const int n = d.side;
  const int depth = static_cast<int>(d.size) / n / n;
#pragma omp parallel for collapse(2) schedule(static) firstprivate(d)
  for (int z = 1; z < depth - 1; ++z) {
    for (int y = 1; y < n - 1; ++y) {
#pragma omp simd
      for (int x = 1; x < n - 1; ++x) {
        const int at = (((z * n) + y) * n) + x;
        d.out[at] = d.x[at - 1] + d.x[at + 1] + d.x[at - n] + d.x[at + n] + d.x[at - (n * n)] + d.x[at + (n * n)] -
                    (d.a * d.x[at]);
      }
    }
  }
}

/// The loops are exchanged by hand, so that the inner one is across the probes.
void docking(const LoopData d) {
  constexpr std::size_t block = 512;
#pragma omp parallel for schedule(static) firstprivate(d)
  for (std::size_t first = 0; first < d.size; first += block) {
    float sums[block]{};
    for (int index = 0; index < d.atom_count; ++index) {
      const Atom atom = d.atoms[index];
#pragma omp simd
      for (std::size_t i = 0; i < block; ++i) {
        sums[i] += energy(atom, d.x[first + i], d.y[first + i], d.z[first + i]);
      }
    }
    std::ranges::copy(sums, d.out + first);
  }
}

void tiles(const LoopData d) {
  float sum = 0;
#pragma omp parallel for schedule(static) firstprivate(d) reduction(+ : sum)
  for (std::size_t first = 0; first < d.size; first += tile_size) {
    alignas(64) float tile[tile_size];
#pragma omp simd
    for (std::size_t i = 0; i < tile_size; ++i) {
      tile[i] = d.x[first + i] * d.y[first + i];
    }
    for (std::size_t i = 0; i < tile_size - 1; ++i) {
      sum += (tile[i + 1] - tile[i]) * (tile[i + 1] - tile[i]);
    }
  }
  d.out[0] = sum;
}

}  // namespace

void run_with_openmp(Work work, const LoopData& data) {
  const float* x = data.x;
  float* out = data.out;
  const float a = data.a;
  const float b = data.b;
  switch (work) {
    case Work::branch:
      return for_each(data.size, [=](std::size_t i) { out[i] = x[i] > 1 ? (a * x[i]) + b : x[i] * x[i]; });
    case Work::root:
      return for_each(data.size, [=](std::size_t i) { out[i] = std::sqrt((x[i] * x[i]) + b); });
    case Work::maths:
      return for_each(data.size,
                      [=](std::size_t i) { out[i] = (std::exp(-x[i]) * std::sin(x[i])) + std::log(1 + x[i]); });
    case Work::saxpy:
      return saxpy(a, x, out, data.size);
    case Work::stencil:
      return stencil(data);
    case Work::dot:
      out[0] = dot_product(x, data.y, data.size);
      return;
    case Work::stencil_3d:
      return stencil_3d(data);
    case Work::docking:
      return docking(data);
    case Work::tiles:
      return tiles(data);
  }
}

void saxpy(float a, const float* x, float* y, std::size_t size) {
  for_each(size, [=](std::size_t i) { y[i] += a * x[i]; });
}

void histogram(const int* values, std::size_t size, unsigned* bins, std::size_t count) {
  std::fill_n(bins, count, 0);
#pragma omp parallel for reduction(+ : bins[ : count])
  for (std::size_t i = 0; i < size; ++i) {
    ++bins[values[i]];
  }
}

void transpose(const float* from, float* to, std::size_t side) {
#pragma omp parallel for collapse(2)
  for (std::size_t y = 0; y < side; y += 32) {
    for (std::size_t x = 0; x < side; x += 32) {
      float tile[32][33];
      for (std::size_t row = 0; row < 32; ++row) {
        std::copy_n(from + ((y + row) * side) + x, 32, tile[row]);
      }
      for (std::size_t row = 0; row < 32; ++row) {
        for (std::size_t column = 0; column < 32; ++column) {
          to[((x + row) * side) + y + column] = tile[column][row];
        }
      }
    }
  }
}

void Stream::copy() const {
  for_each(size, [*this](std::size_t i) { c[i] = a[i]; });
}

void Stream::multiply() const {
  for_each(size, [*this](std::size_t i) { b[i] = scalar * c[i]; });
}

void Stream::add() const {
  for_each(size, [*this](std::size_t i) { c[i] = a[i] + b[i]; });
}

void Stream::triad() const {
  for_each(size, [*this](std::size_t i) { a[i] = b[i] + (scalar * c[i]); });
}

double Stream::dot() const { return dot_product(a, b, size); }

}  // namespace bench::peers
