// The sort of GCC's library recurses, which drivers' compilers crash on. This overload is a better match for its inner
// loop, and makes the same partitions with a stack of its own, so equal keys come out in the host's order.
#pragma once

#include <bits/c++config.h>

namespace std {
_GLIBCXX_BEGIN_NAMESPACE_VERSION
template <class Iterator, class Compare>
constexpr void __introsort_loop(Iterator first, Iterator last, long depth, Compare compare);
_GLIBCXX_END_NAMESPACE_VERSION
}  // namespace std

#include_next <bits/stl_algo.h>

template <class Iterator, class Compare>
constexpr void std::__introsort_loop(Iterator first, Iterator last, long depth, Compare compare) {
  struct Part {
    long begin;
    long end;
    long depth;
  };
  // The shorter side is taken first, so this many will do for any size.
  Part waiting[64];
  int count = 0;
  for (Part part{0, last - first, depth};;) {
    if (part.end - part.begin > _S_threshold && part.depth != 0) {
      const long cut = std::__unguarded_partition_pivot(first + part.begin, first + part.end, compare) - first;
      const Part low{part.begin, cut, part.depth - 1};
      const Part high{cut, part.end, part.depth - 1};
      const bool low_first = cut - part.begin < part.end - cut;
      waiting[count++] = low_first ? high : low;
      part = low_first ? low : high;
      continue;
    }
    if (part.end - part.begin > _S_threshold) {
      std::__partial_sort(first + part.begin, first + part.end, first + part.end, compare);
    }
    if (count == 0) {
      return;
    }
    part = waiting[--count];
  }
}
