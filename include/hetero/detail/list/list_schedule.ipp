// Which thread runs a list: appending, workers, helpers and polling; and waiting for it, and closing it.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <gsl/assert>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/base/wide.hpp>
#include <hetero/detail/list/list_issue.ipp>
#include <hetero/detail/list/recording_state.hpp>
#include <memory>
#include <mutex>
#include <source_location>
#include <thread>
#include <utility>

namespace hetero::detail {

inline constexpr Clock::duration shortest_poll = std::chrono::microseconds{20};
inline constexpr Clock::duration longest_poll = std::chrono::milliseconds{1};
inline constexpr Position longest_backlog = 256 * kib;

inline void ListState::note_user() noexcept {
  // Relaxed: whoever hands a list to another thread has ordered the two.
  if (user_.load(std::memory_order_relaxed) != this_thread_key()) [[unlikely]] {
    change_user();
  }
}

/// Queued work cannot wait for a list, so it never counts as its user.
HETERO_DETAIL_INLINE void ListState::change_user() noexcept try {
  if (!WorkScope::active()) {
    user_.store(this_thread_key());
    if (failed_until() == endless && !is_news(count_)) {
      resume_after(count_, 0);
    }
  }
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it stays failed, and says so again
}

HETERO_DETAIL_INLINE bool ListState::is_news(Position point) noexcept {
  const std::lock_guard lock{watch_lock_};
  return told_thread_ != this_thread_key() || told_position_ != point;
}

HETERO_DETAIL_INLINE void ListState::reported(Position point) {
  if (const std::int64_t user = user_.load(); user == 0 || user == this_thread_key() || closing()) {
    resume_after(point, 1);
  } else {
    const std::lock_guard lock{watch_lock_};
    told_thread_ = this_thread_key();
    told_position_ = point;
  }
}

HETERO_DETAIL_INLINE void ListState::publish(const Command& command) noexcept {
  note_user();
  if (probe_) [[unlikely]] {
    const Command& target = ForwardCommand::resolve(command);
    last_probe_ = probe_.append(target, target.kind == Kind::wait ? target.as<WaitCommand>().point.edge() : Edge{});
  }
  const bool locked = lock_as_appender();
  if (locked) {
    appended_.store(++count_, std::memory_order_release);  // pairs with the load in `appended`
    execute(Role::appender, endless);
    poll_if_needed();
  } else {
    appended_.store(++count_);
  }
  end_append(locked);
}

inline void ListState::end_append(bool locked) noexcept {
  if (locked && issued() == count_) {
    // With every command issued, nobody can be counting on the appender to look again, so it needs no fence.
    executing_.store(false, std::memory_order_release);  // pairs with the exchange in `try_lock`
  } else if (locked) {
    unlock();
    schedule();
  } else if (runs_.load() == 0) {
    schedule();
  }
  if (count_ % 1024 == 0) {
    limit_backlog();
  }
}

/// Slows a producer that is far ahead, unless that could wait for the producer itself.
[[gnu::noinline]] inline void ListState::limit_backlog() noexcept {
  for (Backoff backoff; count_ - position() > longest_backlog && !WorkScope::active() && is_progressing(count_);) {
    if (runtime_->scheduler != nullptr) {
      wait(count_ - longest_backlog, Clock::now() + longest_poll);
    }
    runtime_->caller_polls.run();
    backoff.pause();
  }
}

HETERO_DETAIL_INLINE void ListState::note_replay(RecordingState& recording) { recording.replayed_on(user_bit_); }

HETERO_DETAIL_INLINE void ListState::label(std::string_view text, bool replayed) {
  if (probe_) {
    probe_.label(replayed && text.empty() ? label_ : text);
    if (!replayed) {
      label_ = text;
    }
  }
}

HETERO_DETAIL_INLINE bool ListState::fill_now(const Operand& to, const FillCommand& fill) {
  if (!can_skip_queue(fill.bytes) || !can_touch(to)) {
    return false;
  }
  const Loop loop = planner_->plan(fill, {}).loop;
  loop.body(loop.context, 0, loop.count);
  return true;
}

HETERO_DETAIL_INLINE bool ListState::copy_now(const Operand& to, const Operand& from, const CopyShape* strided,
                                              const Call& call) noexcept {
  if (strided == nullptr && can_skip_queue(to.bytes) && can_touch(to) && can_touch(from)) {
    copy_bytes(to.data, from.data, to.bytes);
    return true;
  }
  return on_device() && !probe_ && submit_copy(to, from, strided, call);
}

/// The command only borrows the blocks: counting references would be half of what a device's append costs.
[[gnu::noinline]] inline bool ListState::submit_copy(const Operand& to, const Operand& from, const CopyShape* strided,
                                                     const Call& call) noexcept {
  note_user();
  const Ref<Allocation> to_found = to.block == nullptr ? block_of(*pool_, to) : Ref<Allocation>{};
  const Ref<Allocation> from_found = from.block == nullptr ? block_of(*pool_, from) : Ref<Allocation>{};
  if (!lock_as_appender()) {
    return false;
  }
  CopyCommand copy{call.site, strided != nullptr ? *strided : CopyShape::contiguous(to.data, from.data, to.bytes),
                   Ref<Allocation>::adopt(to_found ? to_found.get() : to.block),
                   Ref<Allocation>::adopt(from_found ? from_found.get() : from.block)};
  const bool issued = issue_at_once(copy, count_ + 1);
  copy.to_block.leak();
  copy.from_block.leak();
  if (issued) {
    ++count_;
    poll_if_needed();
    end_append(true);
  } else {
    unlock();
    schedule();
  }
  return issued;
}

/// Finds a thread for whatever can run.
HETERO_DETAIL_INLINE void ListState::schedule() noexcept {
  if (runtime_->scheduler != nullptr) [[unlikely]] {
    runtime_->scheduler->post(*this);
    return;
  }
  const std::size_t for_loop = loop_.wanted();
  const std::size_t wanted = for_loop != 0 ? for_loop - std::min(for_loop, helpers_.load()) : runnable() ? 1 : 0;
  if (const std::size_t present = runs_.load(); present < wanted) {
    runs_ += wanted - present;
    runtime_->workers.post(*this, wanted - present);
  }
}

HETERO_DETAIL_INLINE void ListState::run(std::size_t /*unit*/) noexcept {
  Workers& workers = runtime_->workers;
  TimeSlice slice{workers};
  for (bool more = true; more;) {
    const Position seen = appended();
    step(endless, &slice);
    // A new command restarts the spin even if a helper takes it, or the next append would have to wake this thread.
    // A device's appender needs no worker, and a spinning one would only slow it down.
    // Nor does a list that the thread for host functions runs.
    const auto comes = [&] { return appended() != seen || has_work(); };
    more = has_work() ? !slice.over() : !on_device() && !has_caller_.load() && workers.spin_for_work(comes);
  }
  --runs_;
  schedule();
}

HETERO_DETAIL_INLINE void ListState::help(Position point) noexcept {
  if (runtime_->scheduler != nullptr) {
    return;
  }
  const auto work_or_end = [&] {
    if (on_device()) {
      execute_once(point);
    }
    if ((has_caller_.load() || in_host_function()) && helper_and_caller_.together(0)) {
      std::this_thread::yield();
    }
    return reached(point) || has_work();
  };
  const FloatModeScope mode{runtime_->float_mode};
  ++helpers_;
  while (spin_until(work_or_end, runtime_->workers.spin_budget()) && !reached(point)) {
    step(point, nullptr);
  }
  --helpers_;
  schedule();
}

HETERO_DETAIL_INLINE void ListState::step_once() noexcept { execute_once(position() + 1); }

/// A worker stops when its `slice` is over. A helper has none, and stops at `limit`.
inline void ListState::step(Position limit, TimeSlice* slice, Role role) noexcept {
  if (loop_.joinable()) {
    const WorkScope scope;
    const auto stop = [&](std::size_t pieces) {
      return slice != nullptr ? pieces != 0 && slice->over() : reached(limit);
    };
    const auto work = [&] {
      const TimeSpent spent{probe_};
      return loop_.work(slice == nullptr, stop, [this] { schedule(); });
    };
    if (work()) {
      parked_.store(false);
    }
  }
  if (runnable() && execute_once(limit, slice, role) && loop_.wanted() > 1) {
    schedule();
  }
}

/// Returns false if another thread is executing.
inline bool ListState::execute_once(Position limit, TimeSlice* slice, Role role) noexcept {
  if (!try_lock()) {
    return false;
  }
  execute(role, limit, slice);
  poll_if_needed();
  unlock();
  return true;
}

inline void ListState::poll_if_needed() noexcept {
  if (unretired() && !std::exchange(polling_, true)) {
    poll_after(shortest_poll);
  }
}

/// The delay grows with the wait, so the end of a long command is seen at most a quarter late, or a millisecond.
inline void ListState::poll_after(Clock::duration delay) noexcept {
  poller_.delay = delay;
  poller_.seen = appended();
  runtime_->timers.after(delay, poller_, &pins_);
}

HETERO_DETAIL_INLINE void ListState::poll(Clock::duration delay, Position seen) noexcept {
  bool again = true;
  if (try_lock()) {
    if (unretired() && appended() != seen && delay < longest_poll && !awaited()) {
      delay *= 2;  // nobody sleeps on the list, so keep out of a busy appender's way for a while
    } else if (unretired()) {
      const Position before = position();
      execute(Role::runner, endless);
      delay = position() != before ? shortest_poll : delay;
    }
    again = polling_ = unretired();
    unlock();
    schedule();
  }
  if (again) {
    poll_after(std::min(delay + delay / 4, longest_poll));
  }
}

HETERO_DETAIL_INLINE Point ListState::end(std::source_location site) {
  if (!probe_ && settled()) {
    return {};
  }
  if (on_device() || probe_) {
    append<MarkCommand>(site, Ref<ClockReading>{});
  }
  return last_command();
}

HETERO_DETAIL_INLINE Point ListState::blocker(Position point) noexcept {
  // In this order: all commands before a wait have been retired when its point is set.
  const Point awaited = blocker_.cause();
  return reached(point) ? Point{} : awaited;
}

HETERO_DETAIL_INLINE bool ListState::is_progressing(Position point) noexcept {
  const Point cause = cause_of({Ref<Timeline>{this}, point});
  if (!cause.timeline->may_stall()) {
    return !reached(point) && !held(cause);
  }
  const auto now = Clock::now();
  const std::lock_guard lock{watch_lock_};
  if (const Position here = position(); std::exchange(watched_position_, here) != here) {
    watched_since_ = now;
  }
  return !reached(point) && now - watched_since_ < std::chrono::seconds{1};
}

HETERO_DETAIL_INLINE Ref<Failure> ListState::await_outcome(Position point, const Call& call) {
  const Position recovered = failed_until();
  await(*this, point, never, call);
  probe_.seen();
  return recovered == endless || point > recovered ? failure_at(point) : Ref<Failure>{};
}

HETERO_DETAIL_INLINE void ListState::resume_after(Position point, std::size_t own_references) {
  if (!device_lost()) {
    // The handle holds one reference and the Manager another. Any more may be events, which ask for old failures.
    recover(point, appended_, use_count() == own_references + 2 && !closing());
  }
}

HETERO_DETAIL_INLINE void ListState::synchronize(const Call& call) {
  if (!settled()) {
    if (const Ref<Failure> failure = await_outcome(count_, call)) {
      resume_after(count_, 0);
      failure->rethrow();
    }
  }
  probe_.waited();
}

HETERO_DETAIL_INLINE void ListState::close() noexcept {
  if (runtime_->process.forked()) {
    return;
  }
  blocker_.note_closing();
  closing_.store(true);
  // Outlasts the deferred waits, so that the Manager ends on this thread and not on the timers'.
  const std::shared_ptr<DeviceState> device = device_;
  // A list that this one waits for may come to a counter later, and tells nobody. So look again from time to time.
  runtime_->finish_or_defer(*this, &pins_, waits_for_deferred_);
}

/// May end the Manager, and report failures that nobody saw.
HETERO_DETAIL_INLINE bool ListState::attempt_close(Clock::duration timeout) noexcept {
  resume();
  want(count_);
  if (timeout != Clock::duration::zero()) {
    help(count_);
    wait(count_, Clock::now() + timeout);
  }
  if (!reached(count_)) {
    return false;
  }
  for (Backoff backoff; !try_lock();) {
    backoff.pause();
  }
  Expects(retired_ == appended());
  queue_.reset();
  courier_.reset();
  if (runtime_->scheduler != nullptr) {
    runtime_->scheduler->remove(*this);
  }
  probe_.close();
  writes_.close(*device_->writes);
  const auto device = std::move(device_);
  unlock();
  release();
  return true;
}

}  // namespace hetero::detail
