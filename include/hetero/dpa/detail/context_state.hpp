// What the parts of a context share: their failure, their end, and the watchdog.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <exception>
#include <hetero/detail/list/timeline.hpp>
#include <hetero/dpa/detail/log.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <source_location>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

namespace hetero::detail {

inline constexpr std::size_t max_threads = std::size_t{1} << 20U;
inline constexpr std::size_t max_capacity = std::size_t{1} << 24U;

inline std::size_t checked_capacity(std::size_t capacity, const Call& call) {
  if (capacity == 0 || capacity > max_capacity) {
    call.fail(Errc::invalid_argument, "the capacity ", capacity, " is outside [1, ", max_capacity, "]");
  }
  return capacity;
}

inline std::string kernel_name(std::string_view given, std::source_location site) {
  return concat("the kernel ", given.empty() ? "" : concat("'", one_line(std::string{given}), "' "), "from ",
                site.file_name(), ":", site.line());
}

/// A launch, a thread or a queue. Any thread may call it, more than once.
class ContextMember {
 public:
  inline ContextState& context() const noexcept;

  /// The context has failed. `at_once` says not to wait for user code that is running, as that may never return.
  virtual void abort(const Ref<Failure>& /*failure*/, bool /*at_once*/) noexcept {}

  /// Its last handle or its context is going. Cancels what is parked, and returns whether nothing runs any more.
  virtual bool try_close(const Ref<Failure>& /*cancellation*/) noexcept { return true; }

  /// Moves its transfers on, on a thread that has nothing better to do. Returns whether one is still on its way.
  virtual bool progress() noexcept { return false; }

  /// The end of a launch; nothing for the others.
  virtual Point launch_end() noexcept { return {}; }

  /// For the watchdog.
  virtual std::string name() const { return {}; }
  std::atomic<Clock::time_point> running_since{never};

 protected:
  inline explicit ContextMember(ContextState& context) noexcept;
  ~ContextMember() = default;

  const Ref<ContextState> context_;
};

/// Members refer to it, and may outlive the context's handles.
class ContextState final : public RefCounted {
 public:
  ContextState(Runtime& runtime, FailureHandler on_failure, const dpa::ContextOptions& options, const Call& call)
      : log{options, call},
        runtime_{&runtime},
        on_failure_{std::move(on_failure)},
        max_run_time_{options.max_run_time},
        site_{call.site} {}

  Runtime& runtime() const noexcept { return *runtime_; }

  Ref<Failure> failure() const noexcept {
    if (!failed_.load()) {
      return {};
    }
    const std::lock_guard lock{mutex_};
    return failure_;
  }

  /// Throws why the context cannot be used, if it cannot.
  void rethrow_failure() const {
    if (const Ref<Failure> cause = failure()) {
      cause->rethrow();
    }
  }

  Ref<Failure> failure_from(const Error& error) const {
    return failure_from(std::make_exception_ptr(error), error.where());
  }

  Ref<Failure> failure_from(std::exception_ptr exception, std::source_location site) const {
    return make_ref<Failure>(std::move(exception), site, on_failure_);
  }

  /// Keeps `member` alive until `remove`.
  template <std::derived_from<ContextMember> R>
  void add(R& member) {
    std::unique_lock lock{mutex_};
    if (const Ref<Failure> cause = failure_) {
      lock.unlock();
      cause->rethrow();
    }
    members_.emplace(&member, Ref<const RefCounted>{&member});
  }

  void remove(ContextMember& member) noexcept {
    Members::node_type released_outside_lock;
    const std::lock_guard lock{mutex_};
    released_outside_lock = members_.extract(&member);
  }

  /// A kernel has thrown `exception`. Returns what has ended it: the context's first failure, or its cancellation.
  Ref<Failure> kernel_failed(const std::exception_ptr& exception, std::source_location site) noexcept {
    if (exception != cause()->exception()) {
      fail(failure_from(exception, site), false);
    }
    return cause();
  }

  /// A launch has failed, perhaps only because its event did.
  void record_failed_launch(const Ref<Failure>& cause) noexcept {
    const std::lock_guard lock{mutex_};
    failed_launch_ = failed_launch_ ? failed_launch_ : cause;
  }

