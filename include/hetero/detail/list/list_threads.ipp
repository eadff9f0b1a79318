// The bodies of list_threads.hpp.
#pragma once

#include <algorithm>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/list/list_issue.ipp>

namespace hetero::detail {

HETERO_DETAIL_INLINE void ListRunner::schedule() noexcept {
  Runtime& runtime = list_.runtime();
  if (runtime.scheduler != nullptr) [[unlikely]] {
    runtime.scheduler->post(list_);
    return;
  }
  const std::size_t for_loop = loop.wanted();
  const std::size_t wanted = for_loop != 0 ? for_loop - std::min(for_loop, helpers_.load()) : list_.runnable() ? 1 : 0;
  if (const std::size_t present = runs_.load(); present < wanted) {
    runs_ += wanted - present;
    runtime.workers.post(*this, wanted - present);
  }
}

HETERO_DETAIL_INLINE void ListRunner::fire() noexcept {
  list_.lock_.unpark();
  schedule();
}

HETERO_DETAIL_INLINE void ListRunner::run(std::size_t /*unit*/) noexcept {
  Workers& workers = list_.runtime().workers;
  TimeSlice slice{workers};
  for (bool more = true; more;) {
    const Position seen = list_.appended();
    step(endless, &slice);
    // A new command restarts the spin even if a helper takes it, or the next append would have to wake this thread.
    const auto work_comes = [&] { return list_.appended() != seen || has_work(); };
    // A GPU's appender and a lingering thread need no worker, and a spinning worker would only slow them down.
    const auto spin = [&] {
      return list_.on_host && !list_.host_functions_.lingering() && workers.spin_for_work(work_comes);
    };
    more = has_work() ? !slice.over() : spin();
  }
  leave();
}

HETERO_DETAIL_INLINE void ListRunner::help(Position point) noexcept {
  const Runtime& runtime = list_.runtime();
  if (runtime.scheduler != nullptr) {
    return;
  }
  const auto work_or_end = [&] {
    if (!list_.on_host) {
      list_.try_execute(point);
    }
    list_.host_functions_.yield_if_in_the_way();
    return list_.reached(point) || has_work();
  };
  const FloatModeScope mode{runtime.float_mode};
  // Only a GPU leaves commands issued and not finished. A sleeper would hear of their end from the poller, and late.
  auto device_is_near = [&, end = Clock::time_point{}]() mutable {
    const Clock::time_point now = Clock::now();
    end = end != Clock::time_point{} ? end : now + device_spin;
    return list_.issued() > list_.position() && now < end && (std::this_thread::yield(), true);
  };
  ++helpers_;
  while ((spin_until(work_or_end, runtime.workers.spin_budget()) || (!list_.on_host && device_is_near())) &&
         !list_.reached(point)) {
    step(point, nullptr);
  }
  --helpers_;
  schedule();
}

inline void ListRunner::try_step() noexcept {
  if (has_work()) {
    step(list_.appended(), nullptr);
  } else if (!list_.on_host) {
    list_.try_execute(endless);
  }
}

inline void ListRunner::leave() noexcept {
  --runs_;
  schedule();
}

inline bool ListRunner::has_work() const noexcept { return list_.runnable() || loop.joinable(); }

/// A worker stops when its `slice` is over. Any other thread has no slice, and stops at `limit`.
inline void ListRunner::step(Position limit, TimeSlice* slice) noexcept {
  if (loop.joinable()) {
    const WorkScope scope;
    const auto stop = [&](std::size_t pieces) {
      return slice != nullptr ? pieces != 0 && slice->over() : list_.reached(limit);
    };
    const auto finishes_loop = [&] {
      const TimeSpent spent{list_.probe()};
      return loop.work(slice == nullptr, stop, [this] { schedule(); });
    };
    if (finishes_loop()) {
      list_.lock_.unpark();
    }
  }
  if (list_.runnable() && list_.try_execute(limit, slice) && loop.wanted() > 1) {
    schedule();
  }
}

HETERO_DETAIL_INLINE bool HostFunctions::start(const Command& command, Scratch scratch) noexcept {
  const std::thread::id lingerer = lingering_.load();
  const bool lingers_here = lingerer == std::this_thread::get_id();
  if (lingerer != std::thread::id{} && !lingers_here) {
    return false;
  }
  command_ = &command;
  scratch_ = scratch;
  running_.store(true);
  try {
    if (lingers_here) {
      has_next_ = true;
    } else {
      list_.runtime().run_blocking([list = list_.pin()] { list->host_functions_.serve(); });
    }
  } catch (...) {
    exception_ = std::current_exception();
    running_.store(false);
  }
  return true;
}

HETERO_DETAIL_INLINE void HostFunctions::serve() noexcept {
  do {
    run();
  } while (linger());
}

inline void HostFunctions::run() noexcept {
  const WorkScope scope;
  const FloatModeScope mode{list_.runtime().float_mode};
  try {
    if (command_->kind == Command::Kind::call) {
      command_->as<FunctionCommand>().invoke();
    } else {
      list_.engine().perform(*command_, scratch_);
    }
  } catch (...) {
    exception_ = std::current_exception();
  }
}

/// Lets the list go on. Returns whether this thread has started another command meanwhile.
inline bool HostFunctions::linger() noexcept {
  Runtime& runtime = list_.runtime();
  const Clock::duration budget = runtime.scheduler == nullptr ? runtime.workers.spin_budget() : Clock::duration{};
  if (budget == Clock::duration::zero() || runtime.has_lingering_thread.exchange(true)) {
    running_.store(false);
    list_.runner_.fire();
    return false;
  }
  lingering_.store(std::this_thread::get_id());
  list_.runner_.enter();
  running_.store(false);
  list_.lock_.unpark();
  if (waiter_and_own_.together(1)) {
    change_processor();
  }
  const auto done = [&, end = Clock::now() + budget] {
    list_.runner_.try_step();
    return has_next_ || Clock::now() > end;
  };
  spin_until(done, budget);
  const bool has_next = std::exchange(has_next_, false);
  lingering_.store({});
  runtime.has_lingering_thread.store(false);
  list_.runner_.leave();
  return has_next;
}

HETERO_DETAIL_INLINE void Poller::poll_after(Clock::duration delay) noexcept {
  delay_ = delay;
  appended_ = list_.appended();
  list_.runtime().timers.after(delay, *this, &list_.pins_);
}

/// The delay grows with the wait, so the end of a long command is seen at most a quarter late, or a millisecond.
HETERO_DETAIL_INLINE void Poller::on_timer() noexcept {
  Clock::duration delay = delay_;
  bool again = true;
  if (list_.lock_.try_lock()) {
    if (list_.unretired() && list_.appended() != appended_ && delay < longest_delay && !list_.awaited()) {
      delay *= 2;  // nobody sleeps on the list, so keep out of a busy appender's way for a while
    } else if (list_.unretired()) {
      const Position before = list_.position();
      list_.execute(ListState::Role::runner, endless);
      delay = list_.position() != before ? shortest_delay : delay;
    }
    again = polling_ = list_.unretired();
    list_.lock_.unlock();
    list_.runner_.schedule();
  }
  if (again) {
    poll_after(std::min(delay + (delay / 4), longest_delay));
  }
}

}  // namespace hetero::detail
