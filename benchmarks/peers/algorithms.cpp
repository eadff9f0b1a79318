// Each algorithm by Thrust's OpenMP backend, by the standard library on TBB, and serially.
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_OMP
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/extrema.h>
#include <thrust/gather.h>
#include <thrust/merge.h>
#include <thrust/partition.h>
#include <thrust/scan.h>
#include <thrust/scatter.h>
#include <thrust/sequence.h>
#include <thrust/system/omp/execution_policy.h>

#include <algorithm>
#include <execution>
#include <numeric>

#include "peers.hpp"

namespace bench::peers {
namespace {

constexpr auto positive = [](float value) { return value >= 0; };
constexpr auto affine = [](float value) { return (2 * value) + 1; };
constexpr auto greater = [](float a, float b) { return a < b ? b : a; };

std::uint64_t between(const float* first, const float* last) { return static_cast<std::uint64_t>(last - first); }

void sum_runs(const Arrays& a) {
  std::size_t run = 0;
  float sum = a.x[0];
  for (std::size_t i = 1; i <= a.size; ++i) {
    if (i == a.size || a.keys[i] != a.keys[i - 1]) {
      a.numbers[run] = a.keys[i - 1];
      a.out[run++] = std::exchange(sum, 0);
    }
    sum += i < a.size ? a.x[i] : 0;
  }
  *a.count = run;
}

// clang-format off
bool with_standard(const auto& policy, Task task, const Arrays& a) {
  const float* end = a.x + a.size;
  const float* middle = a.sorted + (a.size / 2);
  const auto each = [&](auto* all, std::size_t size, auto f) {
    std::for_each(policy, all, all + size, [=](auto& one) { f(static_cast<std::size_t>(&one - all)); });
  };
  switch (task) {
    case Task::iota: each(a.numbers, a.size, [=](std::size_t i) { a.numbers[i] = static_cast<std::uint32_t>(i); }); break;
    case Task::transform: std::transform(policy, a.x, end, a.out, affine); break;
    case Task::gather: each(a.out, a.size, [=](std::size_t i) { a.out[i] = a.x[a.permutation[i]]; }); break;
    case Task::scatter: each(a.x, a.size, [=](std::size_t i) { a.out[a.permutation[i]] = a.x[i]; }); break;
    case Task::reduce: *a.total = std::transform_reduce(policy, a.x, end, 0.0, std::plus<>{}, [](double x) { return x; }); break;
    case Task::count_if: *a.count = static_cast<std::uint64_t>(std::count_if(policy, a.x, end, positive)); break;
    case Task::min_element: *a.count = between(a.x, std::min_element(policy, a.x, end)); break;
    case Task::scan: std::inclusive_scan(policy, a.x, end, a.out); break;
    case Task::max_scan: std::inclusive_scan(policy, a.x, end, a.out, greater); break;
    case Task::copy_if: *a.count = between(a.out, std::copy_if(policy, a.x, end, a.out, positive)); break;
    case Task::partition:
      *a.count = static_cast<std::uint64_t>(std::count_if(policy, a.x, end, positive));
      std::partition_copy(policy, a.x, end, a.out, a.out + *a.count, positive);
      break;
    case Task::unique: *a.count = between(a.out, std::unique_copy(policy, a.x, end, a.out)); break;
    case Task::merge: std::merge(policy, a.sorted, middle, middle, a.sorted + a.size, a.out); break;
    case Task::lower_bound:
      each(a.numbers, a.needles, [=](std::size_t i) {
        a.numbers[i] = static_cast<std::uint32_t>(std::lower_bound(a.keys, a.keys + a.size, a.permutation[i]) - a.keys);
      });
      break;
    case Task::segmented_reduce:
      each(a.out, a.runs, [=](std::size_t i) { a.out[i] = std::reduce(a.x + a.offsets[i], a.x + a.offsets[i + 1]); });
      break;
    default: return false;
  }
  return true;
}

bool with_thrust(Task task, const Arrays& a) {
  const auto policy = thrust::omp::par;
  const float* end = a.x + a.size;
  const float* middle = a.sorted + (a.size / 2);
  switch (task) {
    case Task::iota: thrust::sequence(policy, a.numbers, a.numbers + a.size); break;
    case Task::transform: thrust::transform(policy, a.x, end, a.out, affine); break;
    case Task::gather: thrust::gather(policy, a.permutation, a.permutation + a.size, a.x, a.out); break;
    case Task::scatter: thrust::scatter(policy, a.x, end, a.permutation, a.out); break;
    case Task::reduce: *a.total = thrust::reduce(policy, a.x, end, 0.0); break;
    case Task::count_if: *a.count = static_cast<std::uint64_t>(thrust::count_if(policy, a.x, end, positive)); break;
    case Task::min_element: *a.count = between(a.x, thrust::min_element(policy, a.x, end)); break;
    case Task::max_scan: thrust::inclusive_scan(policy, a.x, end, a.out, greater); break;
    case Task::copy_if: *a.count = between(a.out, thrust::copy_if(policy, a.x, end, a.out, positive)); break;
    case Task::partition:
      *a.count = static_cast<std::uint64_t>(thrust::count_if(policy, a.x, end, positive));
      thrust::stable_partition_copy(policy, a.x, end, a.out, a.out + *a.count, positive);
      break;
    case Task::merge: thrust::merge(policy, a.sorted, middle, middle, a.sorted + a.size, a.out); break;
    case Task::lower_bound: thrust::lower_bound(policy, a.keys, a.keys + a.size, a.permutation, a.permutation + a.needles, a.numbers); break;
    default: return false;  // also for unique_copy, which crashes in Thrust 1.17 at -O3
  }
  return true;
}
// clang-format on

}  // namespace

bool run(Library library, Task task, const Arrays& arrays) {
  if (library == Library::serial && task == Task::reduce_by_key) {
    sum_runs(arrays);
    return true;
  }
  return library == Library::serial   ? with_standard(std::execution::seq, task, arrays)
         : library == Library::thrust ? with_thrust(task, arrays)
                                      : with_standard(std::execution::par_unseq, task, arrays);
}

}  // namespace bench::peers
