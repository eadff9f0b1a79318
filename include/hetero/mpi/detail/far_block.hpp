// A long block on its way to or from another host, outside the ring.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <hetero/detail/core/handles.hpp>
#include <hetero/mpi/detail/host_link.hpp>
#include <hetero/mpi/detail/pattern.hpp>
#include <span>
#include <utility>

namespace hetero::detail {

/// MPI is given the user's own memory where it can take that. Otherwise the block is staged: one piece is copied
/// through pinned memory while MPI moves the other.
class FarBlock {
 public:
  /// What each step needs of its exchange.
  struct Setting {
    const Side& side;
    std::size_t rank;
    const DeviceState& device;
    CopyLists& copy_lists;
    const Call& call;
  };

  /// Both ranks cut it into pieces of `piece_bytes`. `queue` has none unfinished.
  void begin(PieceQueue& queue, std::size_t total, std::size_t piece_bytes, bool staged) noexcept {
    queue_ = &queue;
    first_ = queue.posted();
    total_ = total;
    piece_bytes_ = piece_bytes;
    staged_ = staged;
    posted_ = taken_ = 0;
  }

  bool active() const noexcept { return queue_ != nullptr; }
  bool done() const noexcept { return taken_ * piece_bytes_ >= total_; }
  /// Whether MPI has none of its pieces.
  bool idle() const noexcept { return queue_ == nullptr || queue_->finished() == queue_->posted(); }
  /// Of a block that is being sent.
  std::size_t bytes_read() const noexcept { return std::min(posted_ * piece_bytes_, total_); }

  /// Each of these returns whether anything moved.
  bool send(const Setting& setting) {
    const std::size_t finished = queue_->finished() - first_;
    const bool moved = std::exchange(taken_, finished) != finished;
    if (!has_room()) {
      return moved;
    }
    const std::span piece = place_of(posted_, setting);
    staged_ ? copy(true, posted_, piece, setting) : void();
    return post(piece);
  }

  /// It writes no more than the first `writable` bytes.
  bool receive(const Setting& setting, std::size_t writable) {
    bool moved = false;
    if (taken_ != queue_->finished() - first_ && std::min((taken_ + 1) * piece_bytes_, total_) <= writable) {
      staged_ ? copy(false, taken_, place_of(taken_, setting), setting) : void();
      ++taken_;
      moved = true;
    }
    while (has_room()) {
      moved = post(place_of(posted_, setting));
    }
    return moved;
  }

  /// With `leak`, its pinned memory stays for good, as MPI may still use that.
  void end(bool leak = false) noexcept {
    for (OwnedBlock& block : staging_) {
      leak&& block ? block->retain() : void();
      block.reset();
    }
    queue_ = nullptr;
  }

 private:
  bool has_room() const noexcept { return posted_ * piece_bytes_ < total_ && posted_ - taken_ < PieceQueue::capacity; }

  bool post(std::span<std::byte> piece) noexcept {
    queue_->post(piece);
    ++posted_;
    return true;
  }

  std::span<std::byte> place_of(std::size_t piece, const Setting& setting) {
    const std::size_t bytes = std::min(piece_bytes_, total_ - (piece * piece_bytes_));
    if (!staged_) {
      return {setting.side.start_of(setting.rank) + (piece * piece_bytes_), bytes};
    }
    OwnedBlock& block = staging_[piece % staging_.size()];
    if (!block) {
      const WorkScope never_waits_for_frees;
      block = allocate(setting.device, {MemoryKind::pinned, bytes, 1}, setting.call);
    }
    return {block->data, bytes};
  }

  void copy(bool out, std::size_t piece, std::span<std::byte> packed, const Setting& setting) const {
    setting.side.transfer(out, setting.rank, piece * piece_bytes_, packed.data(), packed.size(), setting.copy_lists,
                          setting.call);
  }

  PieceQueue* queue_ = nullptr;
  std::size_t first_ = 0;  // the queue's count before this block
  std::size_t total_ = 0;
  std::size_t piece_bytes_ = 0;
  bool staged_ = false;
  std::size_t posted_ = 0;
  std::size_t taken_ = 0;  // pieces that are finished with
  std::array<OwnedBlock, PieceQueue::capacity> staging_;
};

}  // namespace hetero::detail
