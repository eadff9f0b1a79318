// What the parts of a context share: their failure, their end, and the watchdog.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <exception>
#include <hetero/base/runtime.hpp>
#include <hetero/core/failure.hpp>
#include <hetero/core/timeline.hpp>
#include <hetero/dpa/journal.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

namespace hetero::detail {

/// A launch, a thread or a queue. Any thread may call it, more than once.
class Resident {
 public:
  /// The context has failed. `at_once` says not to wait for user code that is running, as that may never return.
  virtual void abort(const Ref<Failure>& failure, bool at_once) noexcept = 0;

  /// Its last handle or its context is going. Cancels what is parked, and returns whether nothing runs any more.
  virtual bool try_close(const Ref<Failure>& cancellation) noexcept = 0;

  /// Moves its transfers on, on a thread that has nothing better to do. Returns whether one is still on its way.
  virtual bool pump() noexcept { return false; }

  /// The end of a launch; nothing for the others.
  virtual Point launch_end() noexcept { return {}; }

  /// For the watchdog.
  virtual std::string name() const { return {}; }
  std::atomic<Clock::time_point> running_since{never};

 protected:
  ~Resident() = default;
};

/// Residents refer to it, and may outlive the context's handles.
class Supervisor final : public RefCounted {
 public:
  Supervisor(Ref<Runtime> runtime, FailureHandler on_failure, Clock::duration max_run_time,
             std::unique_ptr<Journal> journal, std::source_location site)
      : runtime_{std::move(runtime)},
        on_failure_{std::move(on_failure)},
        max_run_time_{max_run_time},
        journal_{std::move(journal)},
        site_{site} {}

  Runtime& runtime() const noexcept { return *runtime_; }
  Journal& journal() const noexcept { return *journal_; }

  Ref<Failure> failure() const noexcept {
    if (!failed_.load()) {
      return {};
    }
    const std::lock_guard lock{mutex_};
    return failure_;
  }

  /// Throws why the context cannot be used, if it cannot.
  void check(const Call& call) const {
    runtime_->process.check(call);
    if (const Ref<Failure> cause = failure()) {
      cause->rethrow();
    }
  }

  Ref<Failure> failure_from(std::exception_ptr exception, std::source_location site) const {
    return make_ref<Failure>(std::move(exception), site, on_failure_);
  }

  /// Keeps `resident` alive until `remove`.
  template <std::derived_from<Resident> R>
  void add(R& resident) {
    std::unique_lock lock{mutex_};
    if (const Ref<Failure> cause = failure_) {
      lock.unlock();
      cause->rethrow();
    }
    residents_.emplace(&resident, Ref<const RefCounted>{&resident});
  }

  void remove(Resident& resident) noexcept {
    Residents::node_type released_outside_lock;
    const std::lock_guard lock{mutex_};
    released_outside_lock = residents_.extract(&resident);
  }

  /// A kernel has thrown `exception`.
  void kernel_failed(const std::exception_ptr& exception, std::source_location site) noexcept {
    const Ref<Failure> earlier = failure();
    if (exception == cancellation_->exception() && !earlier) {
      return;
    }
    if (!earlier || earlier->exception() != exception) {
      fail(failure_from(exception, site), false);
    }
  }

  /// What has ended a kernel that threw.
  Ref<Failure> cause() const noexcept {
    const Ref<Failure> earlier = failure();
    return earlier ? earlier : cancellation_;
  }

  /// A launch has failed, perhaps only because its event did.
  void note_failed_launch(const Ref<Failure>& cause) noexcept {
    const std::lock_guard lock{mutex_};
    failed_launch_ = failed_launch_ ? failed_launch_ : cause;
  }

  Ref<Failure> take_failed_launch() noexcept {
    const std::lock_guard lock{mutex_};
    return std::exchange(failed_launch_, {});
  }

  /// Starts the watchdog's clock for `resident`, if there is a watchdog.
  void watch(Resident& resident) noexcept {
    if (watched()) {
      resident.running_since.store(Clock::now());
      if (!watching_.exchange(true)) {
        look_later();
      }
    }
  }

  void unwatch(Resident& resident) const noexcept {
    if (watched()) {
      resident.running_since.store(never);
    }
  }

  /// `queue` waits for a transfer or an event, and so needs a thread to go on; or it has stopped doing so.
  template <std::derived_from<Resident> R>
  void note_in_flight(R& queue, bool in_flight) noexcept {
    const std::lock_guard lock{mutex_};
    in_flight ? void(in_flight_.emplace(&queue, Ref<const RefCounted>{&queue})) : void(in_flight_.erase(&queue));
    count_transfer(in_flight);
  }

  void count_transfer(bool started) noexcept { started ? ++transfers_ : --transfers_; }

  /// Whether no queue can write memory any more, so that the frames of cancelled kernels may go.
  bool queues_at_rest() const noexcept { return queues_stopped_.load() && transfers_.load() == 0; }

  /// Its queues' completions may depend on the transfers of `other`.
  void add_neighbour(Supervisor& other) {
    const std::lock_guard lock{mutex_};
    std::erase_if(neighbours_, [](const auto& entry) { return entry.second->queues_at_rest(); });
    if (&other != this && !failure_) {
      neighbours_.emplace(&other, Ref{&other});
      has_neighbours_.store(true);
    }
  }

