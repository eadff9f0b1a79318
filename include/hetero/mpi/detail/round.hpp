// The bytes of one all-to-all, moved a little at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <hetero/detail/list/pending_writes.hpp>
#include <hetero/mpi/detail/fabric.hpp>
#include <hetero/mpi/detail/far_block.hpp>
#include <memory>
#include <optional>
#include <vector>

namespace hetero::detail {

/// What one all-to-all sends and receives, checked and resolved once.
struct Pattern {
  std::vector<MemoryAccess> accesses() const {
    std::vector<MemoryAccess> all;
    all.reserve(2 * send.size());
    for (std::size_t rank = 0; rank < send.size(); ++rank) {
      send[rank].add_access(false, all);
      receive[rank].add_access(true, all);
    }
    return all;
  }

  /// A block for each rank.
  std::vector<Block> send;
  std::vector<Block> receive;
  /// The program's own memory among `receive`.
  std::vector<WrittenRange> written;
  /// The `PeerBuffer` that `send` lies in, if any.
  std::shared_ptr<const Segment> shared;
  bool in_place = false;
};

/// A block goes through its ring in slots, each of which names the block's size; an empty block takes one slot. A long
/// block in a `PeerBuffer` is only announced, and its receiver fetches it. No rank ever writes another's buffer, so a
/// fast rank cannot spoil a result that is being read, and nothing is written after a failure.
///
/// A long block for another host is only announced too. Once the two ranks have each other's first slot, they know that
/// both have come and that the sizes agree, and give the block to MPI.
class Round {
 public:
  explicit Round(Fabric& fabric) : fabric_{fabric}, flows_(fabric.size()) {}

  /// `pattern` and `call` last until the round is done, or has let go.
  void begin(const Pattern& pattern, const Call& call) noexcept {
    pattern_ = &pattern;
    call_ = &call;
    open_ = 2 * flows_.size();
    timer_.moved = true;
    drop_freed_buffers();
    for (Flow& flow : flows_) {
      flow.out = flow.in = {};
    }
  }

  bool done() const noexcept { return open_ == 0; }

  /// Sends to and receives from each rank once, starting with different ranks on different ranks. Returns whether
  /// anything moved.
  bool step() {
    const std::size_t self = fabric_.rank;
    const Block& own = pattern_->send[self];
    check_size(self, self, own.bytes(), pattern_->receive[self].bytes());
    // Otherwise this rank's own block goes through a ring, like any other.
    const bool copies_own =
        pattern_->in_place || (own.map.contiguous() && (!own.on_device() || pattern_->receive[self].map.contiguous()));
    bool moved = false;
    for (const bool sending : {true, false}) {
      // Its own block is sent last, and received first, while the others' slots are on their way.
      for (std::size_t turn = 0, rank = self + (sending ? 1 : 0); turn < flows_.size(); ++turn, ++rank) {
        rank = rank == flows_.size() ? 0 : rank;
        Flow& flow = flows_[rank];
        if ((sending ? flow.out : flow.in).done) {
          continue;
        }
        if (rank == self && copies_own) {
          moved = sending ? close(flow.out) : copy_own();
        } else if (sending ? send(rank) : receive(rank)) {
          fabric_.wake(fabric_.peers[rank], HostLink::exchanges);
          moved = true;
        }
      }
    }
    timer_.moved |= moved;
    return moved;
  }

  /// Why the round cannot go on, if it cannot: a rank that it waits for has left, or is overdue.
  std::optional<WireError> stall_reason(Clock::duration elapsed) noexcept {
    const bool overdue = fabric_.is_overdue(timer_.look(elapsed));
    for (std::size_t rank = 0; rank < flows_.size(); ++rank) {
      const Flow& flow = flows_[rank];
      Peer& peer = fabric_.peers[rank];
      if (!flow.in.done && !flow.far_in && peer.has_left() && peer.exchanges.in.farewell() != Ring::open) {
        return WireError::peer_left(rank);
      }
      const bool silent = !flow.in.done && peer.exchanges.in.peek() == nullptr;
      const bool deaf = !flow.out.done && (peer.exchanges.out.unconsumed() != 0 || !is_idle(flow.far_out));
      if (overdue && rank != fabric_.rank && (silent || deaf)) {
        return WireError::late(rank);
      }
    }
    return std::nullopt;
  }

