// All the threads of one Manager.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/observe/probe.hpp>
#include <hetero/detail/os/float_mode.hpp>
#include <hetero/detail/os/fork_guard.hpp>
#include <hetero/detail/os/machine.hpp>
#include <hetero/detail/os/thread.hpp>
#include <hetero/detail/sync/blocking_jobs.hpp>
#include <hetero/detail/sync/caller_polls.hpp>
#include <hetero/detail/sync/failure.hpp>
#include <hetero/detail/sync/scheduler.hpp>
#include <hetero/detail/sync/timers.hpp>
#include <hetero/detail/sync/workers.hpp>
#include <list>
#include <system_error>
#include <utility>

namespace hetero::detail {

class Runtime;

/// Something whose destructor has to wait for work. See `Runtime::finish_or_defer`.
class Closable : private Timer {
 public:
  /// May block for `timeout`. Returns whether it has finished; it may then have destroyed itself.
  virtual bool attempt_close(Clock::duration timeout) noexcept = 0;

 protected:
  ~Closable() = default;

 private:
  friend Runtime;

  inline void on_timer() noexcept final;

  Runtime* deferred_to_ = nullptr;
  const RefCounted* kept_ = nullptr;
};

/// Its threads run from `start` to `stop`. The object lives on for as long as a buffer or an event refers to it.
class Runtime final : public RefCounted {
 public:
  static constexpr std::size_t max_workers = 8192;

  /// 0 workers means one for each usable core.
  Runtime(std::size_t worker_count, FailureHandler on_failure, const Call& call, std::size_t cores = usable_cores())
      : failures{std::move(on_failure), call}, workers{worker_count != 0 ? worker_count : cores, cores} {}

  void start(const Call& call) {
    try {
      spawn("hetero-timers", [this] { timers.serve(); });
      for (std::size_t index = 0; index < workers.count(); ++index) {
        add_worker(index);
      }
    } catch (const std::system_error& error) {
      stop();
      call.fail(Errc::system, "cannot start ", workers.count(), " workers: ", error.code().message());
    }
  }

  /// Has a thread serve the unit `index`. Throws as `run_blocking` does.
  void add_worker(std::size_t index) {
    run_blocking([this, index] {
      name_this_thread("hetero-worker");
      workers.serve(index, float_mode);
      name_this_thread("hetero-call");
    });
  }

  /// Runs `job` without holding a worker. Throws if it needs a new thread and the system gives none.
  void run_blocking(std::function<void()> job) {
    blocking_.add(std::move(job), [this] { spawn("hetero-call", [this] { blocking_.serve(); }); });
  }

  /// Waits for a destructor: repeats the attempt to close `object`, keeping its `owner` alive if it has one. Inside
  /// queued work the timer thread takes over, and the next destructor that may wait, and that `waits_for_deferred`,
  /// does so for it.
  void finish_or_defer(Closable& object, const RefCounted* owner, bool waits_for_deferred) noexcept {
    const Ref kept{owner};
    if (WorkScope::active()) {
      ++deferred_;
      object.deferred_to_ = this;
      object.kept_ = owner;
      retry(object);
      return;
    }
    while (!object.attempt_close(retry_interval)) {
      caller_polls.run();
    }
    for (Backoff backoff; waits_for_deferred && deferred_.load() != 0; caller_polls.run()) {
      backoff.pause();
    }
  }

  /// Whether no task or timed action is queued or running, and no other process can start one. The timers are asked
  /// twice, as they and the workers may start each other.
  bool idle() noexcept { return communicators.load() == 0 && timers.idle() && workers.idle() && timers.idle(); }

  std::size_t threads_started() const noexcept { return threads_started_.load(); }

  /// Joins every thread but the caller's. No work may be outstanding.
  void stop() noexcept {
    blocking_.stop();
    timers.stop();
    workers.stop();
    std::exchange(threads_, {});
  }

  /// Those of the thread that made the Manager. All of the user's code runs in this mode.
  const FloatMode float_mode = FloatMode::of_this_thread();
  const CpuSet processors = CpuSet::usable();
  Failures failures;
  ForkGuard process;
  std::atomic<std::size_t> communicators{0};
  /// See `HostFunctions`.
  std::atomic<bool> has_lingering_thread{false};
  CallerPolls caller_polls;
  /// The `SleepingWait`s.
  IntrusiveList<ListNode> sleeping;
  std::mutex sleeping_mutex;
  Timers timers;
  Workers workers;
  /// Both are usually empty, and are set while the Manager is being made. The scheduler is part of one of the tools.
  Probe host;
  Scheduler* scheduler = nullptr;

 private:
  friend Closable;

  static constexpr Clock::duration retry_interval = std::chrono::milliseconds{1};

  void retry(Closable& object) noexcept {
    if (object.attempt_close(Clock::duration::zero())) {
      --deferred_;
    } else {
      timers.after(retry_interval, object, object.kept_);
    }
  }

  void spawn(const char* name, std::function<void()> body) {
    threads_.emplace_back([self = Ref{this}, name, body = std::move(body)] {
      name_this_thread(name);
      self->processors.bind_this_thread();
      self->float_mode.apply();
      body();
    });
    ++threads_started_;
  }

  std::atomic<std::size_t> deferred_{0};
  std::atomic<std::size_t> threads_started_{0};
  BlockingJobs blocking_;
  std::list<NativeThread> threads_;  // after start, guarded by the lock of `blocking_`
};

inline void Closable::on_timer() noexcept { deferred_to_->retry(*this); }

}  // namespace hetero::detail
