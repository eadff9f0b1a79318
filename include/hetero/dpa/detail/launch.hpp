// A launch: waits for its event, runs its threads, and updates its counter when the last has ended.
#pragma once

#include <hetero/detail/list/blocker.hpp>
#include <hetero/dpa/detail/runnable.hpp>
#include <hetero/dpa/detail/wakeable.hpp>
#include <list>

namespace hetero::detail {

/// Its threads run on fibers. A kernel that waits has a fiber for each thread; any other has one for each worker, and
/// those take the threads in turn. Fiber 0 first waits for the launch's event. Even a launch of no threads has that
/// fiber, so that its kernel is destroyed on a worker.
class Launch final : public Runnable {
 public:
  Launch(const ContextBinding& home, const dpa::LaunchOptions& options, LaunchBody kernel, const Call& call)
      : Runnable{home, options.name, Access::state(options.then, call), call},
        kernel_{std::move(kernel)},
        threads_{options.threads},
        fibers_(std::clamp<std::size_t>(options.threads, 1, kernel_.plain ? runtime().workers.count() : max_threads)) {
    for (std::size_t rank = 0; rank < fibers_.size(); ++rank) {
      fibers_[rank].emplace(*this, ThreadInfo{context.get(), rank, options.threads, true});
    }
    fiber(0).blocker.set(Access::state(options.after, call));
  }

  Event submit() {
    context->add(*this, true);
    pass_event(fiber(0).blocker, 0);
    std::size_t none = 0;
    started_.compare_exchange_strong(none, 1);  // unless all have been started
    return Access::make<Event>(end());
  }

  void abort(const Ref<Failure>& failure, bool at_once) noexcept override {
    if (decide(failure)) {
      wake_fibers();
    }
    if (at_once) {
      publish();
    }
  }

  /// The fibers cancel the launch themselves, if they find that they would stay parked.
  bool try_close(const Ref<Failure>& /*cancellation*/) noexcept override {
    wake_fibers();
    return failed();
  }

  /// A launch is held when it waits for a counter to start, or when all its threads do. Once its context is closing, it
  /// gives that up by itself.
  Point blocker(Position /*point*/) noexcept override {
    Point found;
    for (std::size_t index = 0; index < started_.load() && !context->closing.load(); ++index) {
      if (!fiber(index).ended.load()) {
        found = fiber(index).blocker.point();
        if (found.reached() || !found.timeline->waits_for_user()) {
          break;
        }
      }
    }
    return found;
  }

  /// A cancelled launch ends only after its context's queues and other launches, so those must not wait for it.
  bool waits_for_user() const noexcept override {
    return failed() && context->closing.load() && !context->queues_idle();
  }

 private:
  struct Fiber final : Wakeable {
    Fiber(Launch& owner, const ThreadInfo& thread) noexcept : Wakeable{owner}, launch{&owner}, info{thread} {}
    void step(std::size_t unit) noexcept override { launch->step(*this, unit); }

    Launch* launch;
    ThreadInfo info;
    std::optional<dpa::Task> task;
    Suspension suspension;
    Blocker blocker{*this};
    std::atomic<bool> ended{false};
  };

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): the constructor has made them all
  Fiber& fiber(std::size_t index) noexcept { return *fibers_[index]; }

  bool has_unstarted_threads() const noexcept override { return kernel_.plain && next_rank_.load() < threads_; }

  /// Such a fiber never waits, so nothing else has to know of it.
  void start_more_threads() noexcept override try {
    if (Workers::has_left() && has_unstarted_threads()) {
      const std::lock_guard lock{adding_};
      Fiber& added = added_.emplace_back(*this, ThreadInfo{context.get(), 0, threads_, true});
      ++fibers_left_;
      added.wake();
    }
  } catch (...) {
    context->fail(runtime().failures.make(std::current_exception(), context->log.site), false);
  }

  void wake_fibers(std::size_t first = 0) noexcept {
    for (std::size_t index = first; index < started_.load(); ++index) {
      fiber(index).wake();
    }
  }

