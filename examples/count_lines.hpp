// The kernel of count_lines.cpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hetero/kernel.hpp>

inline constexpr std::size_t block_bytes = 4096;  // one work-item's share

HETERO_KERNEL(count_newlines, hetero::Index block, const char* text, std::size_t bytes, std::uint64_t* totals) {
  const char* first = text + block * block_bytes;
  const std::size_t length = std::min(block_bytes, bytes - block * block_bytes);
  std::uint16_t lines = 0;  // narrow, so that more of them fit in a vector
  for (std::size_t i = 0; i < length; ++i) {
    lines = static_cast<std::uint16_t>(lines + (first[i] == '\n' ? 1 : 0));
  }
  totals[block] += lines;
}
