// Pages of host memory, and blocks in huge pages where they are large enough for one.
#pragma once

#include <sys/mman.h>
#include <unistd.h>
#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <hetero/detail/base/arithmetic.hpp>
#include <span>

namespace hetero::detail {

inline constexpr std::size_t huge_page = 2 * mib;

inline std::size_t page_size() noexcept { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

enum class Protection { none = PROT_NONE, read_only = PROT_READ, read_write = PROT_READ | PROT_WRITE };

/// Filled with zeros; empty when memory is short.
inline std::span<std::byte> map_pages(std::size_t bytes, Protection protection = Protection::read_write) noexcept {
  void* pages = mmap(nullptr, bytes, static_cast<int>(protection), MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages != MAP_FAILED ? std::span{static_cast<std::byte*>(pages), bytes} : std::span<std::byte>{};
}

inline void unmap_pages(std::span<std::byte> pages) noexcept {
  if (!pages.empty()) {
    munmap(pages.data(), pages.size());
  }
}

/// Fails only when the process has too many mappings.
inline bool protect_pages(std::span<std::byte> pages, Protection protection) noexcept {
  return mprotect(pages.data(), pages.size(), static_cast<int>(protection)) == 0;
}

/// Advice: without it the memory is only slower.
inline void prefer_huge_pages(std::span<std::byte> pages) noexcept {
  madvise(pages.data(), pages.size(), MADV_HUGEPAGE);
}

/// Null when memory is short.
inline void* allocate_pages(std::size_t bytes, std::size_t alignment) noexcept {
  if (bytes < huge_page) {
    void* memory = nullptr;
    return posix_memalign(&memory, alignment, bytes) == 0 ? memory : nullptr;
  }
  // Maps too much, and unmaps what lies on either side of the aligned part.
  const std::size_t length = round_up(bytes, huge_page);
  const std::size_t slack = std::max(alignment, huge_page);
  const std::span mapping = map_pages(length + slack);
  if (mapping.empty()) {
    return nullptr;
  }
  const std::size_t head = -address_of(mapping.data()) % slack;
  unmap_pages(mapping.first(head));
  unmap_pages(mapping.subspan(head + length));
  prefer_huge_pages(mapping.subspan(head, bytes / huge_page * huge_page));
  return &mapping[head];
}

inline void free_pages(void* memory, std::size_t bytes) noexcept {
  if (bytes < huge_page) {
    std::free(memory);
  } else {
    munmap(memory, round_up(bytes, huge_page));
  }
}

}  // namespace hetero::detail
