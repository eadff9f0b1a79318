// The three ways in which a list gets a thread. The bodies are in list_threads.ipp.
#pragma once

#include <atomic>
#include <hetero/detail/list/parallel_loop.hpp>
#include <hetero/detail/list/timeline.hpp>
#include <thread>

namespace hetero::detail {

class ListState;

/// Runs a list on the workers, and on the threads that wait for it.
///
/// The counts are sequentially consistent. Each thread calls `schedule` after it has stopped being counted, so whoever
/// makes work runnable need only see that one thread is counted.
class ListRunner final : private Task, public Continuation {
 public:
  /// `pins` keeps `list` alive.
  ListRunner(ListState& list, const RefCounted& pins) noexcept : Task{pins}, list_{list} {}

  /// Finds threads for whatever can run.
  void schedule() noexcept;
  /// After an append. A thread that is running the list will see the command by itself.
  void schedule_unless_running() noexcept {
    if (runs_.load() == 0) {
      schedule();
    }
  }
  /// Unparks the list, and schedules it.
  void fire() noexcept override;

  /// Runs the list up to `point` on a waiting thread, until a spin has found nothing to do.
  void help(Position point) noexcept;

  /// Between `enter` and `leave`, the calling thread calls `try_step`, and stands in for a worker.
  void enter() noexcept { ++runs_; }
  inline void try_step() noexcept;
  inline void leave() noexcept;

  ParallelLoop loop;

 private:
  void run(std::size_t unit) noexcept override;
  inline bool has_work() const noexcept;
  inline void step(Position limit, TimeSlice* slice) noexcept;

  ListState& list_;
  alignas(cache_line) std::atomic<std::size_t> runs_{0};  // of the task, queued or running
  std::atomic<std::size_t> helpers_{0};
};

/// Runs a list's commands that may block, one at a time, on a thread that is no worker: host functions, and what the
/// engine does not take. The holder of the list's lock calls `start` and `take_exception`.
///
/// Waking a thread for each command would cost 20 µs or more. So after a command its thread lingers: it runs the list
/// for a moment, and takes the next such command itself. Only one thread of a Manager lingers at a time.
class HostFunctions {
 public:
  explicit HostFunctions(ListState& list) noexcept : list_{list} {}

  /// Returns false, and leaves the command, if another thread lingers. The list is unparked when the command has
  /// returned. The command fails if the system gives no thread.
  bool start(const Command& command, Scratch scratch) noexcept;
  /// From `start` until `take_exception`.
  bool started() const noexcept { return command_ != nullptr; }
  bool running() const noexcept { return running_.load(); }
  bool lingering() const noexcept { return lingering_.load() != std::thread::id{}; }

  /// What the command threw, once it has returned.
  std::exception_ptr take_exception() noexcept {
    command_ = nullptr;
    return std::exchange(exception_, nullptr);
  }

  /// For a thread that spins on the list: gives way to the thread of host functions, if the two share a processor.
  void yield_if_in_the_way() noexcept {
    if ((lingering() || running()) && waiter_and_own_.together(0)) {
      std::this_thread::yield();
    }
  }

 private:
  void serve() noexcept;
  inline void run() noexcept;
  inline bool linger() noexcept;

  ListState& list_;
  const Command* command_ = nullptr;
  Scratch scratch_;
  std::exception_ptr exception_;
  std::atomic<bool> running_{false};
  std::atomic<std::thread::id> lingering_;
  bool has_next_ = false;  // the lingering thread has started a command
  SpinningPair waiter_and_own_;
};

/// Runs a list on the timers' thread for as long as a device has commands of that list.
class Poller final : private Timer {
 public:
  explicit Poller(ListState& list) noexcept : list_{list} {}

  /// Under the list's lock. Does nothing if polling is under way.
  void start() noexcept {
    if (!std::exchange(polling_, true)) {
      poll_after(shortest_delay);
    }
  }

  static constexpr Clock::duration shortest_delay = std::chrono::microseconds{20};
  static constexpr Clock::duration longest_delay = std::chrono::milliseconds{1};

 private:
  void on_timer() noexcept override;
  void poll_after(Clock::duration delay) noexcept;

  ListState& list_;
  bool polling_ = false;  // guarded by the list's lock
  Clock::duration delay_{};
  Position appended_ = 0;  // when the timer was set
};

}  // namespace hetero::detail
