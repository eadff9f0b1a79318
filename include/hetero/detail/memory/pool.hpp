// Caches a device's blocks, counts them, and frees each when its last user has finished.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/memory/address_map.hpp>
#include <hetero/detail/memory/idle_blocks.hpp>
#include <hetero/detail/sync/runtime.hpp>
#include <memory>
#include <mutex>
#include <utility>

namespace hetero::detail {

/// Each block holds a reference to its pool, so a buffer may outlive its Manager. The backend is never called under
/// the lock.
class Pool final : public RefCounted {
 public:
  struct Limits {
    std::size_t capacity;
    std::size_t cache;
    /// Blocks are not rounded up, so that every byte of a limit that the user has set can be used.
    bool exact;
  };

  /// Blocks whose owners are gone, but which a command still holds.
  struct Orphans {
    std::size_t count = 0;
    std::size_t bytes = 0;
    std::size_t weight = 0;
    /// The weight of the orphans that were left when no list could free any more. Never above `weight`.
    std::size_t stuck_weight = 0;
    /// The bits of the lists that hold orphans.
    std::uint64_t users = 0;
    std::uint64_t freed_so_far = 0;
  };

  /// The lists' scratch memory, in bytes. A claim lasts from taking a block until its commands have been appended.
  struct Scratch {
    std::size_t in_use = 0;
    std::size_t claimed = 0;
    /// The sum of the claims that have ended.
    std::size_t claimed_so_far = 0;
    std::uint64_t users = 0;
  };

  Pool(Ref<Runtime> runtime, Ref<AddressMap> addresses, std::shared_ptr<DevicePort> port, const Limits& limits)
      : runtime_{std::move(runtime)},
        addresses_{std::move(addresses)},
        port_{std::move(port)},
        largest_{std::min(limits.capacity, port_->properties().max_allocation)},
        exact_{limits.exact},
        cache_limit_{limits.cache},
        stats_{.capacity = limits.capacity} {
    foreign_.pool = this;
    foreign_.of_host = port_->properties().type == DeviceType::cpu;
    foreign_.references = 1;
  }

  Runtime& runtime() const noexcept { return *runtime_; }
  DevicePort& port() const noexcept { return *port_; }
  /// Of all the Manager's pools.
  AddressMap& addresses() const noexcept { return *addresses_; }
  std::size_t largest() const noexcept { return largest_; }

  /// Stands for memory that the pool did not allocate: the user's own, and that of an empty buffer.
  Allocation& foreign() noexcept { return foreign_; }

  /// The block of an empty buffer. Give it to `drop` like any other.
  Allocation* take_nothing() noexcept {
    retain();
    return &foreign_;
  }

  /// A cached block, or null.
  Allocation* take_idle(const BlockRequest& request) noexcept {
    const std::size_t capacity = capacity_for(request.bytes);
    const std::lock_guard lock{lock_};
    Allocation* block = idle_.take(request, capacity);
    return block != nullptr ? hand_out(*block, request) : nullptr;
  }

  /// A block from the backend, for which idle ones make room; null if there is none to be had.
  Allocation* take_new(const BlockRequest& request, const Call& call) {
    const std::size_t capacity = capacity_for(request.bytes);
    Allocation* block = grow(request, capacity, call);
    return block != nullptr || capacity == request.bytes ? block : grow(request, request.bytes, call);
  }

