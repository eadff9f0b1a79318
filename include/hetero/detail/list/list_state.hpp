// The state behind a CommandList: appending, which thread executes, waiting, and closing.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/sync/runtime.hpp>
#include <hetero/detail/backend/command.hpp>
#include <hetero/detail/list/list_state.hpp>
#include <hetero/detail/list/list_state.hpp>
#include <memory>
#include <utility>

namespace hetero::detail {

struct DeviceState;

/// An attendant is a run of this task that is queued or running, and a helper is a thread that waits for the list. Each
/// of them calls `rouse` after it stops counting as one, so whoever makes work runnable need only see that one exists.
/// All of these accesses are sequentially consistent.
class ListState final : public Executor {
 public:
  /// Copies and fills up to this size take less time than handing them to another core.
  static constexpr std::size_t small_bytes = 64 * kib;

  ListState(Ref<Runtime> runtime, Engine engine, FailureHandler on_failure, std::uint64_t user_bit)
      : Executor{std::move(runtime), std::move(engine), std::move(on_failure)}, user_bit_{user_bit} {}

  /// The stream holds `progress` and `device` until it is closed.
  void open(Ref<ListState> progress, std::shared_ptr<DeviceState> device, Ref<ToolData> note) noexcept {
    timeline_ = std::move(progress);
    device_ = std::move(device);
    note_ = std::move(note);
  }

  const std::shared_ptr<DeviceState>& device() const noexcept { return device_; }
  ListState& progress() const noexcept { return static_cast<ListState&>(*timeline_); }
  std::uint64_t user_bit() const noexcept { return user_bit_; }
  void note_use(Allocation& block) const noexcept { block.note_users(user_bit_); }

  /// Whether the appender may move `bytes` itself, at once.
  bool can_skip_queue(std::size_t bytes) const noexcept {
    return bytes <= small_bytes && !on_device() && !note_ && settled();
  }

  void run_now(const Command& command) const {
    const Loop loop = planner_(command);
    loop.body(loop.context, 0, loop.count);
  }

  template <std::derived_from<Command> C, class... Args>
  void append(Args&&... args) {
    const Command& command = commands_.push<C>(std::forward<Args>(args)...);
    if (note_) [[unlikely]] {
      announce(ForwardCommand::resolve(command));
    }
    publish(lock_as_appender());
  }

  bool takes_copies_at_once() const noexcept { return on_device() && !note_; }

  /// Appends `copy` by giving it straight to the device, or returns false. It keeps the blocks, but not `copy`.
  [[gnu::always_inline]] bool submit_copy(const CopyCommand& copy) noexcept {
    if (!lock_as_appender()) {
      return false;
    }
    if (!submit_at_once(copy, count_ + 1, user_bit_)) {
      unlock();
      rouse();
      return false;
    }
    ++count_;
    poll_if_needed();
    end_append(true);
    return true;
  }

  /// The point at which everything appended so far has finished.
  Point end(std::source_location site) {
    if (!note_ && settled()) {
      return {};
    }
    if (on_device() || note_) {
      append<MarkCommand>(site, Ref<ClockReading>{});
    }
    return last_command();
  }

  Point last_command() const noexcept { return {timeline_, count_, last_note_}; }

  /// For a pacer: issues the next command, if it can go.
  void step_once() noexcept {
    if (try_lock()) {
      execute_and_poll(Role::runner, timeline_ ? timeline_->position() + 1 : 0, nullptr);
      unlock();
    }
  }

  void synchronize(const Call& call) const {
    if (!settled()) {
      if (const Ref<Failure> failure = progress().await_outcome(count_, call)) {
        progress().resume_after(count_, 0);
        failure->rethrow();
      }
    }
    progress().conclude_wait();
  }

