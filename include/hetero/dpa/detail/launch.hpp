// A launch: waits for its event, runs its threads, and updates its counter when the last has ended.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <deque>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/core/work_options.hpp>
#include <hetero/dpa/detail/fiber.hpp>
#include <hetero/dpa/detail/context_state.hpp>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace hetero {
namespace dpa {

/// Like `WorkOptions`, it refers to what it is given.
struct LaunchOptions {
  /// Up to 1,048,576. With none, the launch still orders and signals.
  std::size_t threads = 1;
  const Event& after = detail::default_value<Event>();
  const CounterUpdate& then = detail::default_value<CounterUpdate>();
  /// For the watchdog's message.
  std::string_view name = {};
};

}  // namespace dpa

namespace detail {

template <class K>
concept WaitingKernel = std::same_as<std::invoke_result_t<const K&, dpa::Self>, dpa::Task>;

template <class K>
concept LaunchKernel = WaitingKernel<K> || std::is_void_v<std::invoke_result_t<const K&, dpa::Self>>;

inline std::string kernel_name(std::string_view given, std::source_location site) {
  return concat("the kernel ", given.empty() ? "" : concat("'", one_line(std::string{given}), "' "), "from ",
                site.file_name(), ":", site.line());
}

/// Its timeline reaches 1 at the end. Its own wake-ups lead up to the start; from there on, its threads carry it.
class Launch : public Timeline, public ContextMember, private Wakeable, protected FiberOwner {
 public:
  static constexpr std::size_t max_threads = std::size_t{1} << 20U;

  void submit() {
    context_->add(*this);
    wake_here();
  }

  Point launch_end() noexcept final { return {Ref<Timeline>{this}, 1}; }
  std::string name() const final { return kernel_name(name_, site_); }

  void abort(const Ref<Failure>& failure, bool at_once) noexcept final {
    bool first = false;
    {
      const std::lock_guard lock{mutex_};
      first = !aborted_.exchange(true);
      failure_ = first ? failure : failure_;
    }
    if (at_once) {
      publish();
    }
    if (first) {
      wake_until_ended();
    }
  }

  bool try_close(const Ref<Failure>& cancellation) noexcept final {
    {
      const std::lock_guard lock{mutex_};
      cancellation_ = cancellation;
    }
    closing_.store(true);
    wake_all();
    return ended_.load() || aborted();
  }

  /// A launch is held when it waits for a counter to start, or when all its threads do.
  Point blocker(Position /*point*/) noexcept final {
    if (!started_.load()) {
      const std::lock_guard lock{mutex_};
      return after_;
    }
    Point found;
    for (Fiber& fiber : fibers_) {
      if (const std::optional<Point> parked_on = fiber.blocker()) {
        found = *parked_on;
        if (found.reached() || !found.timeline->waits_for_user()) {
          break;
        }
      }
    }
    return found;
  }

 protected:
  Launch(Ref<ContextState> context, const dpa::LaunchOptions& options, bool waiting, const Call& call)
      : Timeline{context->runtime()},
        Wakeable{static_cast<RefCounted&>(*this), context->runtime().workers},
        context_{std::move(context)},
        threads_{options.threads},
        name_{options.name},
        site_{call.site},
        after_{Access::state(options.after, call)},
        then_{Access::state(options.then, call)} {
    if (threads_ > max_threads) {
      call.fail(Errc::invalid_argument, threads_, " threads were asked for; the most is ", max_threads);
    }
    for (std::size_t rank = 0; waiting && rank < threads_; ++rank) {
      fibers_.emplace_back(static_cast<RefCounted&>(*this), static_cast<FiberOwner&>(*this), info(rank));
    }
  }

  virtual void run_kernel(dpa::Self self) const = 0;
  virtual void destroy_kernel() noexcept = 0;

 private:
  /// Runs the threads of a kernel that never waits. Each of its runs counts as one thread of the launch.
  struct Team final : detail::Task {
    explicit Team(Launch& owner) noexcept : Task{static_cast<RefCounted&>(owner)}, launch{&owner} {}
    void run(std::size_t unit) noexcept override { launch->run_threads(unit); }

    Launch* launch;
  };

  ThreadInfo info(std::size_t rank) const noexcept { return {context_.get(), rank, threads_, true}; }
  std::source_location site() const noexcept final { return site_; }
  bool aborted() const noexcept final { return aborted_.load(); }

  bool runs_user_code() const noexcept final { return false; }

