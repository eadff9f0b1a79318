// A pool's cache: blocks that nobody uses, sorted by size.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <hetero/detail/backend/allocation.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <utility>

namespace hetero::detail {

/// What a block counts for against a bound. The floor bounds the number of tiny blocks too.
inline std::size_t weight_of(std::size_t capacity) noexcept { return std::max(capacity, 4 * kib); }

/// Four sizes to each doubling, and never more than 2 MiB of waste.
inline std::size_t size_class_of(std::size_t bytes) noexcept {
  const std::size_t step = std::clamp(std::bit_floor(bytes) / 4, cache_line, 2 * mib);
  return (bytes + step - 1) & ~(step - 1);
}

/// The pool's lock guards the whole class.
class IdleBlocks {
 public:
  std::size_t weight() const noexcept { return weight_; }

  void add(Allocation& block) noexcept {
    block.next_idle = std::exchange(bins_[bin_of(block.capacity)], &block);
    weight_ += weight_of(block.capacity);
  }

  /// A block of exactly `capacity` bytes, the last used first, as it may still be in the processor's cache.
  Allocation* take(const BlockRequest& request, std::size_t capacity) noexcept {
    constexpr int longest_search = 16;
    Allocation** link = &bins_[bin_of(capacity)];
    for (int looked = 0; *link != nullptr && looked < longest_search; ++looked, link = &(*link)->next_idle) {
      const Allocation& block = **link;
      if (block.capacity == capacity && block.kind == request.kind &&
          (address_of(block.data) & (request.alignment - 1)) == 0) {
        return unlink(*link);
      }
    }
    return nullptr;
  }

  /// Empties one size after another, so that sizes which the program no longer asks for leave in their turn.
  Allocation* take_any() noexcept {
    if (weight_ == 0) {
      return nullptr;
    }
    while (bins_[victim_] == nullptr) {
      victim_ = (victim_ + 1) % bins_.size();
    }
    return unlink(bins_[victim_]);
  }

 private:
  static std::size_t bin_of(std::size_t capacity) noexcept {
    const auto shift = static_cast<std::size_t>(std::bit_width(capacity >> 3U));
    return shift * 4 + ((capacity >> shift) & 3U);
  }

  Allocation* unlink(Allocation*& link) noexcept {
    weight_ -= weight_of(link->capacity);
    return std::exchange(link, link->next_idle);
  }

  std::array<Allocation*, 256> bins_{};
  std::size_t weight_ = 0;
  std::size_t victim_ = 0;
};

}  // namespace hetero::detail
