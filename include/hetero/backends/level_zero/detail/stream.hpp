// A driver's command list, made to run its commands in order and to take any copy or fill.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/backend/command.hpp>
#include <hetero/backends/level_zero/detail/device.hpp>
#include <hetero/backends/gpu/pieces.hpp>
#include <utility>
#include <vector>

namespace hetero::detail::ze {

inline ze_command_queue_desc_t queue_desc(const QueueGroup& group) noexcept {
  auto desc = blank<ze_command_queue_desc_t>(ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
  desc.ordinal = group.ordinal;
  desc.mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS;
  return desc;
}

/// Where the driver has no in-order lists, a barrier goes between commands. One thread at a time uses a lane.
class Stream {
 public:
  /// Each command starts as it is appended.
  static Stream immediate(const Device& device, const QueueGroup& group, const Call& call) {
    const Api& api = device.api();
    auto desc = queue_desc(group);
    desc.flags = device.driver->version >= in_order_since ? in_order_queue : 0;
    ze_command_list_handle_t list = nullptr;
    const auto attempt = [&] {
      return api.zeCommandListCreateImmediate.raw(device.driver->context, device.handle, &desc, &list);
    };
    ze_result_t result = attempt();
    // The validation layer of a loader that is older than the driver refuses the flag.
    if (result == ZE_RESULT_ERROR_INVALID_ENUMERATION && std::exchange(desc.flags, 0) != 0) {
      result = attempt();
    }
    api.zeCommandListCreateImmediate.check(result, call);
    return {device, group, {list, {&api, api.zeCommandListDestroy.raw}}, desc.flags != 0};
  }

  /// The commands wait to be given to a queue.
  static Stream regular(const Device& device, const QueueGroup& group, const Call& call) {
    const Api& api = device.api();
    auto desc = blank<ze_command_list_desc_t>(ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC);
    desc.commandQueueGroupOrdinal = group.ordinal;
    auto list = create(api, api.zeCommandListCreate, api.zeCommandListDestroy, call, device.driver->context,
                       device.handle, &desc);
    return {device, group, std::move(list), false};
  }

  const Device& device() const noexcept { return *device_; }
  bool computes() const noexcept { return group_.computes; }
  ze_command_list_handle_t handle() const noexcept { return list_.get(); }

  /// Whatever is appended next follows all that came before.
  void fence(const Call& call) {
    if (needs_barrier_) {
      api_->zeCommandListAppendBarrier(call, handle(), nullptr, 0, nullptr);
      needs_barrier_ = false;
    }
  }

  /// The list, ready for one command that is to follow all the others.
  ze_command_list_handle_t next(const Call& call) {
    fence(call);
    needs_barrier_ = !in_order_;
    return handle();
  }

  void copy(const CopyShape& shape, const Call& call) {
    if (shape.height == 1 && shape.depth == 1 && shape.width <= longest_command) [[likely]] {
      api_->zeCommandListAppendMemoryCopy(call, next(call), shape.to, shape.from, shape.width, nullptr, 0, nullptr);
    } else {
      copy_in_pieces(shape, call);
    }
  }

  /// `pattern` stays alive until the fill has run.
  void fill(std::byte* to, std::size_t bytes, const std::byte* pattern, std::size_t period, const Call& call) {
    while (period % 2 == 0 && std::memcmp(pattern, pattern + (period / 2), period / 2) == 0) {
      period /= 2;
    }
    if (std::has_single_bit(period) && period <= std::min(group_.max_pattern, longest_pattern) &&
        address_of(to) % period == 0) {
      for (std::size_t done = 0; done < bytes; done += longest_command) {
        const std::size_t length = std::min(bytes - done, longest_command);
        api_->zeCommandListAppendMemoryFill(call, next(call), to + done, pattern, period, length, nullptr, 0, nullptr);
      }
      return;
    }
    // A pattern that the engine cannot take is written once, and then doubled.
    copy({.to = to, .from = pattern, .width = period}, call);
    for (std::size_t done = period; done < bytes; done *= 2) {
      copy({.to = to + done, .from = to, .width = std::min(done, bytes - done)}, call);
    }
  }

  /// Later commands wait for `signal`, which is of the same driver.
  void wait_for(Signal& signal, const Call& call) {
    awaited_.emplace_back(&signal);
    ze_event_handle_t event = signal.event();
    api_->zeCommandListAppendWaitOnEvents(call, handle(), 1, &event);
  }

  /// Makes `signal` fire when everything so far has finished.
  void mark(Signal& signal, bool timed, const Call& call) {
    if (timed) {
      api_->zeCommandListAppendWriteGlobalTimestamp(call, next(call), signal.ticks(), nullptr, 0, nullptr);
    }
    api_->zeCommandListAppendBarrier(call, handle(), signal.event(), 0, nullptr);
    needs_barrier_ = false;
    signal.arm(call, device_->clock(), awaited_);
  }

 private:
  /// Regions have 32-bit pitches, and drivers' own copy kernels may have 32-bit offsets.
  static constexpr std::size_t longest_command = 2 * gib;
  /// Some drivers report no limit at all.
  static constexpr std::size_t longest_pattern = 4 * kib;

  Stream(const Device& device, const QueueGroup& group, Owned<ze_command_list_handle_t> list, bool in_order) noexcept
      : device_{&device}, api_{&device.api()}, group_{group}, list_{std::move(list)}, in_order_{in_order} {}

  [[gnu::noinline]] void copy_in_pieces(const CopyShape& shape, const Call& call) {
    const auto fits = [](const CopyShape& piece) {
      return std::max(extent_of(piece, piece.to_pitch), extent_of(piece, piece.from_pitch)) <= longest_command;
    };
    for_each_piece(shape, fits, [&](const CopyShape& piece) {
      if (piece.height == 1 && piece.depth == 1) {
        copy(piece, call);
        return;
      }
      // A pitch that the piece never steps over may be too large to pass on.
      const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
      const auto row = [&](const Pitch& pitch) { return narrow(piece.height > 1 ? pitch.row : piece.width); };
      const auto slice = [&](const Pitch& pitch) { return narrow(piece.depth > 1 ? pitch.slice : 0); };
      const ze_copy_region_t region{
          0, 0, 0, narrow(piece.width), narrow(piece.height), narrow(piece.depth > 1 ? piece.depth : 0)};
      api_->zeCommandListAppendMemoryCopyRegion(call, next(call), piece.to, &region, row(piece.to_pitch),
                                                slice(piece.to_pitch), piece.from, &region, row(piece.from_pitch),
                                                slice(piece.from_pitch), nullptr, 0, nullptr);
    });
  }

  const Device* device_;
  const Api* api_;
  QueueGroup group_;
  std::vector<Ref<Marker>> awaited_;  // since the last mark
  Owned<ze_command_list_handle_t> list_;
  bool in_order_;
  bool needs_barrier_ = false;
};

/// An immediate lane that can be waited for even when the driver will create nothing more.
class WaitableLane : public Stream {
 public:
  WaitableLane(const Device& device, const QueueGroup& group, const Call& call)
      : Stream{immediate(device, group, call)}, reserve_{device.signals->take(call)} {}

  /// Waits for everything so far.
  void drain(const Call& call) {
    reserve_->reset(call);
    mark(*reserve_, false, call);
    reserve_->wait();
  }

  /// After an error, so that nothing still runs when its memory is released.
  void drain_quietly(const Call& call) noexcept {
    try {
      drain(call);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error is the one to report
    }
  }

 private:
  Ref<Signal> reserve_;
};

}  // namespace hetero::detail::ze
