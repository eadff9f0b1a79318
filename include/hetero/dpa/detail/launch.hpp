// A launch: waits for its event, runs its threads, and updates its counter when the last has ended.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <exception>
#include <hetero/detail/list/blocker.hpp>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/dpa/detail/context_state.hpp>
#include <hetero/dpa/detail/wakeable.hpp>
#include <mutex>
#include <source_location>
#include <string>
#include <utility>

namespace hetero::detail {

/// Its timeline reaches 1 at the end. Its own wake-ups lead up to the start; from there on, its threads carry it.
class Launch : public Timeline, public ContextMember, private Wakeable {
 public:
  Event submit() {
    context_->add(*this);
    wake_here();
    return Access::make<Event>(launch_end());
  }

  Point launch_end() noexcept final { return {Ref<Timeline>{this}, 1}; }
  Call name() const noexcept final { return {name_.c_str(), site}; }

  /// Whether it has failed, so that no more of its code may run.
  bool aborted() const noexcept { return aborted_.load(); }

  void abort(const Ref<Failure>& failure, bool at_once) noexcept final {
    std::unique_lock lock{mutex_};
    const bool first = !aborted_.exchange(true);
    failure_ = first ? failure : failure_;
    lock.unlock();
    if (at_once) {
      publish();
    }
    if (first) {
      wake_until_ended();
    }
  }

  /// For a launch that is parked while its context is being destroyed.
  void cancel() noexcept { abort(context_->cancellation(), false); }

  bool try_close(const Ref<Failure>& /*cancellation*/) noexcept final {
    wake_all();
    return ended_.load() || aborted();
  }

  /// A launch is held when it waits for a counter to start, or when all its threads do. Once its context is closing, it
  /// gives that up by itself.
  Point blocker(Position /*point*/) noexcept final {
    return context_->closing() ? Point{} : started_.load() ? threads_blocker() : after_.cause();
  }

  /// A cancelled launch ends only after its context's queues and other launches, so those must not wait for it.
  bool waits_for_user() const noexcept final { return aborted() && context_->closing() && !context_->queues_idle(); }

  /// Runs some of the kernel's code, whose exception fails the context.
  template <std::invocable Code>
  void run_user_code(Code code) noexcept {
    try {
      const TimeSpent traced{runtime().host, {"kernel", site}};
      code();
    } catch (...) {
      // However many of its threads throw, a launch fails once.
      if (!thrown_.exchange(true)) {
        abort(context_->kernel_failed(std::current_exception(), site), false);
      }
    }
  }

  void runner_ended() noexcept {
    if (--runners_ == 0) {
      context_->unwatch(*this);
      destroy_kernel();
      publish();
      ended_.store(true);
      context_->remove(*this);
    }
  }

  const std::source_location site;

 protected:
  /// The threads are run by up to `most_runners` fibers or tasks. Even a launch of no threads has one, so that its
  /// kernel is destroyed on a worker.
  Launch(ContextState& context, const dpa::LaunchOptions& options, std::size_t most_runners, const Call& call)
      : Timeline{context.runtime()},
        ContextMember{context},
        Wakeable{static_cast<RefCounted&>(*this), context.runtime().workers},
        site{call.site},
        threads_{options.threads},
        name_{one_line(options.name)},
        runners_{std::clamp<std::size_t>(threads_, 1, most_runners)},
        then_{Access::state(options.then, call)} {
    after_.set(Access::state(options.after, call));
  }

  std::size_t runners() const noexcept { return runners_.load(); }
  ThreadInfo info(std::size_t rank) const noexcept { return {context_.get(), rank, threads_, true}; }

  virtual void start_threads() noexcept = 0;
  /// Makes those that are parked look at their state again.
  virtual void wake_threads() noexcept {}
  virtual Point threads_blocker() noexcept { return {}; }
  virtual void destroy_kernel() noexcept = 0;

 private:
  struct Waker final : hetero::detail::Timer {
    explicit Waker(Launch& owner) noexcept : launch{&owner} {}
    void on_timer() noexcept override { launch->wake_until_ended(); }

    Launch* launch;
  };

  bool runs_user_code() const noexcept final { return false; }

  void step(std::size_t /*unit*/) noexcept final {
    if (started_.load() || (!aborted() && !after_.poll(context_->closing()))) {
      return;
    }
    const Blocker::Outcome after = after_.leave();
    if (const Ref<Failure> failure = after.cancelled         ? context_->cancellation()
                                     : after.point.reached() ? after.point.failure()
                                                             : Ref<Failure>{}) {
      runtime().failures.note_dropped_work(*failure);
      abort(failure, false);
    }
    context_->watch(*this);
    started_.store(true);
    start_threads();
  }

  /// Finishes the event, unless the watchdog has.
  void publish() noexcept {
    if (published_.exchange(true)) {
      return;
    }
    std::unique_lock lock{mutex_};
    const Ref<Failure> failure = failure_;
    lock.unlock();
    std::exchange(then_, {}).settle(failure);
    if (failure) {
      context_->record_failed_launch(failure);
      fail_from(1, failure);
    }
    advance(1);
  }

  void wake_all() noexcept { started_.load() ? wake_threads() : wake(); }

  /// What a thread waits for may come to a counter later, and tells nobody.
  void wake_until_ended() noexcept {
    if (!ended_.load()) {
      wake_all();
      runtime().timers.after(std::chrono::milliseconds{10}, waker_, this);
    }
  }

  const std::size_t threads_;
  const std::string name_;
  std::atomic<std::size_t> runners_;  // that have not ended
  std::atomic<bool> started_{false};
  std::atomic<bool> aborted_{false};
  std::atomic<bool> thrown_{false};
  std::atomic<bool> published_{false};
  std::atomic<bool> ended_{false};
  Blocker after_{*this};
  Waker waker_{*this};
  Update then_;
  std::mutex mutex_;  // guards `failure_`
  Ref<Failure> failure_;
};

/// Of a kernel that never waits. A few runs of one task take its threads in turn.
class PlainLaunch final : public Launch {
 public:
  PlainLaunch(ContextState& context, const dpa::LaunchOptions& options, OwnedBody<void> kernel, const Call& call)
      : Launch{context, options, context.runtime().workers.count(), call}, kernel_{std::move(kernel)} {}

 private:
  struct Runner final : detail::Task {
    explicit Runner(PlainLaunch& owner) noexcept : Task{static_cast<RefCounted&>(owner)}, launch{&owner} {}
    void run(std::size_t unit) noexcept override { launch->run_threads(unit); }

    PlainLaunch* launch;
  };

  void start_threads() noexcept override { runtime().workers.post(runner_, runners()); }
  void destroy_kernel() noexcept override { kernel_.reset(); }

  void run_threads(std::size_t unit) noexcept {
    for (TimeSlice slice{runtime().workers}; !aborted();) {
      ThreadInfo thread = info(next_rank_++);
      if (thread.rank >= thread.size) {
        break;
      }
      thread.unit = unit;
      run_user_code([&] { kernel_->run(Access::make<dpa::Self>(thread)); });
      if (slice.over()) {
        runtime().workers.post(runner_);
        return;
      }
    }
    runner_ended();
  }

  OwnedBody<void> kernel_;
  Runner runner_{*this};
  std::atomic<std::size_t> next_rank_{0};
};

}  // namespace hetero::detail
