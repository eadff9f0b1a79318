// Appending to a list, waiting for it, and closing it.
#pragma once

#include <gsl/assert>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/list/list_issue.ipp>
#include <hetero/detail/list/recording_state.hpp>

namespace hetero::detail {

HETERO_DETAIL_INLINE void ListState::publish(const Command& command) noexcept {
  if (recovery_.becomes_user()) [[unlikely]] {
    resume_for_new_user();
  }
  if (probe()) [[unlikely]] {
    const Command& target = ForwardCommand::resolve(command);
    const Edge awaited = target.kind == Kind::wait ? target.as<WaitCommand>().point.edge() : Edge{};
    tools_.last_command = probe().append(target, awaited);
  }
  if (lock_as_appender()) {
    appended_.store(++count_, std::memory_order_release);  // pairs with the load in `appended`
    execute(Role::appender, endless);
    unlock_as_appender();
  } else {
    appended_.store(++count_);
    runner_.schedule_unless_running();
  }
  if (count_ % 1024 == 0) {
    limit_backlog();
  }
}

inline void ListState::unlock_as_appender() noexcept {
  if (issued() == count_) {
    lock_.unlock_idle();
  } else {
    lock_.unlock();
    runner_.schedule();
  }
}

/// A command, and counting references to its blocks, would be two thirds of what the append costs beyond the driver's
/// own time. So a copy between the blocks of the latest copies becomes part of the last position, which no event stands
/// for.
HETERO_DETAIL_INLINE bool ListState::join_last_copy(const Operand& to, const Operand& from, const Call& call) noexcept {
  if (recovery_.becomes_user()) [[unlikely]] {
    resume_for_new_user();
  }
  if (probe() || !lock_as_appender()) {
    return false;
  }
  CopyCommand copy{call.site, CopyShape::contiguous(to.data, from.data, to.bytes), Ref<Allocation>::adopt(to.block),
                   Ref<Allocation>::adopt(from.block)};
  const bool joins = issued() == count_ && failed_until() != endless && in_flight_.share_blocks(to.block, from.block) &&
                     engine_->takes(copy);
  try {
    if (joins) {
      in_flight_.add(count_, call.site);
      engine_->submit(copy, {{}, runner_.loop, probe()});
    }
  } catch (...) {
    fail(count_, std::current_exception(), call.site, true);
  }
  copy.to_block.leak();  // both were only borrowed
  copy.from_block.leak();
  unlock_as_appender();
  return joins;
}

[[gnu::noinline]] HETERO_DETAIL_INLINE void ListState::resume_for_new_user() noexcept try {
  if (failed_until() == endless && was_thrown(count_)) {
    resume_after(count_, 0);
  }
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it stays failed, and says so again
}

/// Slows a producer that is far ahead, unless that could wait for the producer itself.
[[gnu::noinline]] HETERO_DETAIL_INLINE void ListState::limit_backlog() noexcept {
  constexpr Position longest_backlog = 256 * kib;
  for (Backoff backoff; count_ - position() > longest_backlog && !WorkScope::active() && is_progressing(count_);) {
    if (runtime().scheduler != nullptr) {  // which runs only what somebody waits for
      wait(count_ - longest_backlog, Clock::now() + Poller::longest_delay);
    }
    runtime().caller_polls.run();
    backoff.pause();
  }
}

HETERO_DETAIL_INLINE const Command* ListState::note_replay(RecordingState& recording) {
  recording.replayed_on(user_bit());
  return probe() ? nullptr : recording.batch_for(*engine_);  // a tool hears of each command
}

HETERO_DETAIL_INLINE void ListState::label(std::string_view text, bool replayed) {
  if (probe()) {
    probe().label(replayed && text.empty() ? tools_.label : text);
    if (!replayed) {
      tools_.label = text;
    }
  }
}

HETERO_DETAIL_INLINE bool ListState::can_skip_queue(const Operand& to, const Operand& from) const noexcept {
  const auto can_touch = [&](const Operand& memory) {
    const bool may_be_a_gpus = port.beside_gpus && memory.block == nullptr;
    return host_can_touch(may_be_a_gpus ? block_of(*pool_, memory).get() : memory.block);
  };
  return to.bytes <= small_bytes && on_host && !probe() && settled() && can_touch(to) && can_touch(from);
}

HETERO_DETAIL_INLINE void ListState::run_now(const Command& command) {
  engine_->submit(command, {{}, runner_.loop, probe()});
}

HETERO_DETAIL_INLINE void ListState::step_once() noexcept { try_execute(position() + 1); }

HETERO_DETAIL_INLINE Point ListState::end(std::source_location site) {
  if (!probe() && settled()) {
    return {};
  }
  if (!on_host || probe()) {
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
  const bool stuck = cause.timeline->may_stall() ? stall_.has_stalled_at(position()) : held(cause);
  return !stuck && !reached(point);
}

HETERO_DETAIL_INLINE Ref<Failure> ListState::await_outcome(Position point, const Call& call) {
  const Position recovered = failed_until();
  await(*this, point, never, call);
  probe().seen();
  return recovered == endless || point > recovered ? failure_at(point) : Ref<Failure>{};
}

HETERO_DETAIL_INLINE void ListState::resume_after(Position point, std::size_t own_references) {
  if (!device_lost()) {
    // The handle holds one reference and the Manager another. Any more may be events, which ask for old failures.
    recover(point, appended_, use_count() == own_references + 2 && !closing());
  }
}

HETERO_DETAIL_INLINE void ListState::note_thrown(Position end) {
  if (recovery_.used_by_another_thread() && !closing()) {
    recovery_.note_thrown(end);
  } else {
    resume_after(end, 1);
  }
}

HETERO_DETAIL_INLINE void ListState::synchronize(const Call& call) {
  if (!settled()) {
    if (const Ref<Failure> failure = await_outcome(count_, call)) {
      resume_after(count_, 0);
      failure->rethrow();
    }
  }
  probe().waited();
}

HETERO_DETAIL_INLINE void ListState::close() noexcept {
  if (runtime().process.forked()) {
    return;
  }
  blocker_.note_closing();
  closer_.closing.store(true);
  // Outlasts the deferred waits, so that the Manager ends on this thread and not on the timers'.
  const std::shared_ptr<DeviceState> device = device_;
  // A list that this one waits for may come to a counter later, and tells nobody. So look again from time to time.
  runtime().finish_or_defer(closer_, &pins_, closer_.waits_for_deferred);
}

/// May end the Manager, and report failures that nobody saw.
HETERO_DETAIL_INLINE bool ListState::attempt_close(Clock::duration timeout) noexcept {
  runner_.fire();
  want(count_);
  if (timeout != Clock::duration::zero()) {
    help(count_);
    wait(count_, Clock::now() + timeout);
  }
  if (!reached(count_)) {
    return false;
  }
  for (Backoff backoff; !lock_.try_lock();) {
    backoff.pause();
  }
  Expects(retired_ == appended());
  engine_.reset();
  if (runtime().scheduler != nullptr) {
    runtime().scheduler->remove(*this);
  }
  probe().close();
  memory_.writes.close(*device_->writes);
  const auto device = std::move(device_);
  lock_.unlock();
  release();
  return true;
}

}  // namespace hetero::detail