  /// Cancels what waits for a counter, and waits for the rest, or defers that.
  void close() noexcept {
    if (runtime_->process.forked()) {
      return;
    }
    closing_.store(true);
    // Outlasts the deferred waits, so that the Manager ends on this thread and not on the timers'.
    const std::shared_ptr<DeviceState> device = device_;
    // A list that this one waits for may come to a counter later, and tells nobody. So look again from time to time.
    runtime_->finish_or_defer([self = Ref{this}](Clock::duration timeout) { return self->try_close(timeout); });
  }

  void help(const Timeline& timeline, Position point) noexcept override {
    if (runtime_->scheduler != nullptr) {
      return;
    }
    const auto work_or_end = [&] {
      if (on_device()) {
        execute_once(Role::runner, point);
      }
      return timeline.reached(point) || has_work();
    };
    ++helpers_;
    while (spin_until(work_or_end, runtime_->workers.spin_budget()) && !timeline.reached(point)) {
      step(point, nullptr, [&](std::size_t /*pieces*/) { return timeline.reached(point); });
    }
    --helpers_;
    rouse();
  }

 private:
  static constexpr Clock::duration shortest_poll = std::chrono::microseconds{20};
  static constexpr Clock::duration longest_poll = std::chrono::milliseconds{1};
  static constexpr Position longest_backlog = 256 * kib;

  /// Idle, and not failed.
  bool settled() const noexcept { return timeline_->reached(count_) && timeline_->failed_until() != endless; }
  bool has_work() const noexcept { return runnable() || loop_.joinable(); }

  /// An appender gives a device its commands itself.
  [[gnu::always_inline]] bool lock_as_appender() noexcept { return on_device() && !parked_.load() && try_lock(); }

  /// Counts the command that was just pushed, and sees to it that it runs.
  void publish(bool locked) noexcept {
    if (locked) {
      appended_.store(++count_, std::memory_order_release);  // pairs with the load in `appended`
      execute_and_poll(Role::appender, endless, nullptr);
    } else {
      appended_.store(++count_);
    }
    end_append(locked);
  }

  void end_append(bool locked) noexcept {
    if (locked && !unlock_if_all_issued()) {
      unlock();
      rouse();
    } else if (!locked && attendants_.load() == 0) {
      rouse();
    }
    if (count_ % 1024 == 0) {
      limit_backlog();
    }
  }

  [[gnu::noinline]] void announce(const Command& command) noexcept {
    const Edge awaited = command.kind == Kind::wait ? command.as<WaitCommand>().point.edge(*runtime_) : Edge{};
    last_note_ = runtime_->observer->appended(*note_, command, awaited);
    if (runtime_->scheduler != nullptr) {
      const bool unexplained = awaited.note == nullptr && !awaited.reached;
      runtime_->scheduler->appending(*this, count_ + 1,
                                 command.kind == Kind::call || command.kind == Kind::signal || unexplained);
    }
  }

  void rouse() noexcept override {
    if (runtime_->scheduler != nullptr) [[unlikely]] {
      runtime_->scheduler->roused(*this);
      return;
    }
    const std::size_t for_loop = loop_.wanted();
    const std::size_t wanted = for_loop != 0 ? for_loop - std::min(for_loop, helpers_.load()) : runnable() ? 1 : 0;
    if (const std::size_t present = attendants_.load(); present < wanted) {
      attendants_ += wanted - present;
      runtime_->workers.post(*this, wanted - present);
    }
  }

  void run(std::size_t /*unit*/) noexcept override {
    Workers& workers = runtime_->workers;
    TimeSlice turn{workers};
    for (Position seen = 0;;) {
      seen = appended();
      step(endless, &turn, [&](std::size_t pieces) { return pieces != 0 && turn.over(); });
      // A new command restarts the spin even if a helper takes it, or the next append would have to wake this thread.
      // A device's appender needs no worker, and a spinning one would only slow it down.
      if (has_work() ? turn.over() : on_device() || !workers.spin_for_work([&] { return appended() != seen || has_work(); })) {
        break;
      }
    }
    --attendants_;
    rouse();
  }

