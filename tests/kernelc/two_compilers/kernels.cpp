// The kernel compiler builds this.
#include <array>

#include "shared.hpp"

#if !defined(HETERO_DETAIL_KERNELC)
#error The kernel compiler does not build this file.
#endif

std::array<int, 4> from_clang(int ten) {
  ++calls();
  return RESULTS(ten);
}
