// The bytes of one all-to-all, moved a little at a time.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <hetero/mpi/detail/fabric.hpp>
#include <hetero/mpi/detail/far_block.hpp>
#include <hetero/mpi/detail/pattern.hpp>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace hetero::detail {

/// A block goes through its ring in slots, each of which names the block's size; an empty block takes one. A long one
/// in a `PeerBuffer` is only announced, and its receiver fetches it. No rank ever writes another's buffer, so a fast
/// rank cannot spoil a result that is being read, and nothing is written after a failure.
///
/// A long block for another host is only announced too. Once the two ranks have each other's first slot, they know that
/// both have come and that the sizes agree, and give the block to MPI.
class Round {
 public:
  /// A rank that has timed out may yet go on, when borrowed memory has gone. So if `may_time_out`, MPI is given none.
  Round(Fabric& fabric, std::shared_ptr<DeviceState> device, bool may_time_out)
      : fabric_{fabric},
        device_{*device},
        copy_lists_{std::move(device)},
        may_time_out_{may_time_out},
        flows_(fabric.size()) {}

  void begin(const Pattern& pattern, const Call& call) {
    const std::size_t self = fabric_.rank();
    pattern_ = &pattern;
    check_size(self, self, pattern.send.blocks[self].map.bytes(), pattern.receive.blocks[self].map.bytes(), call);
    open_ = 2 * flows_.size() - 1;
    for (Flow& flow : flows_) {
      flow.out = flow.in = {};
      flow.heard = false;
    }
  }

  bool done() const noexcept { return open_ == 0; }

  /// After a failure. Returns false until MPI has let go of the buffers, or has been given up on.
  bool let_go() noexcept {
    HostLink* link = fabric_.link();
    if (link == nullptr) {
      return true;
    }
    link->abandon_pieces();
    if (!link->finalized() &&
        !std::ranges::all_of(flows_, [](const Flow& flow) { return flow.far_out.idle() && flow.far_in.idle(); })) {
      return false;
    }
    const bool leak = link->gave_up_pieces();
    for (Flow& flow : flows_) {
      flow.far_out.end(leak);
      flow.far_in.end(leak);
    }
    if (leak && pattern_ != nullptr) {
      pattern_->send.leak();
      pattern_->receive.leak();
    }
    return true;
  }

  /// Sends to and receives from each rank once, starting with different ones on different ranks. Returns whether
  /// anything moved.
  bool step(const Call& call) {
    bool moved = false;
    const std::size_t self = fabric_.rank();
    const auto for_each_other = [&](auto action) {
      for (std::size_t rank = self; (rank = rank + 1 == flows_.size() ? 0 : rank + 1) != self;) {
        if (action(rank)) {
          moved = flows_[rank].touched = true;
        }
      }
    };
    for_each_other([&](std::size_t rank) { return !flows_[rank].out.done && send(rank, call); });
    if (!flows_[self].in.done) {
      copy_own(call);
      moved = true;
    }
    for_each_other([&](std::size_t rank) { return !flows_[rank].in.done && receive(rank, call); });
    // Last, as waking waits for the stores above, which can meanwhile cross the loads on their way between cores.
    for (std::size_t rank = 0; moved && rank < flows_.size(); ++rank) {
      if (std::exchange(flows_[rank].touched, false)) {
        fabric_.wake(rank, ControlBlock::exchanges);
      }
    }
    return moved;
  }

  /// Why it cannot go on, if it cannot: a rank that it waits for has left, or else is `overdue`.
  std::optional<WireError> stall_reason(bool overdue) noexcept {
    std::optional<WireError> error;
    for (std::size_t rank = flows_.size(); rank-- != 0;) {
      Fabric::Peer& peer = fabric_.peer(rank);
      const bool left = peer.left();  // first, as it writes its slots before
      const bool silent = !flows_[rank].in.done && peer.exchanges.in.peek() == nullptr;
      if (rank == fabric_.rank() ||
          (!silent && (flows_[rank].out.done || (peer.exchanges.out.drained() && flows_[rank].far_out.idle())))) {
        continue;
      }
      if (left) {
        return WireError::peer_left(rank);
      }
      if (overdue) {
        error = WireError{Errc::timeout, "rank ", rank, " has not arrived in time"};
      }
    }
    return error;
  }

  void drop_freed_buffers() noexcept {
    for (std::size_t rank = 0; rank < flows_.size(); ++rank) {
      drop_freed_buffers(rank);
    }
  }

 private:
  /// Below this, waiting for the receiver's answer costs more than the second copy.
  static constexpr std::size_t least_fetched = 32 * kib;
  static constexpr std::size_t longest_copy = 256 * kib;