  Ref<Failure> take_failed_launch() noexcept {
    const std::lock_guard lock{mutex_};
    return std::exchange(failed_launch_, {});
  }

  /// Starts the watchdog's clock for `member`, if there is a watchdog.
  void watch(ContextMember& member) noexcept {
    if (watched()) {
      member.running_since.store(Clock::now());
      if (!watching_.exchange(true)) {
        schedule_watchdog();
      }
    }
  }

  void unwatch(ContextMember& member) const noexcept {
    if (watched()) {
      member.running_since.store(never);
    }
  }

  /// `queue` waits for a transfer or an event, and so needs a thread to go on; or it has stopped doing so.
  template <std::derived_from<ContextMember> R>
  void set_in_flight(R& queue, bool in_flight) noexcept {
    const std::lock_guard lock{mutex_};
    in_flight ? void(in_flight_.emplace(&queue, Ref<const RefCounted>{&queue})) : void(in_flight_.erase(&queue));
    count_transfer(in_flight);
  }

  void count_transfer(bool started) noexcept { started ? ++transfers_ : --transfers_; }

  /// Whether no queue can write memory any more, so that the frames of cancelled kernels may go.
  bool queues_idle() const noexcept { return queues_stopped_.load() && transfers_.load() == 0; }

  /// Its queues' completions may depend on the transfers of `other`.
  void add_peer(ContextState& other) {
    const std::lock_guard lock{mutex_};
    std::erase_if(peers_, [](const auto& entry) { return entry.second->queues_idle(); });
    if (&other != this && !failure_) {
      peers_.emplace(&other, Ref{&other});
      has_peers_.store(true);
    }
  }

  /// Returns whether a transfer is on its way.
  bool progress() {
    bool moving = progress_own();
    if (has_peers_.load()) {
      for (const auto& [key, peer] : copy_of(peers_)) {
        moving |= peer->progress_own();
      }
    }
    return moving;
  }

  /// Whether its last handle has gone. What is parked is then failed with `cancellation`.
  bool closing() const noexcept { return closing_.load(); }
  const Ref<Failure>& cancellation() const noexcept { return cancellation_; }

  /// Ends a kernel that polls for what may never come, as one that waits for it would be.
  void cancel_if_closing() const {
    if (closing_.load()) {
      cancellation_->rethrow();
    }
  }

  std::vector<Point> launch_ends() const {
    std::vector<Point> ends;
    for (const auto& [member, owner] : copy_of(members_)) {
      if (Point end = member->launch_end(); end.timeline) {
        ends.push_back(std::move(end));
      }
    }
    return ends;
  }

  /// Ends `member`, whose last handle has gone.
  template <std::derived_from<ContextMember> R>
  void close(R& member) noexcept {
    runtime_->finish_or_defer(
        [self = Ref{this}, last = Ref{&member}](Clock::duration timeout) {
          const bool closed = last->try_close(self->cancelled("its last handle was destroyed"));
          if (closed) {
            self->remove(*last);
          }
          return pause_unless(closed, timeout);
        },
        false);
  }

  /// One attempt to end the context. Launches finish or are cancelled first, as they may need the rest. The frames of
  /// cancelled ones go last, as the queues may be writing into them.
  bool try_close(Clock::duration timeout) noexcept {
    closing_.store(true);
    const auto close_all = [&](bool launches) {
      bool closed = true;
      for (const auto& [member, owner] : copy_of(members_)) {
        closed &= static_cast<bool>(member->launch_end().timeline) != launches || member->try_close(cancellation_);
      }
      return closed;
    };
    if (!pause_unless(close_all(true) && close_all(false) && (queues_stopped_.store(true), launch_ends().empty()),
                      timeout)) {
      return false;
    }
    try {
      log.flush({"Context", site_});
    } catch (...) {
      failure_from(std::current_exception(), site_);  // dropped, and so reported
    }
    std::unique_lock lock{mutex_};
    const auto released_outside_lock =
        std::tuple{std::exchange(failure_, cancellation_), std::exchange(failed_launch_, {}),
                   std::exchange(members_, {}), std::exchange(peers_, {})};
    failed_.store(true);
    lock.unlock();
    return true;
  }

