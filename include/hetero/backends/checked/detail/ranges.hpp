// Ranges of addresses, and sets of them.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/observe/probe.hpp>
#include <iterator>
#include <map>

namespace hetero::detail::checked {

struct Bytes {
  std::uintptr_t first = 0;
  std::uintptr_t end = 0;

  static Bytes at(const void* data, std::size_t size) noexcept { return {address_of(data), address_of(data) + size}; }
  static Bytes around(const MemoryAccess& access) noexcept { return at(access.data, access.extent()); }

  bool empty() const noexcept { return first >= end; }
  std::size_t size() const noexcept { return end - first; }
  Bytes within(Bytes other) const noexcept { return {std::max(first, other.first), std::min(end, other.end)}; }
};

template <std::invocable<std::byte*> Visit>
void for_each_row(const MemoryAccess& access, Visit visit) {
  for (std::size_t slice = 0; slice < access.depth; ++slice) {
    for (std::size_t row = 0; row < access.height; ++row) {
      visit(access.data + slice * access.slice_pitch + row * access.row_pitch);
    }
  }
}

class ByteSet {
 public:
  void add(Bytes bytes) {
    auto next = first_by_end_.lower_bound(bytes.first);
    while (next != first_by_end_.end() && next->second <= bytes.end) {
      bytes = {std::min(bytes.first, next->second), std::max(bytes.end, next->first)};
      next = first_by_end_.erase(next);
    }
    first_by_end_.emplace_hint(next, bytes.end, bytes.first);
  }

  /// The first part of `bytes` that is not in the set; empty if there is none.
  Bytes first_gap(Bytes bytes) const noexcept {
    auto next = first_by_end_.upper_bound(bytes.first);
    if (next != first_by_end_.end() && next->second <= bytes.first) {
      bytes.first = (next++)->first;
    }
    return {bytes.first, next != first_by_end_.end() ? std::min(bytes.end, next->second) : bytes.end};
  }

 private:
  std::map<std::uintptr_t, std::uintptr_t> first_by_end_;  // no two ranges touch
};

}  // namespace hetero::detail::checked
