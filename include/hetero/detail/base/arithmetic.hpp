// Size arithmetic that cannot wrap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/call.hpp>

namespace hetero::detail {

inline constexpr std::size_t kib = 1024;
inline constexpr std::size_t mib = 1024 * kib;
inline constexpr std::size_t gib = 1024 * mib;
inline constexpr std::size_t cache_line = 64;

inline std::size_t checked_product(std::size_t a, std::size_t b, const Call& call) {
  std::size_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    call.fail(Errc::invalid_argument, "the size ", a, " * ", b, " overflows");
  }
  return product;
}

inline std::size_t checked_sum(std::size_t a, std::size_t b, const Call& call) {
  std::size_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    call.fail(Errc::invalid_argument, "the size ", a, " + ", b, " overflows");
  }
  return sum;
}

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) noexcept {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

/// The caller knows that the result fits.
constexpr std::size_t round_up(std::size_t value, std::size_t multiple) noexcept {
  return divide_up(value, multiple) * multiple;
}

inline std::uintptr_t address_of(const void* pointer) noexcept { return reinterpret_cast<std::uintptr_t>(pointer); }

/// Whether two byte ranges, neither empty, share a byte.
inline bool intersect(const void* a, std::size_t a_bytes, const void* b, std::size_t b_bytes) noexcept {
  return address_of(a) - address_of(b) < b_bytes || address_of(b) - address_of(a) < a_bytes;
}

/// Throws `overlap` if the two sides of a copy of `bytes` do.
inline void refuse_overlap(const void* to, const void* from, std::size_t bytes, const Call& call) {
  if (bytes != 0 && intersect(to, bytes, from, bytes)) {
    call.fail(Errc::overlap, "the ", bytes, " bytes at ", Hex{address_of(to)}, " and at ", Hex{address_of(from)},
              " overlap");
  }
}

}  // namespace hetero::detail
