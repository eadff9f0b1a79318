// What one all-to-all sends and receives, checked and resolved once.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/list/pending_writes.hpp>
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

  /// Whether no other data lies between the first byte of a block and its last.
  bool is_one_range(std::size_t rank) const noexcept { return plain || blocks[rank].map.contiguous(); }

  /// Visits the ranges of its blocks, if it is borrowed memory. Neighbours make one range, as they usually all do.
  template <std::invocable<const WrittenRange&> Visit>
  void for_each_borrowed(const Visit& visit) const {
    for (std::size_t rank = 0; rank < blocks.size() && !allocation;) {
      WrittenRange range{start_of(rank), 0};
      for (; rank < blocks.size() && address_of(start_of(rank)) == address_of(range.data) + range.bytes; ++rank) {
        range.bytes += blocks[rank].map.reach();
      }
      if (range.bytes != 0) {
        visit(range);
      }
    }
  }

  /// Unless the block is empty, or has gaps and so any number of runs.
  void add_access(std::size_t rank, bool writes, std::vector<MemoryAccess>& accesses) const {
    if (blocks[rank].map.bytes() != 0 && is_one_range(rank)) {
      accesses.push_back({{start_of(rank), blocks[rank].map.reach()}, writes});
    }
  }

  /// Of a block that is one range. Only device memory needs it: counting its reference waits for earlier stores.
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
    const TypeMap& map = blocks[rank].map;
    const auto copy_runs = [&](std::ptrdiff_t base, const auto& place_of) {
      map.for_each_run(base, first, count, [&](std::ptrdiff_t offset, std::size_t length) {
        copy_bytes(out ? packed : place_of(offset), out ? place_of(offset) : packed, length);
        packed += length;
      });
    };
    if (!on_device()) {
      copy_runs(blocks[rank].offset, [&](std::ptrdiff_t offset) { return at(offset); });
    } else if (map.contiguous()) {
      const Location own = run(rank, first, count);
      const Location host{packed, count};
      move_now(copy_lists, out ? host : own, out ? own : host, call);
    } else {
      // The padding comes to the host too, as a copy for each element would be slow.
      const std::ptrdiff_t low = map.offset_of(first);
      std::vector<std::byte> image(static_cast<std::size_t>(map.offset_of(first + count - 1) + 1 - low));
      const Location own = run(rank, static_cast<std::size_t>(low - map.start()), image.size());
      move_now(copy_lists, {image.data(), image.size()}, own, call);
      copy_runs(-low, [&](std::ptrdiff_t offset) { return image.data() + offset; });
      if (!out) {
        move_now(copy_lists, own, {image.data(), image.size()}, call);
      }
    }
  }

  std::uintptr_t buffer = 0;
  std::vector<Block> blocks = {};
  /// What the buffer lies in, if that is ours; it is kept alive.
  Ref<Allocation> allocation = {};
  std::shared_ptr<const Segment> shared = {};
  /// Whether it is so large that writing it through the cache would be in vain.
  bool streams = false;
  /// Whether its type is; see `Datatype`.
  bool plain = false;
};

struct Pattern {
  bool uses_device() const noexcept { return send.on_device() || receive.on_device(); }

  std::vector<MemoryAccess> accesses() const {
    std::vector<MemoryAccess> all;
    all.reserve(2 * send.blocks.size());
    for (const Side* side : {&send, &receive}) {
      for (std::size_t rank = 0; rank < side->blocks.size(); ++rank) {
        side->add_access(rank, side == &receive, all);
      }
    }
    return all;
  }

  Side send;
  Side receive;
  bool in_place = false;
};

}  // namespace hetero::detail
