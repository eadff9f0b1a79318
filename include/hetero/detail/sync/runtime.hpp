// All the threads of one Manager.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <functional>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/observe/probe.hpp>
#include <hetero/detail/os/fork_guard.hpp>
#include <hetero/detail/os/machine.hpp>
#include <hetero/detail/os/thread.hpp>
#include <hetero/detail/sync/blocking_jobs.hpp>
#include <hetero/detail/sync/caller_polls.hpp>
#include <hetero/detail/sync/scheduler.hpp>
#include <hetero/detail/sync/timers.hpp>
#include <hetero/detail/sync/workers.hpp>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Its threads run from `start` to `stop`. The object lives on for as long as a buffer or an event refers to it.
class Runtime final : public RefCounted {
 public:
  static constexpr std::size_t max_workers = 8192;

  /// 0 workers means one for each usable core.
  explicit Runtime(std::size_t worker_count, std::size_t cores = usable_cores())
      : workers{worker_count != 0 ? worker_count : cores, cores} {}

  void start(const Call& call) {
    try {
      spawn("hetero-timers", [this] { timers.serve(); });
      for (std::size_t index = 0; index < workers.count(); ++index) {
        spawn("hetero-worker", [this, index] { workers.serve(index); });
      }
    } catch (const std::system_error& error) {
      stop();
      call.fail(Errc::system, "cannot start ", workers.count(), " workers: ", error.what());
    }
  }

  /// Runs `job` without holding a worker. Throws if it needs a new thread and the system gives none.
  void run_blocking(std::function<void()> job) {
    blocking_.add(std::move(job), [this] { spawn("hetero-call", [this] { blocking_.serve(); }); });
  }

  /// Waits for a destructor: repeats `attempt`, which may block for the time it is given, until it succeeds. Inside
  /// queued work the timer thread takes over, and the next destructor that may wait, of something that `runs_work`,
  /// does so for it.
  void finish_or_defer(std::function<bool(Clock::duration)> attempt, bool runs_work = true) noexcept {
    if (WorkScope::active()) {
      ++deferred_;
      retry(std::move(attempt));
      return;
    }
    while (!attempt(retry_interval)) {
    }
    for (Backoff backoff; runs_work && deferred_.load() != 0;) {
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
    for (std::thread& thread : std::exchange(threads_, {})) {
      if (thread.get_id() == std::this_thread::get_id()) {
        thread.detach();
      } else {
        thread.join();
      }
    }
  }

  ForkGuard process;
  std::atomic<std::size_t> communicators{0};
  CallerPolls caller_polls;
  Timers timers;
  Workers workers;
  /// Both are usually empty, and are set while the Manager is being made. The scheduler is part of one of the tools.
  Probe host;
  Scheduler* scheduler = nullptr;

 private:
  static constexpr Clock::duration retry_interval = std::chrono::milliseconds{1};

  void retry(std::function<bool(Clock::duration)> attempt) noexcept {
    if (attempt(Clock::duration::zero())) {
      --deferred_;
    } else {
      timers.after(retry_interval, [this, again = std::move(attempt)] { retry(again); });
    }
  }

  void spawn(const char* name, std::function<void()> body) {
    threads_.emplace_back([self = Ref{this}, name, body = std::move(body)] {
      name_this_thread(name);
      body();
    });
    ++threads_started_;
  }

  std::atomic<std::size_t> deferred_{0};
  std::atomic<std::size_t> threads_started_{0};
  BlockingJobs blocking_;
  std::vector<std::thread> threads_;  // after start, guarded by the lock of `blocking_`
};

}  // namespace hetero::detail