  /// A helper has no `turn`.
  template <std::predicate<std::size_t> Stop>
  void step(Position limit, TimeSlice* turn, Stop stop) noexcept {
    if (loop_.joinable()) {
      const WorkScope scope;
      const auto start = note_ ? Clock::now() : Clock::time_point{};
      const bool finished = loop_.work(turn == nullptr, stop, [this] { rouse(); });
      if (note_) [[unlikely]] {
        runtime_->observer->worked(*note_, start);
      }
      if (finished) {
        parked_.store(false);
      }
    }
    if (runnable() && execute_once(Role::runner, limit, turn) && loop_.wanted() > 1) {
      rouse();
    }
  }

  /// Returns false if another thread is executing.
  bool execute_once(Role role, Position limit, TimeSlice* turn = nullptr) noexcept {
    if (!try_lock()) {
      return false;
    }
    execute_and_poll(role, limit, turn);
    unlock();
    return true;
  }

  void execute_and_poll(Role role, Position limit, TimeSlice* turn) noexcept {
    const WorkScope scope;
    execute(role, limit, turn);
    poll_if_needed();
  }

  void poll_if_needed() noexcept {
    if (unretired() && !std::exchange(polling_, true)) {
      poll_after(shortest_poll);
    }
  }

  /// The delay grows with the wait, so the end of a long command is seen at most a quarter late, or a millisecond.
  void poll_after(Clock::duration delay) {
    runtime_->timers.after(delay, [self = Ref{this}, delay, seen = appended()] { self->poll(delay, seen); });
  }

  void poll(Clock::duration delay, Position seen) {
    bool again = true;
    if (try_lock()) {
      if (unretired() && appended() != seen && delay < longest_poll && !timeline_->awaited()) {
        delay *= 2;  // nobody sleeps on the list, so keep out of a busy appender's way for a while
      } else if (unretired()) {
        const Position before = timeline_->position();
        execute(Role::runner, endless);
        delay = timeline_->position() != before ? shortest_poll : delay;
      }
      again = polling_ = unretired();
      unlock();
      rouse();
    }
    if (again) {
      poll_after(std::min(delay + delay / 4, longest_poll));
    }
  }

  /// Slows a producer that is far ahead, unless that could wait for the producer itself.
  [[gnu::noinline]] void limit_backlog() const noexcept {
    const auto too_long = [&] { return count_ - timeline_->position() > longest_backlog; };
    for (Backoff backoff; too_long() && !WorkScope::active() && progress().is_progressing(count_);) {
      if (runtime_->scheduler != nullptr) {
        timeline_->wait(count_ - longest_backlog, Clock::now() + longest_poll);
      }
      backoff.pause();
    }
  }

  /// May end the Manager, and report failures that nobody saw.
  bool try_close(Clock::duration timeout) noexcept {
    resume();
    timeline_->want(count_);
    if (timeout != Clock::duration::zero()) {
      help(*timeline_, count_);
      timeline_->wait(count_, Clock::now() + timeout);
    }
    if (!timeline_->reached(count_)) {
      return false;
    }
    for (Backoff backoff; !try_lock();) {
      backoff.pause();
    }
    shut_down();
    if (note_) {
      runtime_->observer->closed(*note_);
    }
    if (runtime_->scheduler != nullptr) {
      runtime_->scheduler->withdraw(*this);
    }
    const auto device = std::move(device_);
    const auto timeline = std::move(timeline_);
    unlock();
    return true;
  }

  bool polling_ = false;  // guarded by the executor's lock

  alignas(cache_line) Position count_ = 0;  // the producer's own copy of `appended_`
  const std::uint64_t user_bit_;
  Ref<ToolData> last_note_;
  std::shared_ptr<DeviceState> device_;
  std::atomic<std::size_t> attendants_{0};
  std::atomic<std::size_t> helpers_{0};
};

}  // namespace hetero::detail
