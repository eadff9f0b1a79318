// A header-only library whose templates launch lambdas.
#pragma once

#undef NDEBUG
#include <cassert>
#include <cstdlib>
#include <hetero/auto.hpp>
#include <vector>

namespace test::library {

template <class T>
std::vector<T> scaled(hetero::CommandList<>& list, const std::vector<T>& values, T factor) {
  hetero::Buffer buffer{list, values};
  list.launch(buffer.size(), [factor](hetero::Index i, T* x) { x[i] = static_cast<T>(x[i] * factor); }, buffer);
  return list.read(buffer);
}

inline void require_below(int value, int limit) { assert(value < limit); }

[[noreturn]] inline void give_up() {
  assert(false && "given up");  // NOLINT(misc-static-assert): it is for run time
  std::abort();
}

}  // namespace test::library