  Log log;

 private:
  using Members = std::map<ContextMember*, Ref<const RefCounted>>;

  static bool pause_unless(bool done, Clock::duration timeout) noexcept {
    if (!done && timeout != Clock::duration::zero()) {
      std::this_thread::sleep_for(timeout / 10);
    }
    return done;
  }

  template <class Map>
  std::vector<typename Map::value_type> copy_of(const Map& map) const {
    const std::lock_guard lock{mutex_};
    return {map.begin(), map.end()};
  }

  Ref<Failure> cancelled(const char* reason) const { return Failure::cancellation({"Context", site_}, reason); }
  Ref<Failure> cause() const noexcept { return failed_.load() ? failure() : cancellation_; }
  bool watched() const noexcept { return max_run_time_ != Clock::duration::zero(); }

  bool progress_own() {
    bool moving = false;
    if (transfers_.load() != 0) {
      for (const auto& [queue, owner] : copy_of(in_flight_)) {
        moving |= queue->progress();
      }
    }
    return moving;
  }

  /// The first failure stands. A later one is dropped here, and so goes to the failure handler.
  void fail(const Ref<Failure>& cause, bool at_once) noexcept {
    cause->keep_for_host();
    Ref<Failure> first;
    {
      const std::lock_guard lock{mutex_};
      first = failure_ = failure_ ? failure_ : cause;
      failed_.store(true);
    }
    for (const auto& [member, owner] : copy_of(members_)) {
      member->abort(first, at_once);
    }
    queues_stopped_.store(true);
  }

  void schedule_watchdog() noexcept {
    runtime_->timers.after(std::min<Clock::duration>(max_run_time_ / 4, std::chrono::seconds{1}),
                           [self = Ref{this}] { self->run_watchdog(); });
  }

  /// Lowers `watching_` before it reads the clocks, and `watch` does the reverse, so no run goes unwatched.
  void run_watchdog() noexcept {
    watching_.store(false);
    bool running = false;
    for (const auto& [member, owner] : copy_of(members_)) {
      const Clock::time_point since = member->running_since.load();
      if (since != never && Clock::now() - since > max_run_time_) {
        const auto limit = std::chrono::duration_cast<std::chrono::microseconds>(max_run_time_).count();
        fail(failure_from(Call{"watchdog", site_}.error(Errc::timeout,
                                                        concat(member->name(), " has run for over ", limit, " us"))),
             true);
        return;
      }
      running |= since != never;
    }
    if (running && !watching_.exchange(true)) {
      schedule_watchdog();
    }
  }

  const Ref<Runtime> runtime_;
  const FailureHandler on_failure_;
  const Clock::duration max_run_time_;

  const std::source_location site_;
  const Ref<Failure> cancellation_ = cancelled("the context was destroyed");
  std::atomic<bool> closing_{false};
  std::atomic<bool> queues_stopped_{false};
  std::atomic<std::size_t> transfers_{0};
  std::atomic<bool> failed_{false};
  std::atomic<bool> watching_{false};
  std::atomic<bool> has_peers_{false};

  mutable std::mutex mutex_;
  Ref<Failure> failure_;
  Ref<Failure> failed_launch_;
  Members members_;
  Members in_flight_;
  std::map<const ContextState*, Ref<ContextState>> peers_;
};

inline ContextMember::ContextMember(ContextState& context) noexcept : context_{&context} {}
inline ContextState& ContextMember::context() const noexcept { return *context_; }

/// What a context gives to the things that are made from it.
struct ContextBinding {
  /// For the last handle.
  static void close(const ContextBinding* home) noexcept {
    if (Runtime& runtime = home->context->runtime(); !runtime.process.forked()) {
      const auto keeps_manager = home->device;
      runtime.finish_or_defer(
          [home](Clock::duration timeout) { return home->context->try_close(timeout) && (delete home, true); });
    }
  }

  Ref<ContextState> context;
  std::shared_ptr<DomainState> domain;
  std::shared_ptr<DeviceState> device;
};

}  // namespace hetero::detail
