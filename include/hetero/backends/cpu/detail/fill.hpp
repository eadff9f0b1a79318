// Fills with a pattern of any size, in pieces that any worker can take.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <hetero/backends/cpu/detail/copy.hpp>
#include <hetero/detail/backend/command.hpp>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/memory/streaming.hpp>
#include <numeric>
#include <span>

namespace hetero::detail::cpu {

using Pattern = std::span<const std::byte>;

/// Writes the pattern once, and then copies what it has written: ever more of it, up to what the first cache holds.
inline void fill_cached(std::byte* to, std::size_t bytes, Pattern pattern) noexcept {
  if (std::memcmp(pattern.data(), pattern.data() + 1, pattern.size() - 1) == 0) {
    std::memset(to, std::to_integer<int>(pattern[0]), bytes);
    return;
  }
  std::size_t tile = std::min(pattern.size(), bytes);
  std::memcpy(to, pattern.data(), tile);
  for (std::size_t done = tile; done < bytes;) {
    const std::size_t length = std::min(tile, bytes - done);
    std::memcpy(to + done, to, length);
    done += length;
    tile = tile < 8 * kib ? done : tile;
  }
}

/// Fills a first tile, which is whole patterns and whole cache lines, and streams copies of it over the rest.
inline void fill_streaming(std::byte* to, std::size_t bytes, Pattern pattern) noexcept {
  const std::size_t tile = round_up(2 * kib, std::lcm(pattern.size(), cache_line));
  const std::size_t head = bytes_to_next_line(to);
  std::size_t done = std::min(head + tile, bytes);
  fill_cached(to, done, pattern);
  for (; bytes - done >= tile; done += tile) {
    stream_lines(to + done, to + head, tile);
  }
  if (done != bytes) {
    std::memcpy(to + done, to + head, bytes - done);
  }
  end_streaming();
}

inline std::size_t unit_for(const FillCommand& command) noexcept {
  return round_up(unit_for(command.bytes), command.pattern_bytes);
}

inline Loop plan_fill(const FillCommand& command) noexcept {
  const auto body = [](const void* context, std::size_t begin, std::size_t end) {
    const auto& fill = *static_cast<const FillCommand*>(context);
    const std::size_t offset = begin * unit_for(fill);
    const std::size_t bytes = std::min(end * unit_for(fill), fill.bytes) - offset;
    (should_stream(fill.bytes) ? fill_streaming : fill_cached)(fill.to + offset, bytes,
                                                               {fill.pattern, fill.pattern_bytes});
  };
  return {.body = body, .context = &command, .count = divide_up(command.bytes, unit_for(command))};
}

}  // namespace hetero::detail::cpu