  /// After a failure. Returns false until MPI has let go of the buffers, or has been given up on.
  bool let_go() noexcept {
    if (fabric_.link) {
      fabric_.link->abandons_pieces.store(true);
    }
    for (Flow& flow : flows_) {
      for (std::optional<FarBlock>* distant : {&flow.far_out, &flow.far_in}) {
        if (!is_idle(*distant) && !fabric_.link->finalized()) {
          return false;
        }
        if (*distant && fabric_.link->gave_up.load()) {
          (*distant)->leak();
        }
        distant->reset();
      }
    }
    return true;
  }

  /// Between rounds: detaches the peers' buffers, if any has been freed.
  void drop_freed_buffers() noexcept {
    if (std::atomic<bool>& freed = fabric_.own().buffer_freed; freed.load() && freed.exchange(false)) {
      attached_.clear();
    }
  }

 private:
  /// Below this, waiting for the receiver's answer costs more than the second copy.
  static constexpr std::size_t least_fetched = 32 * kib;
  static constexpr std::size_t longest_copy = 256 * kib;
  /// Long enough for any network, and short enough for the timeout to see progress.
  static constexpr std::size_t direct_piece = 32 * mib;

  struct Cursor {
    std::size_t bytes = 0;
    /// The first slot has gone, or has come.
    bool begun = false;
    bool done = false;
  };

  /// What passes between this rank and another.
  struct Flow {
    Cursor out;
    Cursor in;
    std::optional<FarBlock> far_out;
    std::optional<FarBlock> far_in;
  };

  static bool is_idle(const std::optional<FarBlock>& distant) noexcept { return !distant || distant->idle(); }

  void check_size(std::size_t from, std::size_t to, std::uint64_t sent, std::uint64_t expected) const {
    if (sent != expected) {
      call_->fail(Errc::size_mismatch, "rank ", from, " sends ", sent, " bytes to rank ", to, ", which expects ",
                  expected);
    }
  }

  bool close(Cursor& cursor) noexcept {
    cursor.done = true;
    --open_;
    return true;
  }

  bool is_far(const Peer& peer, const Block& block) const noexcept {
    return peer.control == nullptr && block.bytes() > 2 * fabric_.payload;
  }

  /// A rank that has timed out may yet go on, when borrowed memory has gone. So with a timeout, MPI is given none.
  bool is_staged(const Block& block) const noexcept {
    return pattern_->in_place || (fabric_.timeout != Clock::duration{} && !block.allocation) ||
           !block.map.contiguous() || (block.on_device() && !fabric_.device->mpi_takes(*block.allocation, true));
  }

  /// `slot` is the first from a rank on another host.
  void begin_far_blocks(std::size_t rank, const Slot& slot) {
    Peer& peer = fabric_.peers[rank];
    const Block& out = pattern_->send[rank];
    const Block& in = pattern_->receive[rank];
    check_size(fabric_.rank, rank, out.bytes(), slot.expected);
    const std::size_t piece = slot.staged || is_staged(out) || is_staged(in) ? 32 * fabric_.payload : direct_piece;
    if (is_far(peer, out)) {
      flows_[rank].far_out.emplace(out, true, is_staged(out), peer.pieces.out, piece);
      send(rank);  // before the receive, as the link needs
    }
    if (is_far(peer, in)) {
      flows_[rank].far_in.emplace(in, false, is_staged(in), peer.pieces.in, piece);
    }
  }

  bool step_far(std::optional<FarBlock>& distant, Cursor& cursor, std::size_t writable) {
    if (!distant) {
      return false;  // the other rank's first slot has yet to come
    }
    const bool moved = distant->step(writable, *fabric_.device, *call_);
    if (const int lost = fabric_.link->lost_rank.load(); lost >= 0) {
      call_->fail(Errc::peer_lost, "MPI cannot reach rank ", lost);
    }
    cursor.bytes = distant->bytes_read();
    if (distant->done()) {
      distant.reset();
      close(cursor);
    }
    return moved;
  }

