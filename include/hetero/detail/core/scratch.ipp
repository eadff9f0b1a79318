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
  // Growing by half or more keeps the sum of the outgrown blocks in proportion to the largest.
  const std::size_t pending = pool_->scratch_bytes(scratch_, this);
  std::size_t bytes = size.wanted <= pending ? size.wanted : std::max(size.wanted, pending + (pending / 2));
  if (bytes > std::max(pending, size.least)) {
    const MemoryStats stats = pool_->stats();
    bytes = bytes <= std::min((stats.capacity - stats.in_use) / 4, pool_->largest()) ? bytes : size.least;
  }
  if (bytes == 0) {
    return {};
  }
  if (pending >= bytes && pool_->waiters.load() == 0) {
    if (Ref<Allocation> shared = pool_->share_scratch(scratch_, this, bytes)) {
      return shared;
    }
  }
  try {
    scratch_ = allocate(*device_, {MemoryKind::device, bytes, cache_line, this}, call).release();
    scratch_->note_users(user_bit_);
    return Ref<Allocation>::adopt(scratch_);
  } catch (const Error&) {
    Ref<Allocation> shared = pool_->share_scratch(scratch_, this, size.least);
    if (!shared && size.least != 0) {
      throw;
    }
    return shared;
  }
}

HETERO_DETAIL_INLINE void ScratchClaim::end() noexcept {
  Pool& pool = *block_->pool;
  pool.end_claim(std::move(block_));
}

}  // namespace hetero::detail
