// What each command of a list does, and what a failure does to the rest.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <exception>
#include <hetero/detail/backend/kernel_error.hpp>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/detail/list/list_state.hpp>
#include <new>
#include <source_location>
#include <utility>

namespace hetero::detail {

inline bool needs_courier(const Command& command) noexcept {
  if (command.kind == Command::Kind::copy) {
    const auto& copy = command.as<CopyCommand>();
    return !host_can_touch(copy.to_block.get()) || !host_can_touch(copy.from_block.get());
  }
  return command.kind == Command::Kind::fill && !host_can_touch(command.as<FillCommand>().block.get());
}

template <std::predicate Ready>
bool ListState::park_unless(Ready ready) noexcept {
  if (!ready()) {
    parked_.store(true);
    if (!ready()) {
      return false;
    }
  }
  if (parked_.load()) {
    parked_.store(false);
  }
  return true;
}

/// If the device reports an error, nothing that it still had can be trusted.
template <std::invocable Query>
void ListState::watch_device(Query query) noexcept {
  try {
    query();
  } catch (...) {
    fail(std::max(retired_, in_flight_.last_finished()) + 1, last_site_, true);
    in_flight_.abandon(*queue_);
  }
}

/// Issues the commands up to `limit` that can go now, or until a worker's `slice` is over.
inline void ListState::execute(Role role, Position limit, TimeSlice* slice) noexcept {
  const WorkScope scope;
  if (role != Role::appender && unretired()) {
    watch_device([&] { in_flight_.poll(); });
    retire();
    if (!unretired()) {
      parked_.store(false);  // the next command may have waited for this, and lie beyond `limit`
    }
  }
  for (const Position last = std::min(limit, appended()); issued() < last && issue(role, issued() + 1);) {
    commands_.pass();
    issued_.store(issued() + 1, std::memory_order_relaxed);  // `unlock` publishes it
    if (role != Role::appender) {
      retire();
    }
    if (slice != nullptr && slice->over()) {
      break;
    }
  }
  if (in_flight_.busy() && (role != Role::appender || parked_.load())) {
    watch_device([&] { in_flight_.mark_end(*queue_); });
  }
}

/// Commands die before their position is published, so a finished wait finds their buffers freed.
inline void ListState::retire() noexcept {
  const Position finished = in_flight_.busy() ? in_flight_.last_finished() : issued();
  if (retired_ < finished) {
    while (retired_ < finished) {
      if (probe_) [[unlikely]] {
        probe_.end(static_cast<bool>(failure_at(retired_ + 1)));
      }
      retired_ += commands_.pop();
    }
    advance(finished);
  }
}

/// Returns false if the command at `position` has to be tried again.
inline bool ListState::issue(Role role, Position position) noexcept {
  const Command& command = commands_.peek();
  const auto drained = [&] { return park_unless([&] { return !unretired(); }); };
  if ((command.kind == Kind::call || command.kind == Kind::signal) && (!drained() || role == Role::appender)) {
    return false;
  }
  if (probe_ && std::exchange(last_begun_, position) != position) [[unlikely]] {
    probe_.begin();
  }
  const Ref<Failure> failure = failure_at(position);
  if (failure && command.kind != Kind::wait && command.kind != Kind::mark) {
    runtime_->failures.note_dropped_work(*failure);
  }
  if (command.kind == Kind::signal) {
    command.as<SignalCommand>().update.settle(failure, probe_);
    return true;
  }
  if (failure) {
    // A native command is the only one under which the device can fail, and it must return before it is destroyed.
    if (!park_unless([&] { return call_returned_.load(); })) {
      return false;
    }
    if (command.kind == Kind::native && std::exchange(started_, false)) {
      call_exception_ = nullptr;
      in_flight_.add(position);
    }
    return true;
  }
  // A host function, or a copy with another device, may throw a loss that is not this device's.
  bool own_device = on_device() && command.kind != Kind::call && command.kind != Kind::native;
  try {
    if (command.kind == Kind::wait) {
      return wait_for(command.as<WaitCommand>(), position);
    }
    if (command.kind == Kind::call) {
      return run_blocking(command, role);
    }
    if (command.kind == Kind::native) {
      return run_native(command, position, role);
    }
    if (command.kind == Kind::mark) {
      mark(command.as<MarkCommand>(), position);
    } else if (!on_device()) {
      return courier_ && needs_courier(command) ? run_blocking(command, role) : run_on_host(command, position);
    } else if (started_ || !queue_->takes(command)) [[unlikely]] {
      own_device = false;
      return (started_ || drained()) && run_blocking(command, role);
    } else {
      submit(command, commands_.scratch(), position);
    }
  } catch (...) {
    fail(position, command.site, own_device);
  }
  return true;
}

/// For the appender: appends and issues `copy` at `position`, or returns false if it cannot go to the device now. Only
/// its blocks are kept, in a run. A run never spans a marker, so it is retired whole.
inline bool ListState::issue_at_once(const CopyCommand& copy, Position position) noexcept {
  if (issued() + 1 != position || failed_until() >= position || !queue_->takes(copy)) {
    return false;
  }
  const bool extended = run_end_ + 1 == position && in_flight_.ends_at(run_end_) && run_->extend(copy, user_bit_);
  if (!extended && !start_run(copy)) {
    return false;
  }
  run_end_ = position;
  appended_.store(position, std::memory_order_release);  // pairs with the load in `appended`
  try {
    submit(copy, {}, position);
  } catch (...) {
    fail(position, copy.site, true);
  }
  issued_.store(position, std::memory_order_relaxed);  // the unlock publishes it
  return true;
}

[[gnu::noinline]] inline bool ListState::start_run(const CopyCommand& first) noexcept try {
  run_ = &const_cast<CopyRun&>(commands_.push<CopyRun>(first.site).as<CopyRun>());
  commands_.peek();
  commands_.pass();
  return run_->extend(first, user_bit_);
} catch (const std::bad_alloc&) {
  return false;
}

inline void ListState::submit(const Command& command, Scratch scratch, Position position) {
  in_flight_.add(position);  // first, as a submission that throws may have started in part
  last_site_ = command.site;
  queue_->submit(command, scratch);
}

inline bool ListState::run_on_host(const Command& command, Position position) {
  HostWork work;
  if (started_) {
    if (!park_unless([&] { return loop_.finished(); })) {
      return false;
    }
    work.job = std::move(job_);
    complete(loop_.take_exception());
  } else {
    try {
      work = planner_->plan(command, commands_.scratch());
    } catch (...) {
      fail(position, command.site, true);
      return true;
    }
  }
  for (Loop& loop = work.loop; loop.count <= 1;) {
    if (loop.count == 0 && !work.job) {
      return true;
    }
    const TimeSpent spent{probe_};
    if (loop.count == 1) {
      loop.body(loop.context, 0, 1);
    }
    if (loop = work.job ? work.job->next() : Loop{}; loop.count == 0) {
      return true;
    }
  }
  job_ = std::move(work.job);
  started_ = true;
  parked_.store(true);  // first, as another thread may finish the loop at once
  loop_.open(work.loop, runtime_->workers.count());
  return false;
}

/// For a host function, and for a command that the device's queue has to perform.
inline bool ListState::run_blocking(const Command& command, Role role) {
  if (!started_) {
    if (role != Role::caller && has_caller_.load()) {
      parked_.store(false);
      return false;
    }
    call_returned_.store(false);
    try {
      if (role == Role::caller) {
        next_call_ = &command;
      } else {
        runtime_->run_blocking([self = pin(), &command] { self->serve_calls(command); });
      }
    } catch (...) {
      call_returned_.store(true);
      throw;
    }
    started_ = true;
  }
  return park_unless([&] { return call_returned_.load(); }) && complete(std::exchange(call_exception_, nullptr));
}

/// The device need not be idle, but nothing else may use its queue meanwhile: so the marker goes in first.
inline bool ListState::run_native(const Command& command, Position position, Role role) {
  if (!started_) {
    watch_device([&] { in_flight_.mark_end(*queue_); });
    if (failure_at(position)) {
      return true;
    }
  }
  if (!run_blocking(command, role)) {
    return false;
  }
  in_flight_.add(position);
  last_site_ = command.site;
  return true;
}

inline bool ListState::complete(const std::exception_ptr& exception) {
  started_ = false;
  if (exception) {
    std::rethrow_exception(exception);
  }
  return true;
}

inline void ListState::mark(const MarkCommand& command, Position position) {
  if (on_device()) {
    in_flight_.mark(*queue_, position, command.reading.get());
  } else if (command.reading) {
    const std::chrono::nanoseconds now = Clock::now().time_since_epoch();
    command.reading->time.count = static_cast<std::uint64_t>(now.count());
  }
}

inline bool ListState::wait_for(const WaitCommand& command, Position position) {
  const Point& point = command.point;
  if (!started_ && !point.reached()) {
    // A tool must hear of the awaited command's end before this one's, so under one the host does the waiting.
    if (const Ref<Marker> marker = on_device() && !probe_ ? point.timeline->marker(point.position) : Ref<Marker>{}) {
      parked_.store(false);
      if (queue_->follow(marker)) {
        in_flight_.add(position);
        return true;
      }
    }
    // Earlier commands finish first, so that a list which counts as held has nothing more to free.
    if (!park_unless([&] { return !unretired(); })) {
      return false;
    }
    started_ = true;
    blocker_.set(point);
  }
  if (!park_unless([&] { return blocker_.poll(closing_.load()); })) {
    return false;
  }
  const Ref<Failure> failure =
      std::exchange(started_, false)
          ? blocker_.leave(probe_).failure(command.call(), "the list was destroyed while it waited for a counter")
          : (point.pass_to(probe_), point.failure());
  if (failure) {
    fail_from(position, failure);
  }
  return true;
}

/// Called while an exception is being handled. Only one `of_device` can say that the device is lost.
inline void ListState::fail(Position position, std::source_location site, bool of_device) noexcept {
  std::exception_ptr exception = std::current_exception();
  try {
    throw;
  } catch (const KernelFailure& failure) {
    try {
      throw error_of(failure, {"launch", site});
    } catch (...) {
      exception = std::current_exception();
    }
  } catch (const Error& error) {
    // One loss is one failure, however many calls come upon it.
    if (of_device && error.code() == Errc::device_lost && device_lost_.exchange(true) && failed_until() == endless) {
      fail_from(position, failure_at(endless));
    }
  } catch (...) {  // NOLINT(bugprone-empty-catch): any other exception only fails the list
  }
  if (!failure_at(position)) {
    fail_from(position, runtime_->failures.make(exception, site));
  }
}

}  // namespace hetero::detail
