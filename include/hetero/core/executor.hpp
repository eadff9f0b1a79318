// What each command of a list does, and what a failure does to the rest. `Stream` decides which thread does it.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <exception>
#include <gsl/assert>
#include <hetero/base/runtime.hpp>
#include <hetero/core/backend.hpp>
#include <hetero/core/command.hpp>
#include <hetero/core/command_queue.hpp>
#include <hetero/core/in_flight.hpp>
#include <hetero/core/parallel_loop.hpp>
#include <hetero/core/timeline.hpp>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

namespace hetero::detail {

/// A command is appended, then issued (run, skipped, or given to the device), then retired (destroyed, and its position
/// published). Whichever thread holds `executing_` issues and retires. A command that cannot go on parks the list,
/// which then holds no thread until `resume`.
///
/// The flags are sequentially consistent. Parking sets `parked_` and then tests its condition, while the other side
/// meets the condition and then clears `parked_`; so a needless resume can happen, but a missed one cannot.
class Executor : public RefCounted, protected Task, private Continuation {
 public:
  Runtime& runtime() const noexcept { return *runtime_; }
  const std::atomic<Position>& tail() const noexcept { return appended_; }
  Position appended() const noexcept { return appended_.load(); }

  /// Runs commands on the calling thread until `timeline`, the list's own, reaches `point` or there is none to run.
  virtual void help(const Timeline& timeline, Position point) noexcept = 0;

  /// The event that the commands up to `position` are parked on, if any.
  Point obstacle(Position position) noexcept {
    const std::lock_guard lock{blocker_lock_};
    return position >= blocked_at_ ? blocker_ : Point{};
  }

  Ref<Marker> marker_at(Position position) noexcept { return in_flight_.marker_at(position); }
  bool in_host_function() const noexcept { return !call_returned_.load(); }
  /// Null without an observer.
  Note* note() const noexcept { return note_.get(); }
  bool runnable() const noexcept { return appended() > issued() && !parked_.load() && !executing_.load(); }
  bool closing() const noexcept { return closing_.load(); }
  /// Only while the list is open, on a device that runs on its own.
  const DeviceQueue& queue() const noexcept { return *queue_; }
  bool device_lost() const noexcept { return device_lost_.load(); }

 protected:
  using Kind = Command::Kind;

  /// An appender runs no user code, not even a destructor.
  enum class Role { appender, runner };

  Executor(Ref<Runtime> runtime, Engine engine, FailureHandler on_failure)
      : Task{static_cast<RefCounted&>(*this)},
        runtime_{std::move(runtime)},
        planner_{engine.planner},
        queue_{std::move(engine.queue)},
        on_failure_{std::move(on_failure)} {}

  /// Finds a thread for whatever can run.
  virtual void rouse() noexcept = 0;

  void resume() noexcept {
    parked_.store(false);
    rouse();
  }

  bool on_device() const noexcept { return planner_ == nullptr; }
  bool unretired() const noexcept { return retired_ < issued(); }

  bool try_lock() noexcept { return !executing_.exchange(true); }
  void unlock() noexcept { executing_.store(false); }

  /// For the appender. With every command issued, nobody can be counting on it to look again, so it needs no fence.
  bool unlock_if_all_issued() noexcept {
    if (issued() != appended()) {
      return false;
    }
    executing_.store(false, std::memory_order_release);  // pairs with the exchange in `try_lock`
    return true;
  }

  /// Under the lock, issues the commands up to `limit` that can go now, or until a worker's `turn` is over.
  void execute(Role role, Position limit, Turn* turn = nullptr) noexcept {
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
      if (turn != nullptr && turn->over()) {
        break;
      }
    }
    if (in_flight_.busy() && (role != Role::appender || parked_.load())) {
      watch_device([&] { in_flight_.mark_end(*queue_); });
    }
  }

  /// Under the lock, for the appender: appends and issues `copy` at `position`, or returns false if it cannot go to the
  /// device now. A run never spans a marker, so it is retired whole.
  [[gnu::always_inline]] bool submit_at_once(const CopyCommand& copy, Position position,
                                             std::uint64_t user_bit) noexcept {
    if (issued() + 1 != position || timeline_->failed_until() >= position || !queue_->takes(copy)) {
      return false;
    }
    const bool extended = run_end_ + 1 == position && in_flight_.ends_at(run_end_) && run_->extend(copy, user_bit);
    if (!extended && !start_run(copy, user_bit)) {
      return false;
    }
    run_end_ = position;
    appended_.store(position, std::memory_order_release);  // pairs with the load in `appended`
    try {
      hand_to_device(copy, position);
    } catch (...) {
      fail(position, copy.site);
    }
    issued_.store(position, std::memory_order_relaxed);  // the unlock publishes it
    return true;
  }

