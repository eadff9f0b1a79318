#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/kernel.hpp>

// Items run in any order and many share a bin, so the addition is atomic.
HETERO_KERNEL(count_values, hetero::Index i, const std::uint32_t* values, std::size_t bins, std::uint32_t* counts) {
  hetero::atomic_add(&counts[values[i] % bins], 1);
}