  /// Returns whether a transfer is on its way.
  bool pump() {
    bool moving = pump_own();
    if (has_neighbours_.load()) {
      for (const auto& [key, neighbour] : copy_of(neighbours_)) {
        moving |= neighbour->pump_own();
      }
    }
    return moving;
  }

  /// Ends a kernel that polls for what may never come, as one that waits for it would be.
  void cancel_if_closing() const {
    if (closing_.load()) {
      cancellation_->rethrow();
    }
  }

  std::vector<Point> launch_ends() const {
    std::vector<Point> ends;
    for (const auto& [resident, owner] : copy_of(residents_)) {
      if (Point end = resident->launch_end(); end.timeline) {
        ends.push_back(std::move(end));
      }
    }
    return ends;
  }

  /// Ends `resident`, whose last handle has gone.
  template <std::derived_from<Resident> R>
  void close(R& resident) noexcept {
    runtime_->finish_or_defer(
        [self = Ref{this}, closing = Ref{&resident}](Clock::duration patience) {
          const bool closed = closing->try_close(self->cancellation("its last handle was destroyed"));
          if (closed) {
            self->remove(*closing);
          }
          return pause_unless(closed, patience);
        },
        false);
  }

  /// One attempt to end the context. Launches finish or are cancelled first, as they may need the rest. The frames of
  /// cancelled ones go last, as the queues may be writing into them.
  bool try_close(Clock::duration patience) noexcept {
    closing_.store(true);
    const auto close_all = [&](bool launches) {
      bool closed = true;
      for (const auto& [resident, owner] : copy_of(residents_)) {
        closed &= static_cast<bool>(resident->launch_end().timeline) != launches || resident->try_close(cancellation_);
      }
      return closed;
    };
    if (!pause_unless(close_all(true) && close_all(false) && (queues_stopped_.store(true), launch_ends().empty()),
                      patience)) {
      return false;
    }
    try {
      journal_->flush({"Context", site_});
    } catch (...) {
      failure_from(std::current_exception(), site_);  // dropped, and so reported
    }
    std::unique_lock lock{mutex_};
    const auto released_outside_lock =
        std::tuple{std::exchange(failure_, cancellation_), std::exchange(failed_launch_, {}),
                   std::exchange(residents_, {}), std::exchange(neighbours_, {})};
    failed_.store(true);
    lock.unlock();
    return true;
  }

 private:
  using Residents = std::map<Resident*, Ref<const RefCounted>>;

  static bool pause_unless(bool done, Clock::duration patience) noexcept {
    if (!done && patience != Clock::duration::zero()) {
      std::this_thread::sleep_for(patience / 10);
    }
    return done;
  }

  template <class Map>
  std::vector<typename Map::value_type> copy_of(const Map& map) const {
    const std::lock_guard lock{mutex_};
    return {map.begin(), map.end()};
  }

  Ref<Failure> cancellation(const char* reason) const { return Failure::cancellation({"Context", site_}, reason); }
  bool watched() const noexcept { return max_run_time_ != Clock::duration::zero(); }

  bool pump_own() {
    bool moving = false;
    if (transfers_.load() != 0) {
      for (const auto& [queue, owner] : copy_of(in_flight_)) {
        moving |= queue->pump();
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
    for (const auto& [resident, owner] : copy_of(residents_)) {
      resident->abort(first, at_once);
    }
    queues_stopped_.store(true);
  }

  void look_later() noexcept {
    runtime_->timers.after(std::min<Clock::duration>(max_run_time_ / 4, std::chrono::seconds{1}),
                           [self = Ref{this}] { self->look(); });
  }

  /// Lowers `watching_` before it reads the clocks, and `watch` does the reverse, so no run goes unwatched.
  void look() noexcept {
    watching_.store(false);
    bool running = false;
    for (const auto& [resident, owner] : copy_of(residents_)) {
      const Clock::time_point since = resident->running_since.load();
      if (since != never && Clock::now() - since > max_run_time_) {
        const auto limit = std::chrono::duration_cast<std::chrono::microseconds>(max_run_time_).count();
        const Error error =
            Call{"watchdog", site_}.error(Errc::timeout, concat(resident->name(), " has run for over ", limit, " us"));
        fail(failure_from(std::make_exception_ptr(error), site_), true);
        return;
      }
      running |= since != never;
    }
    if (running && !watching_.exchange(true)) {
      look_later();
    }
  }

  const Ref<Runtime> runtime_;
  const FailureHandler on_failure_;
  const Clock::duration max_run_time_;
  const std::unique_ptr<Journal> journal_;
  const std::source_location site_;
  const Ref<Failure> cancellation_ = cancellation("the context was destroyed");
  std::atomic<bool> closing_{false};
  std::atomic<bool> queues_stopped_{false};
  std::atomic<std::size_t> transfers_{0};
  std::atomic<bool> failed_{false};
  std::atomic<bool> watching_{false};
  std::atomic<bool> has_neighbours_{false};

  mutable std::mutex mutex_;
  Ref<Failure> failure_;
  Ref<Failure> failed_launch_;
  Residents residents_;
  Residents in_flight_;
  std::map<const Supervisor*, Ref<Supervisor>> neighbours_;
};

}  // namespace hetero::detail
