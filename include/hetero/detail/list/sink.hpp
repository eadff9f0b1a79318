// Checks and appends copies and fills, with the element type and the backend erased.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/wide.hpp>
#include <hetero/detail/backend/command.hpp>
#include <hetero/detail/memory/view.hpp>
#include <hetero/core/region.hpp>
#include <hetero/detail/list/list_state.hpp>
#include <hetero/detail/list/recording_state.hpp>

namespace hetero::detail {

template <class S>
concept Sink = std::same_as<S, ListState> || std::same_as<S, RecordingState>;

inline void check_owner(const Runtime& runtime, const Operand& memory, const Call& call) {
  if (memory.block != nullptr && &memory.block->pool->runtime() != &runtime) {
    call.fail(Errc::invalid_argument, "the ", memory.bytes, " bytes at ", Hex{address_of(memory.data)},
              " belong to another Manager");
  }
}

/// Keeps `memory` alive for a command, if it is ours.
template <Sink S>
Ref<Allocation> hold(S& sink, const Operand& memory) {
  Ref<Allocation> block{memory.block};
  if (!block && memory.bytes != 0) {
    block = sink.device()->manager->block_of(memory.data);
  }
  if (block) {
    sink.note_use(*block);
  }
  return block;
}

/// The command only borrows the blocks: counting references would be half of what a device's append costs.
[[gnu::always_inline]] inline bool submit_copy(ListState& list, const CopyShape& shape, const Operand& to,
                                               const Operand& from, const Call& call) noexcept {
  const auto find = [&](const Operand& memory) {
    return memory.block == nullptr ? list.device()->manager->block_of(memory.data) : Ref<Allocation>{};
  };
  const Ref<Allocation> to_found = find(to);
  const Ref<Allocation> from_found = find(from);
  CopyCommand copy{call.site, shape, Ref<Allocation>::adopt(to_found ? to_found.get() : to.block),
                   Ref<Allocation>::adopt(from_found ? from_found.get() : from.block)};
  const bool submitted = list.submit_copy(copy);
  copy.to_block.leak();
  copy.from_block.leak();
  return submitted;
}

/// `shape` is a function, so that the shape is built where it is needed.
template <Sink S, std::invocable Shape>
[[gnu::noinline]] void queue_copy(S& sink, Shape shape, const Operand& to, const Operand& from, const Call& call) {
  if constexpr (std::same_as<S, ListState>) {
    if (sink.takes_copies_at_once() && submit_copy(sink, shape(), to, from, call)) {
      return;
    }
  }
  sink.template append<CopyCommand>(call.site, shape(), hold(sink, to), hold(sink, from));
}

template <Sink S>
void append_copy(S& sink, const Operand& to, const Operand& from, std::size_t element, const Call& call) {
  check_owner(sink.runtime(), to, call);
  check_owner(sink.runtime(), from, call);
  if (to.bytes != from.bytes) {
    call.fail(Errc::size_mismatch, "the destination has ", to.bytes / element, " elements and the source ",
              from.bytes / element);
  }
  if (to.bytes == 0) {
    return;
  }
  if (intersect(to.data, to.bytes, from.data, from.bytes)) {
    call.fail(Errc::overlap, "the ", to.bytes, " bytes at ", Hex{address_of(to.data)}, " and at ",
              Hex{address_of(from.data)}, " overlap");
  }
  if constexpr (std::same_as<S, ListState>) {
    if (sink.can_skip_queue(to.bytes)) {
      copy_bytes(to.data, from.data, to.bytes);
      return;
    }
  }
  queue_copy(sink, [&] { return CopyShape{.to = to.data, .from = from.data, .width = to.bytes}; }, to, from, call);
}

template <Sink S>
void append_region(S& sink, const Operand& to, const Operand& from, const Region& region, std::size_t element,
                   const Call& call) {
  check_owner(sink.runtime(), to, call);
  check_owner(sink.runtime(), from, call);
  if (region.width != 0 && region.height != 0 && region.depth != 0) {
    const CopyShape shape = shape_of(to, from, region, element, call);
    queue_copy(sink, [&] { return shape; }, to, from, call);
  }
}

template <std::size_t PatternBytes, Sink S>
void append_fill(S& sink, const Operand& to, const void* pattern, const Call& call) {
  check_owner(sink.runtime(), to, call);
  if (to.bytes == 0) {
    return;
  }
  if constexpr (std::same_as<S, ListState> && PatternBytes <= ListState::small_bytes) {
    if (sink.can_skip_queue(to.bytes)) {
      sink.run_now(FillWith<PatternBytes>{call.site, to.data, to.bytes, {}, pattern});
      return;
    }
  }
  sink.template append<FillWith<PatternBytes>>(call.site, to.data, to.bytes, hold(sink, to), pattern);
}

}  // namespace hetero::detail
