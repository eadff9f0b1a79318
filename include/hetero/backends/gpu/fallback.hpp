// The commands that a list's own engine cannot run, carried out by other engines while a host thread waits.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <hetero/detail/backend/command.hpp>
#include <hetero/backends/level_zero/kernel.hpp>
#include <hetero/backends/level_zero/detail/stream.hpp>
#include <hetero/backends/gpu/pieces.hpp>
#include <list>

namespace hetero::detail::ze {

/// Creates its lanes and its staging memory when they are first needed, and keeps them.
class Fallback {
 public:
  explicit Fallback(const Device& home) noexcept : home_{&home} {}

  /// Returns when nothing runs any more, also by an exception.
  void perform(const Command& command, const Call& call) {
    try {
      switch (command.kind) {
        case Command::Kind::copy:
          copy(command.as<CopyCommand>(), call);
          break;
        case Command::Kind::fill:
          fill(command.as<FillCommand>(), call);
          break;
        default:
          launch(command.as<LaunchCommand>(), call);
      }
    } catch (...) {
      for (Remote& remote : remotes_) {
        remote.stream.drain_quietly(call);
      }
      throw;
    }
  }

 private:
  static constexpr std::size_t stage_bytes = 4 * mib;

  struct Remote {
    Ref<Pool> owner;  // keeps the device alive; null for the list's own
    WaitableLane stream;
  };

  static bool on_host(const Allocation* block) noexcept { return pageable(block) || block->kind == MemoryKind::pinned; }

  /// A lane on the device that `block` is on, or on the list's own.
  WaitableLane& lane_for(const Allocation* block, bool computes, const Call& call) {
    const Device& device = pageable(block) ? *home_ : Device::of(*block);
    const QueueGroup& group = computes ? device.compute_group : device.copy_group;
    const auto found = std::ranges::find_if(remotes_, [&](const Remote& remote) {
      return &remote.stream.device() == &device && remote.stream.computes() == group.computes;
    });
    if (found != remotes_.end()) {
      return found->stream;
    }
    return remotes_.emplace_back(Remote{Ref{pageable(block) ? nullptr : block->pool}, {device, group, call}}).stream;
  }

  void copy(const CopyCommand& command, const Call& call) {
    const Allocation* to = command.to_block.get();
    const Allocation* from = command.from_block.get();
    for (const Allocation* side : {from, to}) {
      if (!on_host(side) && Device::of(*side).can_copy(to) && Device::of(*side).can_copy(from)) {
        WaitableLane& stream = lane_for(side, false, call);
        stream.copy(command.shape, call);
        stream.drain(call);
        return;
      }
    }
    stage(lane_for(to, false, call), lane_for(from, false, call), command.shape, call);
  }

  /// One piece comes down from the source while the one before it goes up to the destination.
  void stage(WaitableLane& up, WaitableLane& down, const CopyShape& shape, const Call& call) {
    if (!stage_) {
      stage_ = allocate_pinned<std::byte>(*home_->driver, 2 * stage_bytes, call);
    }
    std::size_t turn = 0;
    const auto fits = [](const CopyShape& piece) { return piece.bytes() <= stage_bytes; };
    for_each_piece(shape, fits, [&](const CopyShape& piece) {
      std::byte* half = &stage_[turn++ % 2 * stage_bytes];
      const Pitch packed{piece.width, piece.width * piece.height};
      down.copy({half, piece.from, piece.width, piece.height, piece.depth, packed, piece.from_pitch}, call);
      down.drain(call);
      if (turn > 1) {
        up.drain(call);
      }
      up.copy({piece.to, half, piece.width, piece.height, piece.depth, piece.to_pitch, packed}, call);
    });
    up.drain(call);
  }

  void fill(const FillCommand& command, const Call& call) {
    if (!pageable(command.block.get())) {
      WaitableLane& stream = lane_for(command.block.get(), true, call);
      stream.fill(command.to, command.bytes, command.pattern, command.pattern_bytes, call);
      stream.drain(call);
      return;
    }
    // The block that is repeated grows until it is long enough to copy fast, and still short enough to stay in cache.
    std::memcpy(command.to, command.pattern, command.pattern_bytes);
    for (std::size_t done = command.pattern_bytes, block = done; done < command.bytes; done += block) {
      block = std::min(block < 64 * kib ? done : block, command.bytes - done);
      std::memcpy(command.to + done, command.to, block);
    }
  }

  void launch(const LaunchCommand& command, const Call& call) {
    WaitableLane& stream = lane_for(nullptr, true, call);
    command.append_to(stream, call);
    stream.drain(call);
  }

  const Device* home_;
  Pinned<std::byte> stage_;
  std::list<Remote> remotes_;
};

}  // namespace hetero::detail::ze
