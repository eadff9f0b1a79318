// Hands plans and atomics to the devices' copy engines.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/core/allocate.hpp>
#include <hetero/detail/list/sink.hpp>
#include <hetero/detail/core/manager_state.hpp>
#include <hetero/dma/detail/plan.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

namespace hetero::detail {

/// Tells the observer that the host is about to use `place`. Throws if that objects.
inline void check_access(const Location& place, Use use, const Runtime& runtime, const Call& call) {
  if (runtime.observer != nullptr && place.data != nullptr) [[unlikely]] {
    const MemoryAccess access{.data = place.data, .width = place.bytes, .writes = use == Use::write};
    runtime.observer->accessing({&access, 1}, call);
  }
}

/// A list for each device that is used, opened when it first is. Any thread may start work; only work that can run is
/// ever put on them, so nothing waits behind a counter here.
class CopyLists : Immovable {
 public:
  /// Transfers within host memory go to the list of `home`, unless they are small.
  explicit CopyLists(std::shared_ptr<DeviceState> home) noexcept : home_{std::move(home)} {}

  ~CopyLists() {
    for (const auto& [device, stream] : streams_) {
      stream->close();
    }
  }

  static bool caller_does(const Plan& plan) noexcept { return plan.host_only() && plan.bytes() <= ListState::small_bytes; }

  /// Returns the point at which the bytes have moved.
  Point start(const Plan& plan, const Call& call) {
    plan.check_access(*home_->manager->runtime(), call);
    return start_described(plan, call);
  }

  /// The same, for work that the observer has been told of.
  Point start_described(const Plan& plan, const Call& call) {
    if (caller_does(plan)) {
      plan.run_here();
      return {};
    }
    if (Transport* transport = plan.transport()) {
      return transport->start(plan, call);
    }
    return enqueue(plan, call);
  }

  /// As `start`, for work that nobody waits for yet, which a pacer may put off however small it is.
  Point post(const Plan& plan, const Call& call) {
    const Runtime& runtime = *home_->manager->runtime();
    plan.check_access(runtime, call);
    return runtime.scheduler != nullptr && plan.bytes() != 0 && caller_does(plan) ? enqueue(plan, call)
                                                                              : start_described(plan, call);
  }

  /// The host changes a copy of the word, and the order of the device's one list makes that atomic.
  StartedAtomic start_on_device(const Location& word, const AtomicOp& op, const Call& call) {
    const OwnedBlock scratch =
        allocate(home_->manager->owner_of(*word.block), {MemoryKind::pinned, word.bytes, 1}, call);
    const Location copy{scratch->data, word.bytes, Ref{scratch.get()}};
    auto old = std::make_shared<std::uint64_t>();
    auto change = [copy, op, old] { *old = op.apply(copy.data); };
    Point end = append(word.block.get(), call, [&](ListState& stream) {
      append_copy(stream, copy.operand(), word.operand(), 1, call);
      stream.append<CallOf<decltype(change)>>(call.site, change);
      append_copy(stream, word.operand(), copy.operand(), 1, call);
    });
    return {std::move(end), std::move(old)};
  }

 private:
  Point enqueue(const Plan& plan, const Call& call) {
    return append(plan.device_block(), call, [&](ListState& stream) {
      for (const Move& move : plan.moves()) {
        const Region rows{.width = move.width,
                          .height = move.rows,
                          .destination = {.row_pitch = move.to_pitch},
                          .source = {.row_pitch = move.from_pitch}};
        if (move.rows == 1) {
          append_copy(stream, move.to.operand(), move.from.operand(), 1, call);
        } else {
          append_region(stream, move.to.operand(), move.from.operand(), rows, 1, call);
        }
      }
    });
  }

  template <std::invocable<ListState&> Append>
  Point append(const Allocation* device_block, const Call& call, Append commands) {
    const WorkScope never_waits_for_backlog;
    DeviceState& device = device_block != nullptr ? home_->manager->owner_of(*device_block) : *home_;
    const std::lock_guard lock{mutex_};
    auto lane = streams_.find(&device);
    if (lane == streams_.end()) {
      lane = streams_.emplace(&device, device.manager->open_list(device, {.copy_engine = true}, call, true)).first;
    }
    ListState& stream = *lane->second;
    // An earlier failure has gone to its own transfer, and must not fail this one.
    if (ListState& progress = stream.progress(); progress.failed_until() == endless) {
      progress.resume_after(progress.position(), 0);
    }
    commands(stream);
    return stream.end(call.site);
  }

  const std::shared_ptr<DeviceState> home_;
  std::mutex mutex_;
  std::map<const DeviceState*, Ref<ListState>> streams_;
};

}  // namespace hetero::detail