  /// Under the lock, once every command has been retired. Afterwards the object only answers questions.
  void shut_down() noexcept {
    Expects(retired_ == appended());
    queue_.reset();
    on_failure_ = nullptr;
  }

  const Ref<Runtime> runtime_;
  const Planner planner_;
  Ref<Note> note_;
  Ref<Timeline> timeline_;
  /// Set when the list is destroyed: what waits for a counter is cancelled.
  std::atomic<bool> closing_{false};
  CommandQueue commands_;
  ParallelLoop loop_;
  alignas(cache_line) std::atomic<Position> appended_{0};
  alignas(cache_line) std::atomic<bool> parked_{false};

 private:
  // Relaxed: without the lock it is only a hint, and whoever holds the lock looks again after `unlock`.
  Position issued() const noexcept { return issued_.load(std::memory_order_relaxed); }

  void fire() noexcept override { resume(); }

  /// Commands die before their position is published, so a finished wait finds their buffers freed.
  void retire() noexcept {
    const Position finished = in_flight_.busy() ? in_flight_.last_finished() : issued();
    if (retired_ < finished) {
      while (retired_ < finished) {
        if (note_) [[unlikely]] {
          runtime_->observer->finished(*note_, static_cast<bool>(timeline_->failure_at(retired_ + 1)));
        }
        retired_ += commands_.pop();
      }
      timeline_->advance(finished);
    }
  }

  /// Returns false if the command at `position` has to be tried again.
  bool issue(Role role, Position position) noexcept {
    const Command& command = commands_.peek();
    if (command.kind == Kind::call || command.kind == Kind::signal) {
      if (!park_unless([&] { return !unretired(); }) || role == Role::appender) {
        return false;
      }
    }
    if (note_ && std::exchange(last_started_, position) != position) [[unlikely]] {
      runtime_->observer->starting(*note_);
    }
    const Ref<Failure> failure = timeline_->failure_at(position);
    if (command.kind == Kind::signal) {
      command.as<SignalCommand>().update.settle(failure, *runtime_, note_.get());
      return true;
    }
    if (failure) {
      return park_unless([] { return true; });
    }
    try {
      switch (command.kind) {
        case Kind::wait:
          return wait(command.as<WaitCommand>(), position);
        case Kind::call:
          return call(command);
        case Kind::mark:
          mark(command.as<MarkCommand>(), position);
          return true;
        default:
          return on_device() ? submit(command, position) : run_on_host(command);
      }
    } catch (...) {
      fail(position, command.site);
      return true;
    }
  }

  template <std::predicate Condition>
  bool park_unless(Condition condition) noexcept {
    if (!condition()) {
      parked_.store(true);
      if (!condition()) {
        return false;
      }
    }
    if (parked_.load()) {
      parked_.store(false);
    }
    return true;
  }

  bool submit(const Command& command, Position position) {
    if (started_ || !queue_->takes(command)) [[unlikely]] {
      return (started_ || park_unless([&] { return !unretired(); })) && call(command);
    }
    hand_to_device(command, position);
    return true;
  }

  void hand_to_device(const Command& command, Position position) {
    in_flight_.note(position);  // first, as a submission that throws may have started in part
    last_site_ = command.site;
    queue_->submit(command);
  }

  [[gnu::noinline]] bool start_run(const CopyCommand& first, std::uint64_t user_bit) noexcept try {
    run_ = &const_cast<CopyRun&>(commands_.push<CopyRun>(first.site).as<CopyRun>());
    commands_.peek();
    commands_.pass();
    return run_->extend(first, user_bit);
  } catch (const std::bad_alloc&) {
    return false;
  }

  bool run_on_host(const Command& command) {
    if (!started_) {
      const Loop loop = planner_(command);
      if (note_ && (runtime_->pacer != nullptr || loop.count == 1)) [[unlikely]] {
        run_observed(loop);
        return true;
      }
      if (loop.count == 1) {
        loop.body(loop.context, 0, 1);
        return true;
      }
      started_ = true;
      parked_.store(true);  // first, as another thread may finish the loop at once
      loop_.open(loop, runtime_->workers.count());
      return false;
    }
    return park_unless([&] { return loop_.finished(); }) && conclude(loop_.take_exception());
  }

  [[gnu::noinline]] void run_observed(const Loop& loop) const {
    const auto start = Clock::now();
    if (runtime_->pacer != nullptr) {
      runtime_->pacer->run(loop);
    } else {
      loop.body(loop.context, 0, loop.count);
    }
    runtime_->observer->worked(*note_, start);
  }

