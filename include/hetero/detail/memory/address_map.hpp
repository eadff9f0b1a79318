// Finding the block that a pointer is in.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <hetero/detail/backend/allocation.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <map>
#include <mutex>

namespace hetero::detail {

/// Every block of one Manager.
class AddressMap final : public RefCounted {
 public:
  void insert(Allocation& block) {
    const std::lock_guard lock{lock_};
    by_end_.emplace(address_of(block.data) + block.capacity, &block);
    lowest_ = std::min(lowest_.load(), address_of(block.data));
    highest_ = std::max(highest_.load(), address_of(block.data) + block.capacity);
  }

  void erase(const Allocation& block) noexcept {
    const std::lock_guard lock{lock_};
    by_end_.erase(address_of(block.data) + block.capacity);
  }

  /// Whether `pointer` is in a device's block, in use or idle.
  bool covers(const void* pointer) noexcept {
    const std::lock_guard lock{lock_};
    return !pageable(find(pointer));
  }

  /// The block in use that `pointer` is in, if there is one.
  Ref<Allocation> block_of(const void* pointer) noexcept {
    const std::lock_guard lock{lock_};
    Allocation* block = find(pointer);
    return Ref<Allocation>::adopt(block != nullptr && block->retain_if_in_use() ? block : nullptr);
  }

  /// The block in use that `word` points into, or to the end of. Most words that are no such pointer take no lock.
  Ref<Allocation> block_at(std::uintptr_t word) noexcept {
    if (word < lowest_.load() || word > highest_.load()) {
      return {};
    }
    Ref<Allocation> block = block_of(std::bit_cast<const void*>(word));
    return block ? std::move(block) : block_of(std::bit_cast<const void*>(word - 1));
  }

 private:
  Allocation* find(const void* pointer) const noexcept {
    const auto entry = by_end_.upper_bound(address_of(pointer));
    return entry != by_end_.end() && address_of(entry->second->data) <= address_of(pointer) ? entry->second : nullptr;
  }

  SpinLock lock_;
  std::map<std::uintptr_t, Allocation*> by_end_;
  // Of all the blocks that there have been. They change under the lock.
  std::atomic<std::uintptr_t> lowest_{UINTPTR_MAX};
  std::atomic<std::uintptr_t> highest_{0};
};

}  // namespace hetero::detail
