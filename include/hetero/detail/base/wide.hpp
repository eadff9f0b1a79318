// Wide vectors, where the processor has them, and a copy that uses them.
#pragma once

#include <cstddef>
#include <cstring>
#include <hetero/detail/base/arithmetic.hpp>

#if defined(__x86_64__)
#define HETERO_DETAIL_WIDE [[gnu::target("avx2")]]
#else
#define HETERO_DETAIL_WIDE
#endif

namespace hetero::detail {

/// Whether functions marked `HETERO_DETAIL_WIDE` can run, and gain by it. AVX2 without FMA rounds as plain code does,
/// so results do not depend on the machine. AVX-512 would bring FMA, which GCC 12.2 uses for the products of complex
/// numbers whatever it is told.
inline bool has_wide_vectors() noexcept {
#if defined(__x86_64__)
  static const bool supported = (__builtin_cpu_init(), __builtin_cpu_supports("avx2"));
  return supported;
#else
  return false;
#endif
}

/// Which of a kernel's `HostLoops` to run, with vectors of at most `bits`. On x86-64, 1 is for its level v3, and 2 for
/// v4.
inline std::size_t vector_level([[maybe_unused]] std::size_t bits = 512) noexcept {
#if defined(__x86_64__)
  if (bits < 256 || !has_wide_vectors() || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) {
    return 0;
  }
  const bool widest =
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
  return bits == 512 && widest ? 2 : 1;
#else
  return 1;
#endif
}

[[gnu::always_inline]] HETERO_DETAIL_WIDE inline void copy_128(std::byte* to, const std::byte* from) noexcept {
  using Vector [[gnu::vector_size(32)]] = long long;
#pragma GCC unroll 2
  for (std::size_t offset = 0; offset < 128; offset += 64) {
    Vector low;
    Vector high;
    std::memcpy(&low, from + offset, sizeof low);
    std::memcpy(&high, from + offset + 32, sizeof high);
    std::memcpy(to + offset, &low, sizeof low);
    std::memcpy(to + offset + 32, &high, sizeof high);
  }
}

/// Needs `has_wide_vectors`, and at least 128 bytes. The first and last steps overlap the others, whose stores are
/// aligned.
HETERO_DETAIL_WIDE inline void copy_wide(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  std::size_t offset = -address_of(to) % 32;
  if (offset != 0) {
    copy_128(to, from);
  }
  for (; offset + 128 < bytes; offset += 128) {
    copy_128(to + offset, from + offset);
  }
  copy_128(to + bytes - 128, from + bytes - 128);
}

/// On Intel's processors, `rep movsb` is faster than our vectors.
inline bool avoids_movsb() noexcept {
#if defined(__x86_64__)
  static const bool avoids = has_wide_vectors() && !__builtin_cpu_is("intel");
  return avoids;
#else
  return false;
#endif
}

/// As `memcpy`. Above 2 KiB that uses `rep movsb`, which on Zen 3 is twenty times slower if `to` is less than 32 bytes
/// further into its page than `from`: as a large `std::vector` is than a buffer. This avoids that, and up to 16 KiB
/// also that instruction's slow start.
inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes) noexcept {
  if (bytes > 2 * kib && (bytes <= 16 * kib || (address_of(to) - address_of(from) - 1) % (4 * kib) < 31) &&
      avoids_movsb()) {
    copy_wide(to, from, bytes);
  } else {
    std::memcpy(to, from, bytes);
  }
}

}  // namespace hetero::detail
