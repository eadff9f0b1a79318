// Allocation as users see it: checked, and patient enough to wait for the frees that will come by themselves.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/core/manager_state.hpp>
#include <hetero/detail/core/raw_memory.hpp>

namespace hetero::detail {

HETERO_DETAIL_INLINE void Allocation::reclaim() noexcept { pool->reclaim(*this); }

HETERO_DETAIL_INLINE void DropBlock::operator()(Allocation* block) const noexcept { block->pool->drop(*block); }

HETERO_DETAIL_INLINE Allocation& foreign_block(const DeviceState& device) noexcept { return device.memory->foreign(); }

/// Tries `done` until it succeeds, or no list that uses one of the pool's orphans is `coming` to its present end.
template <std::predicate Done>
void await_frees(ManagerState& manager, const Pool& pool, bool (ListState::*coming)(Position) noexcept, Done done) {
  if (WorkScope::active()) {
    done();
    return;
  }
  for (;;) {
    const Pool::Orphans orphans = pool.orphans();
    const auto lists = manager.list_ends(nullptr, orphans.users);
    // One list at a time, so that those which are held cost one look each, and not one for each pause.
    for (bool progressing = true; std::exchange(progressing, false);) {
      for (const auto& end : lists) {
        for (Backoff backoff; end.list->poll_scheduler(end.position), (*end.list.*coming)(end.position);
             backoff.pause()) {
          progressing = true;
          pool.runtime().caller_polls.run();
          if (done()) {
            return;
          }
        }
      }
      if (done()) {
        return;
      }
    }
    // Another thread may have taken what was freed, and left orphans of its own.
    if (const Pool::Orphans now = pool.orphans();
        now.freed_so_far == orphans.freed_so_far && now.count == orphans.count) {
      return;
    }
  }
}

[[gnu::noinline]] inline Allocation* allocate_uncached(const DeviceState& device, Pool& pool,
                                                       const BlockRequest& request, const Call& call) {
  Allocation* block = nullptr;
  const auto reused = [&] { return (block = pool.take_idle(request)) != nullptr; };
  const auto taken = [&] { return reused() || (block = pool.take_new(request, call)) != nullptr; };
  // A loop that drops buffers faster than its lists finish with them is slowed down here.
  const auto few_orphans = [&] {
    const Pool::Orphans orphans = pool.orphans();
    return orphans.count < 4 || orphans.weight - orphans.stuck_weight <= std::max(256 * mib, orphans.stuck_weight / 4);
  };
  if (!few_orphans()) {
    await_frees(*device.manager, pool, &ListState::is_progressing, [&] { return reused() || few_orphans(); });
    if (block == nullptr && !few_orphans() && !WorkScope::active()) {
      pool.note_orphans_stuck();
    }
  }
  if (block != nullptr || taken()) {
    return block;
  }
  await_frees(*device.manager, pool, &ListState::will_reach, [&] {
    // Other pools may draw on the same memory.
    return taken() || !pool.could_fit(request.bytes) || (device.manager->trim_all(), taken());
  });
  if (block == nullptr) {
    const MemoryStats stats = pool.stats();
    call.fail(Errc::out_of_memory, "device ", device.index, " has no room for ", request.bytes, " bytes; ",
              stats.in_use, " of ", stats.capacity, " are in use");
  }
  return block;
}

[[gnu::noinline]] inline OwnedBlock allocate_observed(const DeviceState& device, Pool& pool,
                                                      const BlockRequest& request, const Call& call) {
  const Probe& host = pool.runtime().host;
  host.request(device.index, request.bytes, call);
  Allocation* idle = pool.take_idle(request);
  OwnedBlock block{idle != nullptr ? idle : allocate_uncached(device, pool, request, call)};
  host.memory(MemoryEvent::allocated, {block->data, block->bytes}, call);
  return block;
}

HETERO_DETAIL_INLINE OwnedBlock allocate(const DeviceState& device, BlockRequest request, const Call& call) {
  Pool& pool = request.kind == MemoryKind::pinned ? *device.pinned : *device.memory;
  if (!std::has_single_bit(request.alignment) || request.alignment > gib) {
    call.fail(Errc::invalid_argument, "the alignment ", request.alignment, " is not a power of two up to ", gib);
  }
  if (request.bytes > pool.largest()) {
    call.fail(Errc::out_of_memory, request.bytes, " bytes were asked for; the most that device ", device.index,
              " can give is ", pool.largest());
  }
  request.alignment = std::max(request.alignment, cache_line);
  if (pool.runtime().host && request.bytes != 0) [[unlikely]] {
    return allocate_observed(device, pool, request, call);
  }
  Allocation* block = request.bytes == 0 ? pool.take_nothing() : pool.take_idle(request);
  return OwnedBlock{block != nullptr ? block : allocate_uncached(device, pool, request, call)};
}

HETERO_DETAIL_INLINE void* allocate_raw(const DeviceState& device, MemoryKind kind, std::size_t bytes,
                                        std::size_t alignment, const Call& call) {
  std::byte* memory = allocate(device, {kind, std::max<std::size_t>(bytes, 1), alignment}, call).release()->data;
  device.runtime().host.memory(MemoryEvent::raw, {memory});
  return memory;
}

HETERO_DETAIL_INLINE bool free_raw(const DeviceState& device, void* memory) noexcept {
  if (device.runtime().process.forked()) {
    return true;
  }
  const OwnedBlock owner{device.manager->block_of(memory).get()};
  if (owner) {
    device.runtime().host.memory(MemoryEvent::returned, {static_cast<std::byte*>(memory)});
  }
  return owner != nullptr;
}

}  // namespace hetero::detail