  /// The owner lets go. Never waits.
  void drop(Allocation& block) noexcept {
    if (runtime_->process.forked()) {
      return;
    }
    if (&block == &foreign_) {
      release();
      return;
    }
    std::unique_lock lock{lock_};
    // Relaxed: a span is checked on a thread that the user has ordered after this one.
    block.generation.store(block.generation.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    if (runtime_->host) [[unlikely]] {
      remove_owner(block);  // an orphan for a moment, so that `reclaim` tells the tools outside the lock
      lock.unlock();
      block.release();
    } else if (block.references.load() == 1 || block.references.fetch_sub(1) == 1) {
      recycle(block, lock);
    } else {
      remove_owner(block);
    }
  }

  /// Makes a recording or a mapping, which holds a reference, an owner too. Returns false, and changes nothing, if the
  /// block has no owner left.
  bool adopt(Allocation& block) noexcept {
    const std::lock_guard lock{lock_};
    block.owners += block.owners != 0 ? 1 : 0;
    return block.owners != 0;
  }

  /// Undoes `adopt`.
  void disown(Allocation& block) noexcept {
    const std::lock_guard lock{lock_};
    remove_owner(block);
  }

  /// The size of `block`, which may be null, if it is still the scratch memory of `list`; and otherwise 0.
  std::size_t scratch_bytes(const Allocation* block, const void* list) const noexcept {
    const std::lock_guard lock{lock_};
    return block != nullptr && block->scratch_of == list ? block->bytes : 0;
  }

  /// Claims `block` once more. Gives null unless it is still the scratch memory of `list`, and has at least `bytes`.
  Ref<Allocation> share_scratch(Allocation* block, const void* list, std::size_t bytes) noexcept {
    const std::lock_guard lock{lock_};
    if (block == nullptr || block->scratch_of != list || block->bytes < bytes || !block->retain_if_in_use()) {
      return {};
    }
    scratch_.claimed += block->bytes;
    return Ref<Allocation>::adopt(block);
  }

  /// The commands that use the block are in their list, and the claimant has let go of it.
  void end_claim(Ref<Allocation> block) noexcept {
    const std::size_t bytes = block->bytes;
    const std::uint64_t users = block->users.load();
    block = {};
    const std::lock_guard lock{lock_};
    scratch_.claimed -= bytes;
    scratch_.claimed_so_far += bytes;
    scratch_.users |= scratch_.in_use != 0 ? users : 0;
  }

  /// The last command lets go of an orphan, or of scratch memory.
  void reclaim(Allocation& block) noexcept {
    runtime_->host.memory(MemoryEvent::freed, {block.data, block.bytes});
    std::unique_lock lock{lock_};
    if (std::exchange(block.scratch_of, nullptr) != nullptr) {
      scratch_.in_use -= block.bytes;
      scratch_.users = scratch_.in_use != 0 ? scratch_.users : 0;
    } else {
      orphans_.bytes -= block.bytes;
      orphans_.weight -= weight_of(block.capacity);
      orphans_.stuck_weight = std::min(orphans_.stuck_weight, orphans_.weight);
      ++orphans_.freed_so_far;
      orphans_.users = --orphans_.count != 0 ? orphans_.users : 0;
    }
    recycle(block, lock);
  }

  /// Gives idle blocks back until their weight is at most `keep`.
  void trim(std::size_t keep) noexcept {
    std::unique_lock lock{lock_};
    while (idle_.weight() > keep) {
      give_back(*idle_.take_any(), lock);
    }
  }

  /// The Manager has gone, so nothing will be allocated again.
  void close() noexcept {
    Lock lock{lock_};
    cache_limit_ = 0;
    lock.unlock();
    trim(0);
  }

  MemoryStats stats() const noexcept {
    const std::lock_guard lock{lock_};
    return stats_;
  }

  /// Whether `bytes` would fit if every orphan were freed, and up to `scratch` bytes of scratch memory.
  bool could_fit(std::size_t bytes, std::size_t scratch) const noexcept {
    const std::lock_guard lock{lock_};
    return bytes <= stats_.capacity - (stats_.in_use - orphans_.bytes - std::min(scratch, scratch_.in_use));
  }

  /// No list can free any of the present orphans, so allocations need not wait for them.
  void note_orphans_stuck() noexcept {
    const std::lock_guard lock{lock_};
    orphans_.stuck_weight = orphans_.weight;
  }

  Orphans orphans() const noexcept {
    const std::lock_guard lock{lock_};
    return orphans_;
  }

  Scratch scratch() const noexcept {
    const std::lock_guard lock{lock_};
    return scratch_;
  }

  /// How many allocations wait for room. Meanwhile a list that is moving lets go of its scratch memory.
  std::atomic<std::size_t> waiters{0};

 private:
  using Lock = std::unique_lock<SpinLock>;

  std::size_t capacity_for(std::size_t bytes) const noexcept {
    return exact_ ? bytes : std::min(size_class_of(bytes), largest_);
  }

  static std::size_t scratch_in(const BlockRequest& request) noexcept {
    return request.scratch_of != nullptr ? request.bytes : 0;
  }

  Allocation* hand_out(Allocation& block, const BlockRequest& request) noexcept {
    block.bytes = request.bytes;
    block.owners = request.scratch_of == nullptr ? 1 : 0;
    block.scratch_of = request.scratch_of;
    scratch_.in_use += scratch_in(request);
    scratch_.claimed += scratch_in(request);
    block.users.store(0, std::memory_order_relaxed);       // published by the next line
    block.references.store(1, std::memory_order_release);  // pairs with the load in `retain_if_in_use`
    stats_.in_use += request.bytes;
    stats_.peak = std::max(stats_.peak, stats_.in_use);
    return &block;
  }

  void remove_owner(Allocation& block) noexcept {
    if (--block.owners == 0) {
      ++orphans_.count;
      orphans_.bytes += block.bytes;
      orphans_.weight += weight_of(block.capacity);
      orphans_.users |= block.users.load();
    }
  }

  Allocation* grow(const BlockRequest& request, std::size_t capacity, const Call& call) {
    Lock lock{lock_};
    while (capacity > stats_.capacity - stats_.reserved) {
      Allocation* victim = idle_.take_any();
      if (victim == nullptr) {
        return nullptr;
      }
      give_back(*victim, lock);
    }
    Allocation& block = spare_ != nullptr ? *std::exchange(spare_, spare_->next_idle) : records_.emplace_front();
    stats_.reserved += capacity;
    scratch_.claimed += scratch_in(request);  // for as long as the backend takes, too
    lock.unlock();

    block.pool = this;
    block.data = nullptr;
    block.capacity = capacity;
    block.alignment = request.alignment;
    block.kind = request.kind;
    block.of_host = foreign_.of_host;
    retain();
    try {
      block.data = static_cast<std::byte*>(port_->allocate(request.kind, capacity, request.alignment, call));
      if (block.data != nullptr) {
        addresses_->insert(block);
      }
    } catch (...) {
      lock.lock();
      scratch_.claimed -= scratch_in(request);
      give_back(block, lock);
      throw;
    }
    lock.lock();
    scratch_.claimed -= scratch_in(request);
    if (block.data == nullptr) {
      give_back(block, lock);
      return nullptr;
    }
    return hand_out(block, request);
  }

  void recycle(Allocation& block, Lock& lock) noexcept {
    // Relaxed: the lock orders this before the next `hand_out`.
    block.references.store(0, std::memory_order_relaxed);
    stats_.in_use -= block.bytes;
    if (idle_.weight() + weight_of(block.capacity) <= cache_limit_) {
      idle_.add(block);
    } else {
      recycle_into_full_cache(block, lock);
    }
  }

  [[gnu::noinline]] void recycle_into_full_cache(Allocation& block, Lock& lock) noexcept {
    const Ref self{this};  // the last block of a closed pool takes the pool with it
    if (weight_of(block.capacity) > cache_limit_) {
      give_back(block, lock);
    } else {
      idle_.add(block);
      while (idle_.weight() > cache_limit_) {
        give_back(*idle_.take_any(), lock);
      }
    }
    lock.unlock();
  }

  /// Lets go of the lock meanwhile. The caller holds a reference to the pool.
  void give_back(Allocation& block, Lock& lock) noexcept {
    stats_.reserved -= block.capacity;
    lock.unlock();
    if (block.data != nullptr) {
      addresses_->erase(block);
      port_->free(block.data, block.kind, block.capacity, block.alignment);
    }
    release();
    lock.lock();
    block.next_idle = std::exchange(spare_, &block);
  }

  const Ref<Runtime> runtime_;
  const Ref<AddressMap> addresses_;
  const std::shared_ptr<DevicePort> port_;
  const std::size_t largest_;
  const bool exact_;
  Allocation foreign_;

  alignas(cache_line) mutable SpinLock lock_;
  std::size_t cache_limit_;
  MemoryStats stats_;
  Orphans orphans_;
  Scratch scratch_;
  IdleBlocks idle_;
  std::forward_list<Allocation> records_;
  Allocation* spare_ = nullptr;  // records without a block
};

}  // namespace hetero::detail