  /// Long enough for any network, and short enough for the timeout to see progress.
  static constexpr std::size_t direct_piece = 32 * mib;
  /// The bits of the complement of a slot's `segment`, between hosts.
  enum Staged : std::int32_t { send_staged = 1, receive_staged = 2 };

  struct Cursor {
    std::size_t bytes = 0;
    bool begun = false;
    bool done = false;
  };

  struct Flow {
    Cursor out;
    Cursor in;
    bool announced = false;
    bool touched = false;
    /// The first slot of a rank on another host has come.
    bool heard = false;
    FarBlock far_out;
    FarBlock far_in;
    std::vector<std::shared_ptr<Segment>> attached;
    std::uint32_t freed_seen = 0;
  };

  void check_size(std::size_t from, std::size_t to, std::uint64_t sent, std::size_t expected, const Call& call) const {
    if (sent == Slot::closed) {
      call.fail(Errc::peer_lost, WireError::peer_left(from).text.data());
    }
    if (sent != expected) {
      call.fail(Errc::size_mismatch, "rank ", from, " sends ", sent, " bytes to rank ", to, ", which expects ",
                expected);
    }
  }

  bool close(Cursor& cursor) noexcept {
    cursor.done = true;
    --open_;
    return true;
  }

  bool is_far(std::size_t rank, std::size_t bytes) const noexcept {
    return bytes > 2 * fabric_.payload() && fabric_.peer(rank).control == nullptr;
  }

  std::int32_t staging_for(std::size_t rank) const noexcept {
    const auto staged = [&](const Side& side) {
      return pattern_->in_place || (may_time_out_ && !side.allocation) || !side.blocks[rank].map.contiguous() ||
             (side.on_device() && !fabric_.direct().takes(*side.allocation, true));
    };
    return (staged(pattern_->send) ? send_staged : 0) | (staged(pattern_->receive) ? receive_staged : 0);
  }

  /// `slot` is the first from a rank on another host.
  void hear(std::size_t rank, const Slot& slot, const Call& call) {
    Flow& flow = flows_[rank];
    Fabric::Peer& peer = fabric_.peer(rank);
    const std::size_t sent = pattern_->send.blocks[rank].map.bytes();
    check_size(fabric_.rank(), rank, sent, slot.offset, call);
    const auto begin_block = [&](FarBlock& block, PieceQueue& queue, std::size_t bytes, Staged ours, Staged theirs) {
      if (is_far(rank, bytes)) {
        const bool staged = (staging_for(rank) & ours) != 0;
        block.begin(queue, bytes, staged || (~slot.segment & theirs) != 0 ? 32 * fabric_.payload() : direct_piece,
                    staged);
      }
    };
    begin_block(flow.far_out, *peer.pieces_out, sent, send_staged, receive_staged);
    begin_block(flow.far_in, *peer.pieces_in, slot.total, receive_staged, send_staged);
    flow.heard = true;
  }

  /// Ends `block` if it is done.
  bool after_step(bool moved, FarBlock& block, Cursor& cursor, const Call& call) {
    if (const int lost = fabric_.link()->lost_rank(); lost >= 0) {
      call.fail(Errc::peer_lost, "MPI cannot reach rank ", lost);
    }
    return block.done() ? (block.end(), close(cursor)) : moved;
  }

  bool send_far(std::size_t rank, const Call& call) {
    Flow& flow = flows_[rank];
    if (!flow.far_out.active() || !flow.out.begun) {
      return false;
    }
    const bool moved = flow.far_out.send({pattern_->send, rank, device_, copy_lists_, call});
    flow.out.bytes = flow.far_out.bytes_read();
    return after_step(moved, flow.far_out, flow.out, call);
  }

  bool receive_far(std::size_t rank, const Call& call) {
    Flow& flow = flows_[rank];
    const bool moved = flow.far_in.receive({pattern_->receive, rank, device_, copy_lists_, call},
                                           pattern_->in_place ? flow.out.bytes : SIZE_MAX);
    return after_step(moved, flow.far_in, flow.in, call);
  }

