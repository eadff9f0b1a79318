// Hands plans and atomics to the devices' copy engines.
#pragma once

#include <exception>
#include <hetero/detail/core/manager_state.hpp>
#include <hetero/detail/sync/polling_code.hpp>
#include <hetero/dma/detail/plan.hpp>

namespace hetero::detail {

/// Tells the tools that the host is about to use `place`. Throws if one objects.
inline void check_access(const Location& place, Use use, const Runtime& runtime, const Call& call) {
  if (place.data != nullptr) {
    const MemoryAccess access{{place.data, place.bytes}, use == Use::write};
    runtime.host.access({&access, 1}, call);
  }
}

/// Inside queued work, brings a transfer to its end with no worker's help: a kernel that waits for this one may hold
/// the only worker. Elsewhere it does nothing.
inline void finish_without_workers(const Point& end) noexcept {
  for (Backoff backoff; WorkScope::active() && !end.poll(); backoff.pause()) {
    end.timeline->help(end.position);
    PollingCode::polled();
  }
}

/// A list for each device that is used, opened when it first is. Any thread may start work; only work that can run is
/// ever put on them, so nothing waits behind a counter here.
class CopyLists : Immovable {
 public:
  /// Transfers within host memory go to the list of `home`, unless they are small.
  explicit CopyLists(std::shared_ptr<DeviceState> home) noexcept : home_{std::move(home)} {}

  static bool caller_does(const Plan& plan) noexcept {
    return plan.host_only() && plan.bytes() <= ListState::small_bytes;
  }

  /// Starts work that the tools have been told of, and returns the point at which the bytes have moved.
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

  /// Tells the tools, and starts work that nobody waits for yet. A scheduler may put that off however small it is.
  Point post(const Plan& plan, const Call& call) {
    const Runtime& runtime = home_->runtime();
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
    Point end = append(word.block.get(), call, [&](ListState& list) {
      list.copy(copy.operand(), word.operand(), 1, call);
      list.append<FunctionCommandOf<decltype(change)>>(call.site, change);
      list.copy(word.operand(), copy.operand(), 1, call);
    });
    return {std::move(end), std::move(old)};
  }

 private:
  Point enqueue(const Plan& plan, const Call& call) {
    return append(plan.device_block(), call, [&](ListState& list) {
      for (const Move& move : plan.moves()) {
        const Operand to = move.to.operand();
        const Operand from = move.from.operand();
        if (move.shape.to.height == 1) {
          list.copy(to, from, 1, call);  // which may skip the queue
        } else {
          list.append<CopyCommand>(call.site, move.shape, list.hold(to, call), list.hold(from, call));
        }
      }
    });
  }

  template <std::invocable<ListState&> Append>
  Point append(const Allocation* device_block, const Call& call, Append commands) {
    const WorkScope never_waits_for_backlog;
    DeviceState& device = device_block != nullptr ? home_->manager->owner_of(*device_block) : *home_;
    const std::lock_guard lock{mutex_};
    OwnedList& list = lists_[&device];
    if (!list) {
      list = device.manager->open_list(device, {.copy_engine = true}, call, true);
    }
    // An earlier failure has gone to its own transfer, and must not fail this one.
    if (list->failed_until() == endless) {
      list->resume_after(list->position(), 0);
    }
    const Position before = list->appended();
    try {
      commands(*list);
      return list->end(call.site);
    } catch (...) {
      if (list->appended() == before) {
        throw;
      }
      // What has been appended may be touching the caller's memory, so the failure has to come after it.
      list->fail_from(list->appended(), device.runtime().failures.make(std::current_exception(), call.site));
      return list->last_command();
    }
  }

  const std::shared_ptr<DeviceState> home_;
  std::mutex mutex_;
  std::map<const DeviceState*, OwnedList> lists_;
};

}  // namespace hetero::detail
