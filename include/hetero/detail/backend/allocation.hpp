// The record of one block of memory.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/ref.hpp>
#include <memory>

namespace hetero::detail {

class Pool;

/// A pageable block is a layer's own host memory, on record only so that commands keep it alive.
enum class MemoryKind { device, pinned, shared, pageable };

struct BlockRequest {
  MemoryKind kind;
  std::size_t bytes;
  std::size_t alignment;
  /// For scratch memory, the list that it is for. Such a block has no owner, and the caller has a claim on it.
  const void* scratch_of = nullptr;
};

/// Records last as long as their pool, so a span of a dead buffer can still be told by its generation.
struct Allocation {
  // Relaxed: the caller already has a reference, so nothing is published.
  void retain() noexcept { references.fetch_add(1, std::memory_order_relaxed); }

  /// For a caller that has no reference. Returns false if the last one has gone.
  bool retain_if_in_use() noexcept {
    std::size_t count = 1;  // a guess, as a load would fetch the cache line a second time
    while (count != 0 && !references.compare_exchange_weak(count, count + 1)) {
    }
    return count != 0;
  }

  void release() noexcept {
    if (references.fetch_sub(1) == 1) {
      reclaim();
    }
  }

  /// Gives it back to its pool, which the last reference does.
  void reclaim() noexcept;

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
  /// Its device is the host.
  bool of_host = false;
  /// Rises when the owner lets go.
  std::atomic<std::uint32_t> generation{0};
  /// The buffer, and each live recording that uses it. Guarded by the pool's lock.
  std::size_t owners = 0;
  /// The list whose scratch memory it is, if any. Guarded by the pool's lock.
  const void* scratch_of = nullptr;
  Allocation* next_idle = nullptr;
  std::atomic<std::uint64_t> users{0};
  /// The owner's, and one for each command that uses the block. 0 while it is idle.
  std::atomic<std::size_t> references{0};
};

template <>
struct CountedAs<Allocation> {
  using Type = Allocation;
};

struct DropBlock {
  void operator()(Allocation* block) const noexcept;
};

/// The owner's hold on a block. Commands that use the block keep it alive after that has gone.
using OwnedBlock = std::unique_ptr<Allocation, DropBlock>;

/// Whether the memory of `block`, which may be null, is unknown to every device.
inline bool pageable(const Allocation* block) noexcept {
  return block == nullptr || block->kind == MemoryKind::pageable;
}

/// Whether the memory of `block`, which may be null, is the program's own, and so is kept alive by no command.
inline bool borrowed(const Allocation* block) noexcept { return block == nullptr || block->bytes == 0; }

/// Whether a GPU's driver knows the memory of `block`, which may be null.
inline bool of_gpu(const Allocation* block) noexcept { return !pageable(block) && !block->of_host; }

/// Whether the host may touch the memory of `block`, which may be null.
inline bool host_can_touch(const Allocation* block) noexcept {
  return block == nullptr || block->of_host || block->kind != MemoryKind::device;
}

}  // namespace hetero::detail
