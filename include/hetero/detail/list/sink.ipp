// The checks of copies, waits and replays.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/base/wide.hpp>
#include <hetero/detail/list/recording_state.hpp>
#include <hetero/detail/list/timeline.hpp>
#include <hetero/detail/memory/region_shape.hpp>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

namespace hetero::detail {

HETERO_DETAIL_INLINE Sink::Sink(const DeviceState& device)
    : port{device.port()}, on_host{port.format == CodeFormat::host}, pool_{device.memory.get()} {}

HETERO_DETAIL_INLINE void Sink::check_process(const Call& call) const { pool_->runtime().process.check(call); }

HETERO_DETAIL_INLINE void Sink::check(const Operand& memory, const Call& call) const {
  check_owner(*pool_, memory, call);
}

HETERO_DETAIL_INLINE Ref<Allocation> Sink::hold(const Operand& memory, const Call& call) {
  check(memory, call);
  Ref<Allocation> block = block_of(*pool_, memory);
  if (block) {
    note_use(*block);
  }
  return block;
}

HETERO_DETAIL_INLINE std::size_t Sink::hold_pointees(std::span<const std::byte> value, Ref<Allocation>* found) {
  std::size_t count = 0;
  for (std::uintptr_t word = 0; value.size() >= sizeof word; value = value.subspan(sizeof word)) {
    std::memcpy(&word, value.data(), sizeof word);
    found[count] = pool_->addresses().block_at(word);
    if (found[count]) {
      note_use(*found[count++]);
    }
  }
  return count;
}

HETERO_DETAIL_INLINE void Sink::copy(const Operand& to, const Operand& from, std::size_t element, const Call& call,
                                     const SourceOwner* owner, const Region* region) {
  check(to, call);
  check(from, call);
  if (region != nullptr) {
    if (region->width != 0 && region->height != 0 && region->depth != 0) {
      queue_copy(shape_of(to, from, *region, element, call), to, from, owner, call);
    }
    return;
  }
  if (to.bytes != from.bytes) {
    call.fail(Errc::size_mismatch, "the destination has ", to.bytes / element, " elements and the source ",
              from.bytes / element);
  }
  refuse_overlap(to.data, from.data, to.bytes, call);
  if (to.bytes == 0) {
    return;
  }
  if (on_host && can_skip_queue(to, from)) {
    copy_bytes(to.data, from.data, to.bytes);
  } else if (on_host || !join_last_copy(to, from, call)) {
    queue_copy(CopyShape::contiguous(to.data, from.data, to.bytes), to, from, owner, call);
  }
}

// Apart, so that a copy which skips the queue stays small.
[[gnu::noinline]] HETERO_DETAIL_INLINE void Sink::queue_copy(const CopyShape& shape, const Operand& to,
                                                             const Operand& from, const SourceOwner* owner,
                                                             const Call& call) {
  Ref<Allocation> to_block = hold(to, call);
  Ref<Allocation> from_block = hold(from, call);
  WrittenRanges<1> written;
  written.add_if_borrowed(shape.to.data, shape.to.extent(), to_block.get());
  begin_writes(written);
  // A container in one of our blocks need not be kept, and its memory resource may be gone by the end.
  if (owner != nullptr && !from_block) {
    append<OwningCopy>(call.site, shape, std::move(to_block), *owner, pool_->runtime().host);
  } else {
    append<CopyCommand>(call.site, shape, std::move(to_block), std::move(from_block));
  }
  end_writes(written);
}

HETERO_DETAIL_INLINE SourceOwner snapshot(Operand& memory) {
  std::shared_ptr<std::byte[]> copy{new std::byte[memory.bytes]};
  std::copy_n(std::exchange(memory.data, copy.get()), memory.bytes, copy.get());
  return copy;
}

HETERO_DETAIL_INLINE void Sink::wait(const Point& point, const Call& call) {
  if (!point.reached() || point.failure() || point.probe) {
    append<WaitCommand>(call.site, point);
  }
}

HETERO_DETAIL_INLINE void Sink::replay(Sink& recording, const Call& call) {
  if (recording.device_ != device_) {
    call.fail(Errc::invalid_argument, "the recording is for device ", recording.device_->index,
              recording.device_->manager == device_->manager ? "" : " of another Manager", ", not for device ",
              device_->index);
  }
  auto& recorded = static_cast<RecordingState&>(recording);
  static_assert(sizeof(ForwardCommand) <= cache_line);
  const ScratchClaim scratch{*this, recorded.scratch, call};
  const Command* batch = note_replay(recorded);
  commands_.reserve(batch != nullptr ? 1 : recorded.count());  // so that it is appended whole, or not at all
  begin_writes(recorded.writes);
  if (batch != nullptr) {
    append<ForwardCommand>(*batch, Ref<RefCounted>{&recorded}, scratch.block());
  } else {
    forward(recorded, scratch.block());
  }
  end_writes(recorded.writes);
}

HETERO_DETAIL_INLINE void Sink::forward(RecordingState& recorded, const Ref<Allocation>& scratch) {
  auto next_label = recorded.labels.begin();
  std::size_t index = 0;
  recorded.commands_.for_each(recorded.count(), [&](const Command& command) {
    for (; next_label != recorded.labels.end() && next_label->first_command == index; ++next_label) {
      replay_label(next_label->text);
    }
    // Only what stores the command itself is kept, and not each recording that it has passed through.
    const bool forwards = command.kind == Command::Kind::forward;
    append<ForwardCommand>(command, forwards ? command.as<ForwardCommand>().storage : Ref<RefCounted>{&recorded},
                           scratch);
    ++index;
  });
  if (!recorded.labels.empty()) {
    replay_label("");
  }
}

HETERO_DETAIL_INLINE void Sink::replay_label(std::string_view text) noexcept try {
  label(text, true);
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): a name is not worth half a replay
}

HETERO_DETAIL_INLINE OwnedSink open_recording(std::shared_ptr<DeviceState> device) {
  return OwnedSink{new RecordingState{std::move(device)}};
}

}  // namespace hetero::detail
