// Checks and appends copies and fills, with the element type and the backend erased.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstring>
#include <hetero/base/arithmetic.hpp>
#include <hetero/core/command.hpp>
#include <hetero/core/memory.hpp>
#include <hetero/core/region.hpp>
#include <hetero/core/stream.hpp>
#include <hetero/core/tape.hpp>

namespace hetero::detail {

template <class S>
concept Sink = std::same_as<S, Stream> || std::same_as<S, Tape>;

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
    block = sink.device()->context->block_of(memory.data);
  }
  if (block) {
    sink.note_use(*block);
  }
  return block;
}

template <Sink S>
[[gnu::noinline]] void queue_copy(S& sink, const CopyShape& shape, const Operand& to, const Operand& from,
                                  const Call& call) {
  if constexpr (std::same_as<S, Stream>) {
    // Counting references is half of what a device's append costs, so a run of copies hands the same ones on.
    sink.append_copy(call.site, shape, [&](CopyCommand& copy, CopyCommand* earlier) {
      const auto inherit = [&](Ref<Allocation> CopyCommand::* side, const Operand& memory) {
        if (earlier != nullptr && memory.block != nullptr && (earlier->*side).get() == memory.block) {
          copy.*side = std::move(earlier->*side);
        } else {
          copy.*side = hold(sink, memory);
        }
      };
      inherit(&CopyCommand::to_block, to);
      inherit(&CopyCommand::from_block, from);
    });
  } else {
    sink.template append<CopyCommand>(call.site, shape, hold(sink, to), hold(sink, from));
  }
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
  if constexpr (std::same_as<S, Stream>) {
    if (sink.can_skip_queue(to.bytes)) {
      std::memcpy(to.data, from.data, to.bytes);
      return;
    }
  }
  queue_copy(sink, {.to = to.data, .from = from.data, .width = to.bytes}, to, from, call);
}

template <Sink S>
void append_region(S& sink, const Operand& to, const Operand& from, const Region& region, std::size_t element,
                   const Call& call) {
  check_owner(sink.runtime(), to, call);
  check_owner(sink.runtime(), from, call);
  if (region.width != 0 && region.height != 0 && region.depth != 0) {
    queue_copy(sink, shape_of(to, from, region, element, call), to, from, call);
  }
}

template <std::size_t PatternBytes, Sink S>
void append_fill(S& sink, const Operand& to, const void* pattern, const Call& call) {
  check_owner(sink.runtime(), to, call);
  if (to.bytes == 0) {
    return;
  }
  if constexpr (std::same_as<S, Stream> && PatternBytes <= Stream::small_bytes) {
    if (sink.can_skip_queue(to.bytes)) {
      sink.run_now(FillWith<PatternBytes>{call.site, to.data, to.bytes, {}, pattern});
      return;
    }
  }
  sink.template append<FillWith<PatternBytes>>(call.site, to.data, to.bytes, hold(sink, to), pattern);
}

}  // namespace hetero::detail
