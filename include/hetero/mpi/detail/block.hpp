// The bytes that a call sends to one rank, or receives from it.
#pragma once

#include <cstddef>
#include <hetero/detail/memory/streaming.hpp>
#include <hetero/mpi/detail/datatype.hpp>
#include <hetero/mpi/detail/device_memory.hpp>
#include <span>
#include <vector>

namespace hetero::detail {

using Data = std::span<std::byte>;

struct Block {
  std::size_t bytes() const noexcept { return map.bytes(); }
  std::byte* start() const noexcept { return place_at(map.start()); }
  bool on_device() const noexcept { return allocation && allocation->kind == MemoryKind::device; }

  /// Whether no other data lies between its first byte and its last.
  bool is_one_range() const noexcept { return plain || map.contiguous(); }

  /// The memory of `count` packed bytes from `first` on, with the padding between them. Only if `is_one_range`.
  Location range_of(std::size_t first, std::size_t count) const {
    const std::ptrdiff_t low = map.locate(first);
    return {place_at(low), static_cast<std::size_t>(map.locate(first + count - 1) + 1 - low), allocation};
  }

  /// Adds nothing if the block is empty, or has gaps and so any number of runs.
  void add_access(bool writes, std::vector<MemoryAccess>& accesses) const {
    if (bytes() != 0 && is_one_range()) {
      accesses.push_back({{start(), map.reach()}, writes});
    }
  }

  /// Copies its packed bytes from `first` on: out to `packed`, which is host memory, or else in from there.
  void copy(bool out, std::size_t first, Data packed, DeviceMemory& device, const Call& call) const {
    if (packed.empty()) {
      return;
    }
    if (on_device() || !map.contiguous()) [[unlikely]] {
      copy_slowly(out, first, packed, device, call);
    } else if (out) {
      copy_bytes(packed.data(), start() + first, packed.size());
    } else {
      copy_bytes(start() + first, packed.data(), packed.size(), streams);
      if (streams) {
        end_streaming();
      }
    }
  }

  [[gnu::noinline]] void copy_slowly(bool out, std::size_t first, Data packed, DeviceMemory& device,
                                     const Call& call) const {
    if (!on_device()) {
      map.copy(out, 0, first, packed);
      return;
    }
    const Location own = range_of(first, packed.size());
    if (const Location host{packed.data(), packed.size()}; map.contiguous()) {
      device.copy(out ? host : own, out ? own : host, call);
      return;
    }
    // The padding comes to the host too, as a copy for each element would be slow.
    std::vector<std::byte> image(own.bytes);
    device.copy({image.data(), own.bytes}, own, call);
    map.copy(out, offset_of(image.data()) - offset_of(own.data), first, packed);
    if (!out) {
      device.copy(own, {image.data(), own.bytes}, call);
    }
  }

  /// Its offsets are addresses.
  TypeMap map;
  /// What it lies in, if that is ours; it is kept alive.
  Ref<Allocation> allocation = {};
  /// Whether its type has no gaps but padding.
  bool plain = false;
  /// Whether its buffer is so large that writing it through the cache would be in vain.
  bool streams = false;
};

/// Keeps `memory`, if there is any, for good, as MPI has not let go of it.
inline void leave_to_mpi(Allocation* memory) noexcept {
  if (memory != nullptr) {
    memory->retain();
  }
}

}  // namespace hetero::detail
