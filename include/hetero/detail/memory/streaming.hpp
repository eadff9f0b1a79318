// The stores that bypass the caches.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/wide.hpp>
#include <hetero/detail/os/machine.hpp>

namespace hetero::detail {

/// Whether a command that touches `bytes` would overflow the cache. Below that, streaming stores slow the next reader.
inline bool should_stream(std::size_t bytes) {
  constexpr std::size_t smallest_cache = 8 * mib;
  const auto cache = [] {
    static const std::size_t size = std::min(shared_cache_bytes(), 64 * mib);
    return size != 0 ? size : 32 * mib;
  };
  return bytes > smallest_cache && has_wide_vectors() && bytes > cache();
}

/// Copies whole cache lines to an aligned `to`, past the cache. Needs `has_wide_vectors`, and `end_streaming` after.
HETERO_DETAIL_WIDE inline void stream_lines(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
#if defined(__x86_64__)
  // Not <immintrin.h>, which would double the time to compile the library.
  using Vector [[gnu::vector_size(32), gnu::may_alias]] = long long;
#pragma GCC unroll 4
  for (std::size_t offset = 0; offset < bytes; offset += sizeof(Vector)) {
    Vector value;
    std::memcpy(&value, from + offset, sizeof value);
    asm("vmovntdq %1, %0" : "=m"(*reinterpret_cast<Vector*>(to + offset)) : "x"(value));
  }
#else
  std::memcpy(to, from, bytes);
#endif
}

inline std::size_t bytes_to_next_line(const std::byte* place) noexcept { return (0 - address_of(place)) % cache_line; }

/// With `streaming`, which needs what `stream_lines` does, a long copy goes past the cache.
inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes, bool streaming) noexcept {
  if (streaming && bytes >= 4 * kib) {
    const std::size_t head = bytes_to_next_line(to);
    const std::size_t tail = head + (bytes - head) / cache_line * cache_line;
    std::memcpy(to, from, head);
    stream_lines(to + head, from + head, tail - head);
    std::memcpy(to + tail, from + tail, bytes - tail);
  } else {
    copy_bytes(to, from, bytes);
  }
}

/// Streaming stores are not ordered by a release, so each thread ends its own.
inline void end_streaming() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_sfence();
#endif
}

}  // namespace hetero::detail
