// Fills a new buffer from a host range, without borrowing the range and without waiting for the list.
#pragma once

#include <cstddef>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/base/wide.hpp>
#include <hetero/detail/core/manager_state.hpp>

namespace hetero::detail {

/// No command knows the buffer yet, so writing it needs no place in the list's order.
HETERO_DETAIL_INLINE bool upload(Sink& list, const Operand& to, const Operand& from, const Call& call) {
  constexpr std::size_t largest_snapshot = 4 * mib;
  DeviceState& device = *list.device();
  const Runtime& runtime = device.runtime();
  if (from.bytes == 0 || block_of(*device.memory, from) || device.writes->touch(from.data, from.bytes)) {
    return false;
  }
  if (from.bytes > largest_snapshot && !WorkScope::active() && runtime.scheduler == nullptr) {
    // With nothing ahead of the copy, this wait ends by itself. So a busy list is passed by on another.
    const TimeSpent traced{runtime.host, call};
    ListState& given = ListState::of(list);
    const OwnedList other =
        given.settled() ? nullptr : device.manager->open_list(device, {.copy_engine = true}, call, true);
    ListState& idle = other ? *other : given;
    idle.copy(to, from, 1, call);
    idle.synchronize(call);
  } else if (to.block->of_host && !runtime.host) {
    copy_bytes(to.data, from.data, from.bytes);
  } else {
    Operand kept = from;
    const SourceOwner owner = snapshot(kept);
    list.copy(to, kept, 1, call, &owner);
  }
  return true;
}

}  // namespace hetero::detail