  bool call(const Command& command) {
    if (!started_) {
      call_returned_.store(false);
      try {
        runtime_->run_blocking([self = Ref{this}, &command] { self->run_call(command); });
      } catch (...) {
        call_returned_.store(true);
        throw;
      }
      started_ = true;
    }
    return park_unless([&] { return call_returned_.load(); }) && conclude(std::exchange(call_exception_, nullptr));
  }

  void run_call(const Command& command) noexcept {
    const WorkScope scope;
    try {
      if (command.kind == Kind::call) {
        command.as<CallCommand>().invoke();
      } else {
        queue_->perform(command);
      }
    } catch (...) {
      call_exception_ = std::current_exception();
    }
    call_returned_.store(true);
    resume();
  }

  bool conclude(const std::exception_ptr& exception) {
    started_ = false;
    if (exception) {
      std::rethrow_exception(exception);
    }
    return true;
  }

  void mark(const MarkCommand& command, Position position) {
    if (on_device()) {
      in_flight_.mark(*queue_, position, command.stamp.get());
    } else if (command.stamp) {
      const std::chrono::nanoseconds now = Clock::now().time_since_epoch();
      command.stamp->time.count = static_cast<std::uint64_t>(now.count());
    }
  }

  bool wait(const WaitCommand& command, Position position) {
    const Point& point = command.point;
    if (!started_ && !point.reached()) {
      // An observer must hear of the awaited command's end before this one's, so under one the host does the waiting.
      if (const Ref<Marker> marker = on_device() && !note_ ? point.timeline->marker(point.position) : Ref<Marker>{}) {
        parked_.store(false);
        if (queue_->follow(marker)) {
          in_flight_.note(position);
          return true;
        }
      }
      // Earlier commands finish first, so that a list which counts as held has nothing more to free.
      if (!park_unless([&] { return !unretired(); })) {
        return false;
      }
      started_ = true;
      set_blocker(point, position);
      point.timeline->subscribe(*this, point.position);
    }
    bool cancelled = false;
    if (!park_unless([&] { return point.reached() || (cancelled = closing_.load() && point.held()); })) {
      return false;
    }
    if (std::exchange(started_, false)) {
      point.timeline->unsubscribe(*this);
      set_blocker({}, endless);
    }
    if (point.note && !cancelled && point.edge(*runtime_).note == nullptr) [[unlikely]] {
      point.acknowledge();  // the order leaves its observer's sight, so the host has to carry it
    }
    const Ref<Failure> failure =
        cancelled
            ? Failure::cancellation({"wait", command.site}, "the list was destroyed while it waited for a counter")
            : point.failure();
    if (failure) {
      timeline_->fail_from(position, failure);
    }
    return true;
  }

  void set_blocker(const Point& point, Position position) noexcept {
    const std::lock_guard lock{blocker_lock_};
    blocker_ = point;  // never drops the last reference, as the wait command has one
    blocked_at_ = position;
  }

  /// If the device reports an error, nothing that it still had can be trusted.
  template <std::invocable Query>
  void watch_device(Query query) noexcept {
    try {
      query();
    } catch (...) {
      fail(std::max(retired_, in_flight_.last_finished()) + 1, last_site_);
      in_flight_.abandon();
    }
  }

  /// Called while an exception is being handled.
  void fail(Position position, std::source_location site) noexcept {
    try {
      throw;
    } catch (const Error& error) {
      if ((on_device() || runtime_->pacer != nullptr) && error.code() == Errc::device_lost) {
        device_lost_.store(true);
      }
    } catch (...) {  // NOLINT(bugprone-empty-catch): only our own errors can say that the device is lost
    }
    if (!timeline_->failure_at(position)) {
      timeline_->fail_from(position, make_ref<Failure>(std::current_exception(), site, on_failure_));
    }
  }

  std::atomic<bool> executing_{false};
  std::atomic<Position> issued_{0};
  Position retired_ = 0;
  Position last_started_ = 0;  // that the observer has heard of
  bool started_ = false;  // the next command has begun: its loop is open, its function called, or its wait subscribed
  std::source_location last_site_;  // of the last command that the device was given
  CopyRun* run_ = nullptr;          // the latest, which lives while `run_end_` is in flight
  Position run_end_ = 0;
  std::unique_ptr<DeviceQueue> queue_;
  InFlight in_flight_;
  FailureHandler on_failure_;
  std::atomic<bool> device_lost_{false};

  std::atomic<bool> call_returned_{true};
  std::exception_ptr call_exception_;

  SpinLock blocker_lock_;
  Point blocker_;
  Position blocked_at_ = endless;
};

}  // namespace hetero::detail
