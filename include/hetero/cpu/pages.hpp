// Host memory, in huge pages where a block is large enough for one.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <hetero/base/arithmetic.hpp>

namespace hetero::detail::cpu {

inline constexpr std::size_t huge_page = 2 * mib;

/// Null when memory is short.
inline void* allocate_pages(std::size_t bytes, std::size_t alignment) noexcept {
  if (bytes < huge_page) {
    void* memory = nullptr;
    return posix_memalign(&memory, alignment, bytes) == 0 ? memory : nullptr;
  }
  // Maps too much, and unmaps what lies on either side of the aligned part.
  const std::size_t length = round_up(bytes, huge_page);
  const std::size_t slack = std::max(alignment, huge_page);
  void* mapping = mmap(nullptr, length + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    return nullptr;
  }
  const std::size_t head = round_up(address_of(mapping), slack) - address_of(mapping);
  std::byte* memory = static_cast<std::byte*>(mapping) + head;
  if (head != 0) {
    munmap(mapping, head);
  }
  munmap(memory + length, slack - head);
  madvise(memory, bytes / huge_page * huge_page, MADV_HUGEPAGE);  // advice: without it the memory is only slower
  return memory;
}

inline void free_pages(void* memory, std::size_t bytes) noexcept {
  if (bytes < huge_page) {
    std::free(memory);
  } else {
    munmap(memory, round_up(bytes, huge_page));
  }
}

}  // namespace hetero::detail::cpu