  bool send(std::size_t rank, const Call& call) {
    const Side& side = pattern_->send;
    const std::size_t total = side.blocks[rank].map.bytes();
    Fabric::Peer& peer = fabric_.peer(rank);
    Flow& flow = flows_[rank];
    const bool by_mpi = is_far(rank, total);
    if (by_mpi && flow.out.begun) {
      return send_far(rank, call);
    }
    if (!flow.out.begun || flow.out.bytes != total) {
      Slot* slot = peer.exchanges.out.vacant();
      if (slot == nullptr) {
        return false;
      }
      flow.announced = side.shared && peer.control != nullptr && total >= least_fetched &&
                       side.blocks[rank].map.contiguous() && !pattern_->in_place;
      const std::size_t length = flow.announced || by_mpi ? 0 : std::min(total - flow.out.bytes, fabric_.payload());
      side.transfer(true, rank, flow.out.bytes, slot->payload(), length, copy_lists_, call);
      slot->total = total;
      slot->length = static_cast<std::uint32_t>(length);
      slot->segment = flow.announced ? side.shared->id : -1;
      slot->offset = flow.announced ? static_cast<std::uint64_t>(side.start_of(rank) - side.shared->data) : 0;
      if (peer.control == nullptr) {
        slot->segment = ~staging_for(rank);
        slot->offset = pattern_->receive.blocks[rank].map.bytes();
      }
      peer.exchanges.out.publish();
      peer.exchanges.in.prefetch();  // so that the two lines cross, rather than travel in turn
      flow.out = {.bytes = flow.announced ? total : flow.out.bytes + length, .begun = true};
      return flow.out.bytes != total || flow.announced || peer.control == nullptr || close(flow.out);
    }
    // The receiver may still be reading the send buffer, or MPI may need more calls to send the slots.
    return peer.exchanges.out.drained() && close(flow.out);
  }

  bool receive(std::size_t rank, const Call& call) {
    Flow& flow = flows_[rank];
    if (flow.far_in.active()) {
      return receive_far(rank, call);
    }
    Ring& ring = fabric_.peer(rank).exchanges.in;
    Slot* slot = ring.peek();
    if (slot == nullptr) {
      return false;
    }
    const std::size_t total = pattern_->receive.blocks[rank].map.bytes();
    check_size(rank, fabric_.rank(), slot->total, total, call);
    if (fabric_.peer(rank).control == nullptr && !flow.heard) {
      hear(rank, *slot, call);
      send_far(rank, call);
    }
    if (flow.far_in.active()) {
      ring.consume();
      return receive_far(rank, call), true;
    }
    const bool fetch = slot->segment >= 0;
    const std::size_t length = fetch ? std::min(total - flow.in.bytes, longest_copy) : slot->length;
    if (pattern_->in_place && flow.in.bytes + length > flow.out.bytes) {
      return false;  // what it would overwrite has not been sent yet
    }
    std::byte* source = fetch ? attached(rank, slot->segment, call) + slot->offset + flow.in.bytes : slot->payload();
    pattern_->receive.transfer(false, rank, flow.in.bytes, source, length, copy_lists_, call);
    flow.in.bytes += length;
    if (!fetch || flow.in.bytes == total) {
      ring.consume();
    }
    return flow.in.bytes != total || close(flow.in);
  }

  void copy_own(const Call& call) {
    const std::size_t self = fabric_.rank();
    const auto& [from, to, in_place] = *pattern_;
    Cursor& cursor = flows_[self].in;
    const std::size_t left = in_place ? 0 : to.blocks[self].map.bytes() - cursor.bytes;
    std::size_t length = std::min(left, longest_copy);
    if (length == 0) {
      // Nothing to copy.
    } else if (from.blocks[self].map.contiguous() && !from.on_device()) {
      to.transfer(false, self, cursor.bytes, from.start_of(self) + cursor.bytes, length, copy_lists_, call);
    } else if (to.blocks[self].map.contiguous() && !to.on_device()) {
      from.transfer(true, self, cursor.bytes, to.start_of(self) + cursor.bytes, length, copy_lists_, call);
    } else if (from.blocks[self].map.contiguous() && to.blocks[self].map.contiguous()) {
      move_now(copy_lists_, to.run(self, cursor.bytes, length), from.run(self, cursor.bytes, length), call);
    } else {
      length = std::min(length, bounce_.size());
      from.transfer(true, self, cursor.bytes, bounce_.data(), length, copy_lists_, call);
      to.transfer(false, self, cursor.bytes, bounce_.data(), length, copy_lists_, call);
    }
    cursor.bytes += length;
    if (length == left) {
      close(cursor);
    }
  }

  void drop_freed_buffers(std::size_t rank) noexcept {
    if (const ControlBlock* control = fabric_.peer(rank).control) {
      if (const std::uint32_t freed = control->buffers_freed.load();
          std::exchange(flows_[rank].freed_seen, freed) != freed) {
        flows_[rank].attached.clear();
      }
    }
  }

  std::byte* attached(std::size_t rank, int id, const Call& call) {
    drop_freed_buffers(rank);
    auto& segments = flows_[rank].attached;
    const auto found = std::ranges::find(segments, id, &Segment::id);
    return (found != segments.end() ? *found : segments.emplace_back(Segment::attach(id, call)))->data;
  }

  Fabric& fabric_;
  const DeviceState& device_;  // which the next member keeps
  CopyLists copy_lists_;
  const bool may_time_out_;
  const Pattern* pattern_ = nullptr;
  std::vector<Flow> flows_;
  std::size_t open_ = 0;  // cursors that are not done
  std::array<std::byte, 16 * kib> bounce_{};
};

}  // namespace hetero::detail
