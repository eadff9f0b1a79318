// The peers that are compiled with the benchmarks. Their files have the flags that suit them best; see CMakeLists.txt.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "../../examples/k_means/problem.hpp"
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
double price(std::size_t paths);
/// `atoms` has three coordinates and three speeds for each.
std::vector<float> simulate(std::span<const float> atoms, int cells, std::size_t steps);
std::vector<int> search(std::span<const unsigned> starts, const unsigned* targets);
std::pair<std::vector<std::uint32_t>, std::vector<std::int64_t>> aggregate(const std::uint32_t* customers,
                                                                           std::span<const std::uint16_t> days,
                                                                           const std::int64_t* cents);

/// The greatest `k`, by a heap for each thread.
void top_k(std::span<const float> values, float* out, std::size_t k);
/// By `std::mt19937` and `std::normal_distribution`.
void normal_deviates(std::span<float> out);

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

struct Record {
  bool operator<(const Record& other) const noexcept { return key < other.key; }
  bool operator==(const Record& other) const = default;

  std::uint64_t key;
  std::array<std::uint64_t, 3> rest;
};

/// Highway's, on one core.
template <class T>
void vqsort(T* first, T* last);

/// For the kinds of key, and for `Pair` and `Record`.
template <class T>
struct Sorts {
  static void with_tbb(T* first, T* last);
  static void with_ips4o(T* first, T* last);
  static void with_std(T* first, T* last);
};

// With Thrust's OpenMP backend, the standard library on TBB, and a serial loop.

enum class Task {
  iota,
  transform,
  gather,
  scatter,
  reduce,
  count_if,
  min_element,
  scan,
  max_scan,
  copy_if,
  partition,
  unique,
  merge,
  lower_bound,
  reduce_by_key,
  segmented_reduce
};
enum class Library { serial, thrust, standard };

/// What a task reads, and writes. `x` has whole numbers from -8 to 7, and `keys` has runs of 100, which start at
/// `offsets`.
struct Arrays {
  static constexpr std::size_t size = 16 << 20;
  static constexpr std::size_t runs = (size + 99) / 100;
  static constexpr std::size_t needles = 1 << 20;

  const float* x;
  /// Each half is sorted.
  const float* sorted;
  const std::uint32_t* permutation;
  const std::uint32_t* keys;
  const std::uint32_t* offsets;
  float* out;
  std::uint32_t* numbers;
  std::uint64_t* count;
  double* total;
};

/// Returns false if the library has no such algorithm.
bool run(Library library, Task task, const Arrays& arrays);

}  // namespace bench::peers
