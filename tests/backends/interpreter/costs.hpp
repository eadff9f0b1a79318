// What kernels have done that takes time on a real GPU.
#pragma once

#include <cstddef>

namespace soft_gpu {

/// A request is one instruction of a warp. Each byte of global memory counts once in it, and no cache is assumed.
struct Costs {
  std::size_t launches = 0;
  std::size_t groups = 0;
  /// An atomic both reads and writes.
  std::size_t bytes_read = 0;
  std::size_t bytes_written = 0;
  /// Requests that read global memory.
  std::size_t loads = 0;
  /// The sectors of global memory that requests touched, and how many more those are than their bytes would fill.
  std::size_t sectors = 0;
  std::size_t uncoalesced = 0;
  /// The turns that requests took in local memory's banks, beyond the fewest for their size.
  std::size_t bank_conflicts = 0;
  /// One for each group that passes one.
  std::size_t barriers = 0;
  /// One for each thread that does one.
  std::size_t global_atomics = 0;
  std::size_t local_atomics = 0;
};

}  // namespace soft_gpu
