// A long block on its way to or from another host, outside the ring of slots.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <hetero/mpi/detail/block.hpp>
#include <hetero/mpi/detail/ring.hpp>

namespace hetero::detail {

/// MPI is given the user's own memory where it can take that. Otherwise the block is staged: one piece is copied
/// through pinned memory while MPI moves the other.
class FarBlock {
 public:
  /// Both ranks cut the block into pieces of `piece_bytes`. `pieces` is the link's ring for them, and is empty.
  FarBlock(const Block& block, bool sends, bool staged, Ring& pieces, std::size_t piece_bytes) noexcept
      : block_{&block}, sends_{sends}, staged_{staged}, pieces_{&pieces}, piece_bytes_{piece_bytes} {}

  bool done() const noexcept { return start_of(taken_) == block_->bytes(); }
  /// Whether MPI has none of its pieces.
  bool idle() const noexcept { return pieces_->unconsumed() == 0; }
  /// Of a block that is being sent.
  std::size_t bytes_read() const noexcept { return start_of(posted_); }

  /// Takes back a piece that MPI has finished, and gives it the next. Writes no more than the block's first `writable`
  /// bytes. Returns whether anything moved.
  bool step(std::size_t writable, DeviceMemory& device, const Call& call) {
    const bool takes = taken_ != posted_ - pieces_->unconsumed() && start_of(taken_ + 1) <= writable;
    if (takes && staged_ && !sends_) {
      block_->copy(false, start_of(taken_), place_of(taken_, device, call), device, call);
    }
    taken_ += takes ? 1 : 0;
    if (start_of(posted_) == block_->bytes() || posted_ - taken_ == staging_.size()) {
      return takes;
    }
    const Data place = place_of(posted_, device, call);
    if (staged_ && sends_) {
      block_->copy(true, start_of(posted_), place, device, call);
    }
    Slot& slot = pieces_->next();
    slot.piece = place.data();
    slot.total = place.size();
    pieces_->publish();
    ++posted_;
    return true;
  }

  /// Keeps its memory for good, as MPI may still use that.
  void leak() const noexcept {
    for (const OwnedBlock& staging : staging_) {
      leave_to_mpi(staged_ ? staging.get() : block_->allocation.get());
    }
  }

 private:
  std::size_t start_of(std::size_t piece) const noexcept { return std::min(piece * piece_bytes_, block_->bytes()); }

  Data place_of(std::size_t piece, const DeviceMemory& device, const Call& call) {
    const std::size_t bytes = start_of(piece + 1) - start_of(piece);
    OwnedBlock& staging = staging_[piece % staging_.size()];
    if (staged_ && !staging) {
      staging = device.allocate_staging(bytes, call);
    }
    return {staged_ ? staging->data : block_->start() + start_of(piece), bytes};
  }

  const Block* block_;
  bool sends_;
  bool staged_;
  Ring* pieces_;
  std::size_t piece_bytes_;
  std::size_t posted_ = 0;
  std::size_t taken_ = 0;  // pieces that are finished with
  std::array<OwnedBlock, 2> staging_;
};

}  // namespace hetero::detail
