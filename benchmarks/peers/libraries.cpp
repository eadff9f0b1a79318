// The standard library's, TBB's, IPS4o's and Highway's algorithms.
#include <hwy/contrib/sort/vqsort.h>
#include <tbb/blocked_range.h>
#include <tbb/parallel_scan.h>
#include <tbb/parallel_sort.h>

#include <chrono>
#include <ips4o.hpp>
#include <numeric>

#include "peers.hpp"

namespace bench::peers {

void serial_scan(const std::uint32_t* from, std::uint32_t* to, std::size_t size) {
  std::inclusive_scan(from, from + size, to);
}

void tbb_scan(const std::uint32_t* from, std::uint32_t* to, std::size_t size) {
  using Range = tbb::blocked_range<std::size_t>;
  const auto piece = [=](const Range& range, std::uint32_t sum, bool final) {
    return final ? *std::prev(std::inclusive_scan(from + range.begin(), from + range.end(), to + range.begin(),
                                                  std::plus{}, sum))
                 : std::accumulate(from + range.begin(), from + range.end(), sum);
  };
  tbb::parallel_scan(Range{0, size}, 0U, piece, std::plus{});
}

std::size_t serial_compact(const std::uint32_t* from, const std::uint8_t* keep, std::uint32_t* to, std::size_t size) {
  std::size_t kept = 0;
  for (std::size_t i = 0; i < size; ++i) {
    to[kept] = from[i];
    kept += keep[i] != 0 ? 1U : 0U;
  }
  return kept;
}

template <class T>
void Sorts<T>::with_tbb(T* first, T* last) {
  tbb::parallel_sort(first, last);
}

template <class T>
void Sorts<T>::with_ips4o(T* first, T* last) {
  ips4o::parallel::sort(first, last);
}

template <class T>
void Sorts<T>::with_std(T* first, T* last) {
  std::sort(first, last);
}

template struct Sorts<std::uint32_t>;
template struct Sorts<std::uint64_t>;
template struct Sorts<float>;
template struct Sorts<Pair>;
template struct Sorts<Record>;

template <class T>
void vqsort(T* first, T* last) {
  static const hwy::Sorter sorter;
  sorter(first, static_cast<std::size_t>(last - first), hwy::SortAscending{});
}

template void vqsort(std::uint32_t* first, std::uint32_t* last);
template void vqsort(std::uint64_t* first, std::uint64_t* last);
template void vqsort(float* first, float* last);

}  // namespace bench::peers