  bool send(std::size_t rank) {
    const Block& block = pattern_->send[rank];
    Peer& peer = fabric_.peers[rank];
    Cursor& cursor = flows_[rank].out;
    const bool distant = is_far(peer, block);
    if (cursor.begun && distant) {
      return step_far(flows_[rank].far_out, cursor, SIZE_MAX);
    }
    if (cursor.begun && cursor.bytes == block.bytes()) {
      // The receiver may still be reading the send buffer, or MPI may need more calls to send the slots.
      return peer.exchanges.out.unconsumed() == 0 && close(cursor);
    }
    Slot* slot = peer.exchanges.out.vacant();
    if (slot == nullptr) {
      return false;
    }
    const bool fetched =
        pattern_->shared && peer.control != nullptr && block.bytes() >= least_fetched && block.map.contiguous();
    const std::size_t length = fetched || distant ? 0 : std::min(block.bytes() - cursor.bytes, fabric_.payload);
    block.copy(true, cursor.bytes, {slot->payload(), length}, *fabric_.device, *call_);
    slot->total = block.bytes();
    slot->length = static_cast<std::uint16_t>(length);
    slot->segment = fetched ? pattern_->shared->id : -1;
    if (fetched) {
      slot->offset = static_cast<std::uint64_t>(block.start() - pattern_->shared->data);
    } else if (peer.control == nullptr) {
      slot->staged = is_staged(block) || is_staged(pattern_->receive[rank]);
      slot->expected = pattern_->receive[rank].bytes();
    }
    peer.exchanges.out.publish();
    peer.exchanges.in.prefetch();  // so that the two lines cross, rather than travel in turn
    cursor = {.bytes = fetched ? block.bytes() : cursor.bytes + length, .begun = true};
    return cursor.bytes != block.bytes() || fetched || peer.control == nullptr || close(cursor);
  }

  bool receive(std::size_t rank) {
    const Block& block = pattern_->receive[rank];
    Peer& peer = fabric_.peers[rank];
    Flow& flow = flows_[rank];
    // In place, only what has been sent may be overwritten.
    const std::size_t writable = pattern_->in_place ? flow.out.bytes : SIZE_MAX;
    if (flow.far_in) {
      return step_far(flow.far_in, flow.in, writable);
    }
    Slot* slot = peer.exchanges.in.peek();
    if (slot == nullptr) {
      return false;
    }
    check_size(rank, fabric_.rank, slot->total, block.bytes());
    if (!std::exchange(flow.in.begun, true) && peer.control == nullptr) {
      begin_far_blocks(rank, *slot);
    }
    const bool fetch = slot->segment >= 0;
    const std::size_t length = fetch ? std::min(block.bytes() - flow.in.bytes, longest_copy) : slot->length;
    if (flow.in.bytes + length > writable) {
      return false;
    }
    std::byte* source = fetch ? attach(slot->segment) + slot->offset + flow.in.bytes : slot->payload();
    block.copy(false, flow.in.bytes, {source, length}, *fabric_.device, *call_);
    flow.in.bytes += length;
    if (!fetch || flow.in.bytes == block.bytes()) {
      peer.exchanges.in.consume();
    }
    return flow.in.bytes != block.bytes() || close(flow.in);
  }

  bool copy_own() {
    const Block& from = pattern_->send[fabric_.rank];
    const Block& to = pattern_->receive[fabric_.rank];
    Cursor& cursor = flows_[fabric_.rank].in;
    const std::size_t left = pattern_->in_place ? 0 : to.bytes() - cursor.bytes;
    const std::size_t length = std::min(left, longest_copy);
    if (length != 0 && from.on_device()) {
      fabric_.device->copy(to.range_of(cursor.bytes, length), from.range_of(cursor.bytes, length), *call_);
    } else {
      to.copy(false, cursor.bytes, {from.start() + cursor.bytes, length}, *fabric_.device, *call_);
    }
    cursor.bytes += length;
    return length != left || close(cursor);
  }

  /// No other segment can get the number of one that is attached.
  std::byte* attach(int id) {
    const auto found = std::ranges::find(attached_, id, &Segment::id);
    return (found != attached_.end() ? *found : attached_.emplace_back(Segment::attach(id, *call_)))->data;
  }

  Fabric& fabric_;
  const Pattern* pattern_ = nullptr;
  const Call* call_ = nullptr;
  std::vector<Flow> flows_;
  std::size_t open_ = 0;  // cursors that are not done
  StallTimer timer_;
  std::vector<std::shared_ptr<Segment>> attached_;
};

}  // namespace hetero::detail
