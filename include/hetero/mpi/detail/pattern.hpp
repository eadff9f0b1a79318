// What one all-to-all sends and receives, checked and resolved once.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/detail/memory/streaming.hpp>
#include <hetero/detail/os/segment.hpp>
#include <hetero/dma/detail/copy_lists.hpp>
#include <hetero/mpi/detail/datatype.hpp>
#include <memory>
#include <vector>

namespace hetero::detail {

/// Waits for the communicator's own work, and throws only that work's failure. What a tool has found is left for
/// a wait of the program.
inline void await_own(const Point& end) {
  if (end.timeline) {
    end.timeline->wait(end.position);
    end.acknowledge();
    if (const Ref<Failure> failure = end.failure()) {
      failure->rethrow();
    }
  }
}

/// Moves one run of bytes and waits for it, on a thread that may block. Either side may be in device memory.
/// The tools have been told of the work that this is part of.
inline void move_now(CopyLists& copy_lists, const Location& to, const Location& from, const Call& call) {
  if (const Plan plan{to, from}; plan.host_only()) {
    plan.run_here();
  } else {
    await_own(copy_lists.start_described(plan, call));
  }
}

/// The send or the receive buffer, as a block for each rank.
struct Side {
  struct Block {
    std::ptrdiff_t offset = 0;
    TypeMap map;
  };

  /// The buffer may be `MPI_BOTTOM`, which is null.
  std::byte* at(std::ptrdiff_t offset) const noexcept {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): with MPI_BOTTOM the offset is the address
    return reinterpret_cast<std::byte*>(buffer + static_cast<std::uintptr_t>(offset));
  }

  bool on_device() const noexcept { return allocation && allocation->kind == MemoryKind::device; }

  /// Keeps the buffer for good, if it is ours, as MPI has not let go of it.
  void leak() const noexcept { allocation ? allocation->retain() : void(); }

  std::byte* start_of(std::size_t rank) const noexcept { return at(blocks[rank].offset + blocks[rank].map.start()); }

  /// Of a contiguous block. Only device memory needs it: counting its reference waits for earlier stores.
  Location run(std::size_t rank, std::size_t first, std::size_t count) const noexcept {
    return {start_of(rank) + first, count, allocation};
  }

  void write(std::byte* own, const std::byte* from, std::size_t count) const noexcept {
    copy_bytes(own, from, count, streams);
    if (streams) {
      end_streaming();
    }
  }

  /// Copies packed bytes of a block out to host memory, or in from it.
  void transfer(bool out, std::size_t rank, std::size_t first, std::byte* packed, std::size_t count,
                CopyLists& copy_lists, const Call& call) const {
    if (!on_device() && blocks[rank].map.contiguous() && count != 0) [[likely]] {
      out ? copy_for_other_core(packed, start_of(rank) + first, count) : write(start_of(rank) + first, packed, count);
    } else if (count != 0) {
      transfer_slowly(out, rank, first, packed, count, copy_lists, call);
    }
  }

  [[gnu::noinline]] void transfer_slowly(bool out, std::size_t rank, std::size_t first, std::byte* packed,
                                         std::size_t count, CopyLists& copy_lists, const Call& call) const {
    if (on_device()) {
      const Location own = run(rank, first, count);
      out ? move_now(copy_lists, {packed, count}, own, call) : move_now(copy_lists, own, {packed, count}, call);
      return;
    }
    blocks[rank].map.for_each_run(blocks[rank].offset, first, count, [&](std::ptrdiff_t offset, std::size_t length) {
      copy_bytes(out ? packed : at(offset), out ? at(offset) : packed, length);
      packed += length;
    });
  }

  std::uintptr_t buffer = 0;
  std::vector<Block> blocks = {};
  /// What the buffer lies in, if that is ours; it is kept alive.
  Ref<Allocation> allocation = {};
  std::shared_ptr<const Segment> shared = {};
  /// Whether it is so large that writing it through the cache would be in vain.
  bool streams = false;
};

struct Pattern {
  bool uses_device() const noexcept { return send.on_device() || receive.on_device(); }

  /// Of the blocks without gaps; the others may have any number of runs.
  std::vector<MemoryAccess> accesses() const {
    std::vector<MemoryAccess> all;
    all.reserve(2 * send.blocks.size());
    for (const Side* side : {&send, &receive}) {
      for (std::size_t rank = 0; rank < side->blocks.size(); ++rank) {
        if (const TypeMap& map = side->blocks[rank].map; map.contiguous() && map.bytes() != 0) {
          all.push_back({{side->start_of(rank), map.bytes()}, side == &receive});
        }
      }
    }
    return all;
  }

  Side send;
  Side receive;
  bool in_place = false;
};

}  // namespace hetero::detail
