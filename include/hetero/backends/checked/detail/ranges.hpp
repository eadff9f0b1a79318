// Ranges of addresses, and sets of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/box.hpp>
#include <map>

namespace hetero::detail::checked {

struct Bytes {
  std::uintptr_t first = 0;
  std::uintptr_t end = 0;

  static Bytes at(const void* data, std::size_t size) noexcept { return {address_of(data), address_of(data) + size}; }
  static Bytes around(const Box& box) noexcept { return at(box.data, box.extent()); }
  static Bytes row(const Box& box, std::size_t index) noexcept { return at(box.row(index), box.width); }

  bool empty() const noexcept { return first >= end; }
  std::size_t size() const noexcept { return end - first; }
  Bytes within(Bytes other) const noexcept { return {std::max(first, other.first), std::min(end, other.end)}; }
};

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