  void step(std::size_t /*unit*/) noexcept final {
    if (started_.load()) {
      return;
    }
    if (after_.timeline) {
      after_.timeline->unsubscribe(*this);
      cancel_if_closing(&after_);
      if (!aborted() && after_.timeline->subscribe(*this, after_.position)) {
        return;
      }
    }
    if (after_.reached()) {
      after_.acknowledge();
    }
    if (const Ref<Failure> failure = after_.reached() ? after_.failure() : Ref<Failure>{}) {
      abort(failure, false);
    }
    start();
  }

  void start() noexcept {
    Workers& workers = runtime().workers;
    const std::size_t runs = std::clamp<std::size_t>(threads_, 1, workers.count());
    live_.store(fibers_.empty() ? runs : threads_);
    context_->watch(*this);
    std::unique_lock lock{mutex_};
    const Point released_outside_lock = std::exchange(after_, {});
    started_.store(true);
    lock.unlock();
    if (fibers_.empty()) {
      workers.post(team_, runs);
    }
    std::ranges::for_each(fibers_, &Fiber::wake);
  }

  void run_threads(std::size_t unit) noexcept {
    for (TimeSlice turn{runtime().workers}; !aborted();) {
      ThreadInfo place = info(next_rank_++);
      if (place.rank >= threads_) {
        break;
      }
      try {
        const TimeSpent traced{runtime(), {"kernel", site_}};
        place.unit = unit;
        run_kernel(Access::make<dpa::Self>(place));
      } catch (...) {
        kernel_threw(std::current_exception());
      }
      if (turn.over()) {
        runtime().workers.post(team_);
        return;
      }
    }
    thread_ended();
  }

  void cancel_if_closing(const Point* parked_on) noexcept final {
    if (closing_.load() && (parked_on == nullptr || parked_on->held())) {
      std::unique_lock lock{mutex_};
      const Ref<Failure> cancellation = cancellation_;
      lock.unlock();
      abort(cancellation, false);
    }
  }

  void kernel_threw(const std::exception_ptr& exception) noexcept final {
    context_->kernel_failed(exception, site_);
    abort(context_->cause(), false);
  }

  void thread_ended() noexcept final {
    if (--live_ == 0) {
      context_->unwatch(*this);
      destroy_kernel();
      publish();
      ended_.store(true);
      context_->remove(*this);
    }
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
      context_->note_failed_launch(failure);
      fail_from(1, failure);
    }
    advance(1);
  }

  /// Makes whatever is parked look at its state again.
  void wake_all() noexcept {
    if (started_.load()) {
      std::ranges::for_each(fibers_, &Fiber::wake);
    } else {
      wake();
    }
  }

  /// What a thread waits for may come to a counter later, and tells nobody.
  void wake_until_ended() noexcept {
    if (!ended_.load()) {
      wake_all();
      runtime().timers.after(std::chrono::milliseconds{10}, [self = Ref{this}] { self->wake_until_ended(); });
    }
  }

  const Ref<ContextState> context_;
  const std::size_t threads_;
  const std::string name_;
  const std::source_location site_;
  std::deque<Fiber> fibers_;
  Team team_{*this};
  std::atomic<std::size_t> next_rank_{0};
  std::atomic<std::size_t> live_{0};
  std::atomic<bool> started_{false};
  std::atomic<bool> aborted_{false};
  std::atomic<bool> closing_{false};
  std::atomic<bool> published_{false};
  std::atomic<bool> ended_{false};

  std::mutex mutex_;  // guards the next three; `after_` is only changed by `step`, which reads it freely
  Point after_;
  Ref<Failure> failure_;
  Ref<Failure> cancellation_;
  Update then_;
};

template <LaunchKernel Kernel>
class LaunchWith final : public Launch {
 public:
  template <class From>
  LaunchWith(Ref<ContextState> context, const dpa::LaunchOptions& options, From&& kernel, const Call& call)
      : Launch{std::move(context), options, WaitingKernel<Kernel>, call},
        kernel_{std::in_place, std::forward<From>(kernel)} {}

 private:
  dpa::Task call_kernel([[maybe_unused]] dpa::Self self) const override {
    if constexpr (WaitingKernel<Kernel>) {
      return (*kernel_)(self);  // NOLINT(bugprone-unchecked-optional-access): it lives until the last thread has ended
    } else {
      std::terminate();  // it has no strands
    }
  }

  void run_kernel([[maybe_unused]] dpa::Self self) const override {
    if constexpr (!WaitingKernel<Kernel>) {
      (*kernel_)(self);  // NOLINT(bugprone-unchecked-optional-access): as above
    }
  }

  void destroy_kernel() noexcept override { kernel_.reset(); }

  std::optional<Kernel> kernel_;
};

}  // namespace detail
}  // namespace hetero
