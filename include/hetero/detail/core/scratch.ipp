// A list's scratch memory: one block for all its pending commands, which goes back to the pool after the last of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/core/handles.hpp>
#include <hetero/detail/list/list_state.hpp>
#include <utility>

namespace hetero::detail {

HETERO_DETAIL_INLINE Ref<Allocation> ListState::claim_scratch(const ScratchSize& size, const Call& call) {
  Allocation*& scratch = memory_.scratch;
  const auto pending = [&] { return pool_->scratch_bytes(scratch, this); };
  const auto take = [&](std::size_t bytes) {
    scratch = allocate(*device_, {MemoryKind::device, bytes, cache_line, this}, call).release();
    scratch->note_users(user_bit());
    return Ref<Allocation>::adopt(scratch);
  };
  // A list that is never idle would keep its block for good, so it runs dry while another thread waits for room.
  for (Backoff backoff; pool_->waiters.load() != 0 && !WorkScope::active() && pending() != 0 && is_progressing(count_);
       backoff.pause()) {
    poll_scheduler(count_);
    runtime().caller_polls.run();
  }
  if (const std::size_t held = pending(); size.wanted > held) {
    // Growing by half or more keeps the sum of the outgrown blocks in proportion to the largest.
    const std::size_t ample = std::max(size.wanted, held + (held / 2));
    const MemoryStats stats = pool_->stats();
    try {
      if (ample > size.least && ample <= (stats.capacity - stats.in_use) / 4) {
        return take(ample);
      }
    } catch (const Error& error) {
      if (error.code() != Errc::out_of_memory) {
        throw;
      }
    }
  }
  Ref<Allocation> shared = pool_->share_scratch(scratch, this, size.least);
  return shared || size.least == 0 ? shared : take(size.least);
}

HETERO_DETAIL_INLINE void ScratchClaim::end() noexcept {
  Pool& pool = *block_->pool;
  pool.end_claim(std::move(block_));
}

}  // namespace hetero::detail
