// Allocation as users see it: checked, and patient enough to wait for the frees that will come by themselves.
#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <gsl/util>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/core/manager_state.hpp>
#include <hetero/detail/core/raw_memory.hpp>

namespace hetero::detail {

HETERO_DETAIL_INLINE void Allocation::reclaim() noexcept { pool->reclaim(*this); }

HETERO_DETAIL_INLINE void DropBlock::operator()(Allocation* block) const noexcept { block->pool->drop(*block); }

HETERO_DETAIL_INLINE Allocation& foreign_block(const DeviceState& device) noexcept { return device.memory->foreign(); }

/// Tries `done` until it succeeds, or no list that has one of the bits of `users` is `coming` to its present end.
/// Returns whether it has succeeded.
template <std::predicate Done>
bool await_lists(const DeviceState& device, std::uint64_t users, bool (ListState::*coming)(Position) noexcept,
                 Done done) {
  if (WorkScope::active()) {
    return done();
  }
  const auto lists = device.manager->list_ends(nullptr, users);
  // One list at a time, so that those which are held cost one look each, and not one for each pause.
  for (bool progressing = true; std::exchange(progressing, false);) {
    for (const auto& end : lists) {
      for (Backoff backoff;; backoff.pause()) {
        end.list->poll_scheduler(end.position);
        if (!(*end.list.*coming)(end.position)) {
          break;
        }
        progressing = true;
        device.runtime().caller_polls.run();
        if (done()) {
          return true;
        }
      }
    }
    if (done()) {
      return true;
    }
  }
  return false;
}

/// Whether another thread may have taken what was freed since `before`, and left orphans of its own.
inline bool orphans_changed(const Pool& pool, const Pool::Orphans& before) noexcept {
  const Pool::Orphans now = pool.orphans();
  return now.freed_so_far != before.freed_so_far || now.count != before.count;
}

/// Slows a loop that drops buffers faster than its lists finish with them. Gives a block if one comes free meanwhile.
inline Allocation* await_few_orphans(const DeviceState& device, Pool& pool, const BlockRequest& request) {
  Allocation* block = nullptr;
  const auto few = [&] {
    const Pool::Orphans orphans = pool.orphans();
    return orphans.count < 4 || orphans.weight - orphans.stuck_weight <= std::max(256 * mib, orphans.stuck_weight / 4);
  };
  const auto done = [&] { return (block = pool.take_idle(request)) != nullptr || few(); };
  while (!few()) {
    const Pool::Orphans before = pool.orphans();
    if (await_lists(device, before.users, &ListState::is_progressing, done) || WorkScope::active()) {
      break;
    }
    if (!orphans_changed(pool, before)) {
      pool.note_orphans_stuck();
      break;
    }
  }
  return block;
}

inline Allocation* take_block(Pool& pool, const BlockRequest& request, const Call& call) {
  Allocation* idle = pool.take_idle(request);
  return idle != nullptr ? idle : pool.take_new(request, call);
}

/// Waits for the blocks that queued work will free. The program cannot see a list's scratch memory, and so may have
/// a host function wait for this very thread: such memory is waited for only while its list moves.
inline Allocation* await_room(const DeviceState& device, Pool& pool, const BlockRequest& request, const Call& call) {
  ++pool.waiters;
  const auto leave = gsl::finally([&] { --pool.waiters; });
  Allocation* block = nullptr;
  const auto taken = [&] { return (block = take_block(pool, request, call)) != nullptr; };
  const auto decided = [&](std::size_t scratch_to_come) {
    if (taken() || !pool.could_fit(request.bytes, scratch_to_come)) {
      return true;
    }
    device.manager->trim_all();  // other pools may draw on the same memory
    return taken();
  };
  for (Backoff backoff;; backoff.pause()) {
    const Pool::Scratch scratch = pool.scratch();
    const Pool::Orphans orphans = pool.orphans();
    if (scratch.users != 0) {
      await_lists(device, scratch.users, &ListState::is_progressing, [&] { return decided(SIZE_MAX); });
    }
    if (block == nullptr) {
      await_lists(device, orphans.users, &ListState::will_reach, [&] { return decided(0); });
    }
    // What other threads have claimed since may be for commands that these waits did not know of.
    const Pool::Scratch now = pool.scratch();
    const std::size_t claimed = now.claimed + (now.claimed_so_far - scratch.claimed_so_far);
    if (block != nullptr || WorkScope::active() || !pool.could_fit(request.bytes, claimed) ||
        (claimed == 0 && !orphans_changed(pool, orphans))) {
      return block;
    }
  }
}

[[gnu::noinline]] inline Allocation* allocate_uncached(const DeviceState& device, Pool& pool,
                                                       const BlockRequest& request, const Call& call) {
  Allocation* block = await_few_orphans(device, pool, request);
  block = block != nullptr ? block : take_block(pool, request, call);
  block = block != nullptr ? block : await_room(device, pool, request, call);
  if (block == nullptr) {
    const MemoryStats stats = pool.stats();
    call.fail(Errc::out_of_memory, "device ", device.index, " has no room for ", request.bytes,
              request.scratch_of != nullptr ? " bytes of scratch memory; " : " bytes; ", stats.in_use, " of ",
              stats.capacity, " are in use");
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
