// Kernels that print, and that fail.
#pragma once

#undef NDEBUG
#include <cassert>
#include <cstdint>
#include <cstdio>
#include <hetero/kernel.hpp>
#include <span>

namespace test {

inline constexpr int line_of_assert = __LINE__ + 2;
HETERO_KERNEL(store_checked, hetero::Index i, hetero::Index step, std::span<int> out) {
  assert(i * step < out.size());
  out[i * step] = 1;
}

inline constexpr int line_in_helper = __LINE__ + 2;
inline int& element(std::span<int> all, hetero::Index index) {
  HETERO_ASSERT(index < all.size());
  return all[index];
}

inline bool is_set(std::span<int> all, hetero::Index index) { return index != 1 && element(all, index) != 0; }

HETERO_KERNEL(store_by_helper, hetero::Index i, hetero::Index step, std::span<int> out) {
  element(out, i * step) = is_set(out, i * step) || i == 3 ? 2 : 1;
}

HETERO_KERNEL(count_up_to, hetero::Index /*i*/, int most, int* count) {
  ++*count;
  HETERO_ASSERT(*count <= most);
}

HETERO_KERNEL(describe, hetero::Index i, float real, const char* name) {
  std::printf("%zu: %5.2f|%-4s|%+d|%04x|%c|%hhd|%*ld|%.2s|100%%\n", i, static_cast<double>(real), name, -3, 255U, 'q',
              300, 6, -(1L << 40), "text");
  printf("plain\n");
}

HETERO_KERNEL(count_aloud, hetero::Index i) { std::printf("item %zu of a long run\n", i); }

}  // namespace test
