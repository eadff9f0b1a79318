// The peers that are compiled with the benchmarks. Their files have the flags that suit them best; see CMakeLists.txt.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "../../examples/k_means/problem.hpp"
#include "../../examples/query/problem.hpp"
#include "../loop_work.hpp"

namespace bench::peers {

// With OpenMP.

void run_with_openmp(Work work, const LoopData& data);
void saxpy(float a, const float* x, float* y, std::size_t size);
void histogram(const int* values, std::size_t size, unsigned* bins, std::size_t count);
/// In tiles of 32 by 32.
void transpose(const float* from, float* to, std::size_t side);

/// BabelStream's operations.
struct Stream {
  void copy() const;
  void multiply() const;
  void add() const;
  void triad() const;
  double dot() const;

  double* a;
  double* b;
  double* c;
  std::size_t size;
  double scalar;
};

// The examples' twins.
std::vector<double> solve(const unsigned* starts, const unsigned* columns, const double* values,
                          const std::vector<double>& b);
std::vector<float> cluster(std::span<const k_means::Pixel> pixels, const std::vector<float>& palette);
query::Answer aggregate(const std::uint32_t* customers, std::span<const std::uint16_t> days, const std::int64_t* cents);

// With Kokkos, if it was found.

void run_with_kokkos(Work work, const LoopData& data);

// With the standard library, TBB and IPS4o.

void serial_scan(const std::uint32_t* from, std::uint32_t* to, std::size_t size);
void tbb_scan(const std::uint32_t* from, std::uint32_t* to, std::size_t size);
/// Returns how many it kept.
std::size_t serial_compact(const std::uint32_t* from, const std::uint8_t* keep, std::uint32_t* to, std::size_t size);

struct Pair {
  bool operator<(const Pair& other) const noexcept { return key < other.key; }

  std::uint32_t key;
  std::uint32_t value;
};

/// For the two kinds of key, and for `Pair`.
template <class T>
struct Sorts {
  static void with_tbb(T* first, T* last);
  static void with_ips4o(T* first, T* last);
  static void with_std(T* first, T* last);
};

}  // namespace bench::peers
