// Runs the items of a loop in a seeded order, as a GPU promises none.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/backends/checked/detail/ready_queue.hpp>
#include <hetero/detail/backend/contract.hpp>
#include <numeric>

namespace hetero::detail::checked {

/// A long loop goes in runs of neighbours, which keeps it fast. A stride with no common factor visits each run once.
inline void run_shuffled(const Loop& loop, std::uint64_t seed) {
  constexpr std::size_t most_runs = 4096;
  const std::size_t length = divide_up(loop.count, most_runs);
  const std::size_t runs = divide_up(loop.count, length);
  std::size_t stride = mix(seed, 0) % runs;
  while (std::gcd(stride, runs) != 1) {
    ++stride;
  }
  for (std::size_t done = 0, run = mix(seed, 1) % runs; done < runs; ++done, run = (run + stride) % runs) {
    loop.body(loop.context, run * length, run * length + std::min(length, loop.count - run * length));
  }
}

}  // namespace hetero::detail::checked
