// The thread that runs a list's commands that may block.
#pragma once

#include <exception>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/list/list_schedule.ipp>
#include <utility>

namespace hetero::detail {

inline void ListState::run_call(const Command& command) noexcept {
  const WorkScope scope;
  const FloatModeScope mode{runtime_->float_mode};
  try {
    if (command.kind == Kind::call) {
      command.as<CallCommand>().invoke();
    } else if (command.kind == Kind::native) {
      queue_->append_native(command.as<NativeCommand>());
    } else if (on_device()) {
      queue_->perform(command, commands_.scratch());
    } else {
      courier_->perform(command);
    }
  } catch (...) {
    call_exception_ = std::current_exception();
  }
}

/// Waking a thread for each host function would cost 20 µs or more. So after one, its thread runs the list for a
/// moment, and takes the next itself. Only one thread of a Manager does so at a time.
HETERO_DETAIL_INLINE void ListState::serve_calls(const Command& first) noexcept {
  const Clock::duration budget = runtime_->scheduler == nullptr ? runtime_->workers.spin_budget() : Clock::duration{};
  for (const Command* command = &first; command != nullptr;) {
    run_call(*std::exchange(command, nullptr));
    if (budget == Clock::duration::zero() || runtime_->caller_spins.exchange(true)) {
      call_returned_.store(true);
      resume();
      return;
    }
    has_caller_.store(true);
    ++runs_;
    call_returned_.store(true);
    parked_.store(false);
    if (helper_and_caller_.together(1)) {
      change_processor();
    }
    const auto taken = [&, end = Clock::now() + budget] {
      if (has_work()) {
        step(appended(), nullptr, Role::caller);
      } else if (on_device()) {
        execute_once(endless, nullptr, Role::caller);
      }
      return next_call_ != nullptr || Clock::now() > end;
    };
    spin_until(taken, budget);
    command = std::exchange(next_call_, nullptr);
    --runs_;
    has_caller_.store(false);
    runtime_->caller_spins.store(false);
    schedule();
  }
}

}  // namespace hetero::detail