  void step(Fiber& fiber, std::size_t unit) noexcept {
    if (!event_passed_) {
      // Unless the workers are busy, the kernel gets a step of its own. That lets an idle worker take over a chain of
      // launches, which otherwise stalls whenever a thread that it wakes displaces this one.
      const bool goes_on = runtime().workers.backlog();
      pass_event(fiber.blocker, goes_on ? 1 : 0);
      if (!goes_on || !event_passed_) {
        return;
      }
    }
    if (fiber.ended.load() || !wait_is_over(fiber.blocker)) {
      return;
    }
    // A suspended frame goes only once no queue of its context can write into it.
    const bool aborted = failed();
    if (aborted && fiber.task && !context->queues_idle()) {
      return;
    }
    if (Point* awaited = std::exchange(fiber.suspension.awaited, nullptr)) {
      *awaited = fiber.blocker.leave().point;
    }
    fiber.info.unit = unit;
    if (!aborted && (kernel_.plain ? run_threads(fiber) : resume(fiber))) {
      return;
    }
    fiber.task.reset();
    fiber.ended.store(true);
    if (--fibers_left_ == 0) {
      set_watched(false);
      kernel_ = {};
      decide({});
      publish();
      context->remove(*this);
    }
  }

  /// Starts the launch, and wakes the fibers from `first` on, if the wait for its event is over.
  void pass_event(Blocker& blocker, std::size_t first) noexcept {
    if (!failed() && !blocker.poll(context->closing.load())) {
      return;
    }
    const Blocker::Outcome event = blocker.leave();
    if (event.cancelled || (event.point.reached() && event.point.failure())) {
      const Ref<Failure> failure = event.cancelled ? context->cancellation : event.point.failure();
      runtime().failures.note_dropped_work(*failure);
      context->note_skipped_launch(failure);
      decide(failure);
    }
    set_watched(true);
    event_passed_ = true;
    started_.store(fibers_.size());
    wake_fibers(first);
  }

  /// A wait for a counter is given up when the launch or its context ends. The awaited work may write into the frame,
  /// so if that can be cancelled, its end is waited for.
  bool wait_is_over(Blocker& blocker) noexcept {
    const bool ending = failed() || context->closing.load();
    if (const bool over = blocker.poll(ending); !over || !ending) {
      return over;
    }
    const Point point = blocker.point();
    if (point.reached()) {
      return true;
    }
    abort(context->cancellation, false);
    return !point.timeline->cancel_if_held();
  }

  /// Runs threads of a kernel that never waits. Returns whether the fiber has to go on, after other work.
  bool run_threads(Fiber& fiber) noexcept {
    for (TimeSlice slice{runtime().workers}; !failed() && (fiber.info.rank = next_rank_++) < fiber.info.size;) {
      run_user_code("kernel", fiber.info.unit, [&] { kernel_.plain->run(Access::make<dpa::Self>(fiber.info)); });
      if (slice.over() || Workers::has_left()) {
        fiber.wake();
        return true;
      }
    }
    return false;
  }

  /// Runs a coroutine until it stops. Returns whether it is suspended, and not at its end.
  bool resume(Fiber& fiber) noexcept {
    Suspension& suspension = fiber.suspension;
    suspension.stopped = false;
    if (fiber.info.size != 0) {
      run_user_code("kernel", fiber.info.unit, [&] {
        if (!fiber.task) {
          fiber.task.emplace(kernel_.waiting->run(Access::make<dpa::Self>(fiber.info)));
          TaskPromise::start(*fiber.task, suspension, nullptr, {"launch", {}});
        }
        TaskPromise::resume(*fiber.task, suspension);
      });
    }
    if (!suspension.stopped) {
      return false;
    }
    if (suspension.awaited != nullptr) {
      fiber.blocker.set(std::move(*suspension.awaited));
    } else if (context->closing.load()) {
      abort(context->cancellation, false);
    }
    if (fiber.blocker.poll(false)) {
      fiber.wake();
    }
    return true;
  }

  LaunchBody kernel_;
  const std::size_t threads_;
  std::vector<std::optional<Fiber>> fibers_;  // optional only because a fiber cannot be moved into place
  bool event_passed_ = false;                 // written before the fibers are started
  std::atomic<std::size_t> started_{0};       // how many fibers may be woken; none while `submit` uses the first
  std::atomic<std::size_t> fibers_left_{fibers_.size()};
  std::atomic<std::size_t> next_rank_{0};
  std::mutex adding_;
  std::list<Fiber> added_;  // one for each thread of a kernel that never waits, and has left its unit
};

}  // namespace hetero::detail
