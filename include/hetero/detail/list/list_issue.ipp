// How a list takes each command to its end, and what a failure does to the rest.
#pragma once

#include <algorithm>
#include <hetero/detail/backend/kernel_error.hpp>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/detail/list/list_state.hpp>

namespace hetero::detail {

/// If the device reports an error, nothing that it still had can be trusted.
template <std::invocable Query>
void ListState::query_device(Query query) noexcept {
  try {
    query();
  } catch (...) {
    fail(std::max(retired_, in_flight_.last_finished()) + 1, std::current_exception(), in_flight_.last_site(), true);
    in_flight_.abandon(*engine_);
  }
}

/// Returns false if another thread holds the lock.
inline bool ListState::try_execute(Position limit, TimeSlice* slice) noexcept {
  if (!lock_.try_lock()) {
    return false;
  }
  execute(Role::runner, limit, slice);
  lock_.unlock();
  return true;
}

/// Issues the commands up to `limit` that can go now, or until a worker's `slice` is over.
inline void ListState::execute(Role role, Position limit, TimeSlice* slice) noexcept {
  const WorkScope scope;
  if (role == Role::runner && unretired()) {
    // No event lies between two markers, so a kernel's failure may as well start just after the first.
    const auto kernel_failed = [&](const Marker& marker) {
      const Position first = std::max(retired_, in_flight_.last_finished()) + 1;
      fail_from(first, runtime().failures.make(marker.failure, marker.failure_site), true);
    };
    query_device([&] { in_flight_.poll(kernel_failed); });
    retire();
    if (!unretired()) {
      lock_.unpark();  // the next command may have waited for this, and lie beyond `limit`
    }
  }
  for (const Position last = std::min(limit, appended()); issued() < last && issue(role, issued() + 1);) {
    commands_.pass();
    issued_.store(issued() + 1, std::memory_order_relaxed);  // the unlock publishes it
    if (role == Role::runner) {
      retire();
    }
    if (slice != nullptr && slice->over()) {
      break;
    }
  }
  if (in_flight_.busy() && (role == Role::runner || lock_.parked())) {
    query_device([&] { in_flight_.mark_end(*engine_); });
  }
  if (unretired()) {
    poller_.start();
  }
}

/// Commands die before their position is published, so a finished wait finds their buffers freed.
inline void ListState::retire() noexcept {
  const Position finished = in_flight_.busy() ? in_flight_.last_finished() : issued();
  if (retired_ < finished) {
    for (; retired_ < finished; ++retired_) {
      if (probe()) [[unlikely]] {
        probe().end(static_cast<bool>(failure_at(retired_ + 1)));
      }
      commands_.pop();
    }
    advance(finished);
  }
}

/// Whether all issued commands have been retired. If not, parks the list until they have.
inline bool ListState::drained() noexcept {
  return lock_.park_unless([&] { return !unretired(); });
}

/// This and the functions that it calls return false if the command at `position` has to be tried again.
inline bool ListState::issue(Role role, Position position) noexcept {
  const Command& command = commands_.peek();
  if ((command.kind == Kind::call || command.kind == Kind::signal) && (!drained() || role == Role::appender)) {
    return false;
  }
  if (probe() && std::exchange(tools_.last_begun, position) != position) [[unlikely]] {
    probe().begin();
  }
  // A command that has started must end, whatever has failed since.
  const Ref<Failure> failure = started_ ? Ref<Failure>{} : failure_at(position);
  if (failure && command.kind != Kind::wait && command.kind != Kind::mark) {
    runtime().failures.note_dropped_work(*failure);
  }
  if (command.kind == Kind::signal) {
    command.as<SignalCommand>().update.settle(failure, probe());
    return true;
  }
  if (failure) {
    return true;
  }
  try {
    if (command.kind == Kind::wait) {
      return wait_for(command.as<WaitCommand>(), position);
    }
    if (command.kind == Kind::mark) {
      mark(command.as<MarkCommand>(), position);
      return true;
    }
    const bool blocks = started_ ? host_functions_.started() : command.kind == Kind::call || !engine_->takes(command);
    return blocks ? run_blocking(command, position) : submit(command, position);
  } catch (...) {
    fail(position, std::current_exception(), command.site, true);
    return true;
  }
}

inline bool ListState::submit(const Command& command, Position position) {
  if (!on_host) {
    if (probe() && command.kind == Kind::launch) [[unlikely]] {
      in_flight_.mark_end(*engine_);  // a tool sees each command, so a failure must start at its own kernel
    }
    in_flight_.add(position, command.site);  // first, as a submission that throws may have started in part
    if (command.kind == Kind::copy) {
      in_flight_.note_blocks(command.as<CopyCommand>());
    }
  }
  while (!started_ || lock_.park_unless([&] { return runner_.loop.finished(); })) {
    const Submission submission = engine_->submit(command, {commands_.scratch(), runner_.loop, probe()});
    if (submission.exception) {
      fail(position, submission.exception, command.site, false);
    }
    started_ = submission.loop_opened;
    if (!started_) {
      return true;
    }
  }
  return false;
}

inline bool ListState::run_blocking(const Command& command, Position position) {
  const bool native = command.kind == Kind::native;
  if (!started_) {
    if (native && !engine_->may_have_failed()) {
      // The device need not be idle, but nothing else may use the engine meanwhile: so the marker goes in first.
      query_device([&] { in_flight_.mark_end(*engine_); });
      if (failure_at(position)) {
        return true;
      }
    } else if (!drained()) {
      return false;
    }
    started_ = host_functions_.start(command, commands_.scratch());
    if (!started_) {
      lock_.unpark();  // for the lingering thread
      return false;
    }
  }
  if (!lock_.park_unless([&] { return !host_functions_.running(); })) {
    return false;
  }
  started_ = false;
  if (const std::exception_ptr exception = host_functions_.take_exception()) {
    // A host function, or a copy with another device, may throw a loss that is not this device's.
    fail(position, exception, command.site, false);
  } else if (native) {
    in_flight_.add(position, command.site);
  }
  return true;
}

inline void ListState::mark(const MarkCommand& command, Position position) {
  if (!on_host) {
    in_flight_.mark(*engine_, position, command.reading.get());
  } else if (command.reading) {
    const std::chrono::nanoseconds now = Clock::now().time_since_epoch();
    command.reading->time.count = static_cast<std::uint64_t>(now.count());
  }
}

inline bool ListState::wait_for(const WaitCommand& command, Position position) {
  const Point& point = command.point;
  if (!started_ && !point.reached()) {
    // A tool must hear of the awaited command's end before this one's, so under a tool the host does the waiting.
    if (const Ref<Marker> marker = !on_host && !probe() ? point.timeline->marker(point.position) : Ref<Marker>{}) {
      lock_.unpark();
      if (engine_->follow(*marker)) {
        in_flight_.add(position, in_flight_.last_site());
        return true;
      }
    }
    // Earlier commands finish first, so that a list which counts as held has nothing more to free.
    if (!drained()) {
      return false;
    }
    started_ = true;
    blocker_.set(point);
  }
  if (!lock_.park_unless([&] { return blocker_.poll(closing()); })) {
    return false;
  }
  Ref<Failure> failure;
  if (std::exchange(started_, false)) {
    failure = blocker_.leave(probe()).failure(command.call(), "the list was destroyed while it waited for a counter");
  } else {
    point.pass_to(probe());
    failure = point.failure();
  }
  if (failure) {
    fail_from(position, failure);
  }
  return true;
}

/// Only an exception `of_device` can say that the device is lost.
[[gnu::cold]] inline void ListState::fail(Position position, std::exception_ptr exception, std::source_location site,
                                          bool of_device) noexcept {
  try {
    std::rethrow_exception(exception);
  } catch (const KernelFailure& failure) {
    try {
      throw error_of(failure, {"launch", site});
    } catch (...) {
      exception = std::current_exception();
    }
  } catch (const Error& error) {
    // One loss is one failure, however many calls come upon it.
    if (of_device && error.code() == Errc::device_lost && recovery_.device_lost.exchange(true) &&
        failed_until() == endless) {
      fail_from(position, failure_at(endless));
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): any other exception only fails the list
  }
  if (!failure_at(position)) {
    fail_from(position, runtime().failures.make(exception, site));
  }
}

}  // namespace hetero::detail
