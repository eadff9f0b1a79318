// The record of one block of memory, and finding the block that a pointer is in.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hetero/base/arithmetic.hpp>
#include <hetero/base/ref.hpp>
#include <hetero/base/waiting.hpp>
#include <hetero/core/backend.hpp>
#include <map>
#include <mutex>

namespace hetero::detail {

class Pool;

/// Records last as long as their pool, so a span of a dead buffer can still be told by its generation.
struct Allocation {
  // Relaxed: the caller already has a reference, so nothing is published.
  void retain() noexcept { references.fetch_add(1, std::memory_order_relaxed); }
  inline void release() noexcept;

  /// Notes the lists, one bit each, that an allocation must watch if it is to wait for this block.
  void note_users(std::uint64_t lists) noexcept {
    if ((users.load() & lists) != lists) {
      users.fetch_or(lists);
    }
  }

  Pool* pool = nullptr;
  std::byte* data = nullptr;
  std::size_t capacity = 0;
  std::size_t alignment = 0;
  std::size_t bytes = 0;
  MemoryKind kind = MemoryKind::device;
  /// Rises when the owner lets go.
  std::atomic<std::uint32_t> generation{0};
  /// The buffer, and each live recording that uses it. Guarded by the pool's lock.
  std::size_t owners = 0;
  Allocation* next_idle = nullptr;
  std::atomic<std::uint64_t> users{0};
  /// The owner's, and one for each command that uses the block. 0 while it is idle.
  std::atomic<std::size_t> references{0};
};

/// Whether the memory of `block`, which may be null, is unknown to every device.
inline bool pageable(const Allocation* block) noexcept {
  return block == nullptr || block->kind == MemoryKind::pageable;
}

/// Every block of one Manager.
class AddressMap final : public RefCounted {
 public:
  void insert(Allocation& block) {
    const std::lock_guard lock{lock_};
    by_end_.emplace(address_of(block.data) + block.capacity, &block);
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

  /// The block in use that `pointer` is in, with a reference for the caller; null if there is none.
  Allocation* retain_block_of(const void* pointer) noexcept {
    const std::lock_guard lock{lock_};
    Allocation* block = find(pointer);
    std::size_t references = block != nullptr ? block->references.load() : 0;
    while (references != 0 && !block->references.compare_exchange_weak(references, references + 1)) {
    }
    return references != 0 ? block : nullptr;
  }

 private:
  Allocation* find(const void* pointer) const noexcept {
    const auto entry = by_end_.upper_bound(address_of(pointer));
    return entry != by_end_.end() && address_of(entry->second->data) <= address_of(pointer) ? entry->second : nullptr;
  }

  SpinLock lock_;
  std::map<std::uintptr_t, Allocation*> by_end_;
};

}  // namespace hetero::detail
