// The three kinds of work that a communicator has, and the thread that keeps them moving.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <hetero/mpi/detail/exchanges.hpp>
#include <hetero/mpi/detail/operations.hpp>
#include <hetero/mpi/detail/services.hpp>
#include <utility>

namespace hetero::detail {

/// Below `MPI_THREAD_MULTIPLE` that thread may not call MPI, so the program's waits poll this too.
class Progress : private CallerPoll {
 public:
  Runtime& runtime() const noexcept { return fabric->runtime(); }

  const Ref<Fabric> fabric;
  const Ref<Exchanges> exchanges;
  Services services;
  /// After all that can throw, as MPI keeps it until it is closed.
  const Ref<Operations> operations;

 protected:
  /// Takes over `for_calls` and `for_steps`.
  Progress(const Ref<Fabric>& ranks, MPI_Comm& for_calls, MPI_Comm& for_steps)
      : fabric{ranks},
        exchanges{make_ref<Exchanges>(ranks)},
        services{*ranks},
        operations{make_ref<Operations>(for_calls, for_steps, ranks)} {
    ++runtime().communicators;
  }

  /// The thread has ended, or never started. Tells the other ranks.
  ~Progress() {
    --runtime().communicators;
    runtime().caller_polls.remove(*this);
    exchanges->close();
    fabric->leave(operations->close());
  }

  /// The thread runs until the fabric is closing and nothing is pending.
  void start_thread() {
    if (!operations->fully_threaded()) {
      runtime().caller_polls.add(*this);
    }
    runtime().run_blocking([this] { serve(); });
    thread_started_.park();
  }

  std::atomic<bool> thread_ended{false};

 private:
  using Micros = std::chrono::microseconds;

  bool poll() noexcept override {
    keep_mpi_moving();
    const bool carried = fabric->link && fabric->link->poll() != 0;
    if (carried) {
      fabric->wake();
    }
    return operations->step() || carried;
  }

  bool waits_for_peers() const noexcept { return exchanges->pending() || services.depends_on_peers(); }

  /// The rank that this one waits for may be in a call of MPI that cannot end until MPI runs here, even if this rank
  /// has returned from the same call. Polling a link has that effect already.
  void keep_mpi_moving() noexcept {
    if (!fabric->link && waits_for_peers()) {
      operations->make_progress();
    }
  }

  /// Keeps out of the way of a thread of the program that is waiting, and so taking these steps. Returns whether
  /// anything moved.
  bool step() noexcept {
    const bool driving = exchanges->unattended();
    const std::uint32_t carried = fabric->link && !exchanges->attended() ? fabric->link->poll() : 0;
    services.report_watches();
    const bool served = services.step() || (carried & HostLink::messages) != 0;
    const bool operated = operations->unattended() && operations->step();
    return (driving && (exchanges->try_step() || carried != 0)) || served || operated;
  }

  /// Looks for the failures that wake the thread.
  void check_failures(bool thoroughly) noexcept {
    fabric->check_peers(thoroughly);
    exchanges->drop_freed_buffers();
    if (const int lost = fabric->link ? fabric->link->lost_rank.load() : -1; lost >= 0) {
      fabric->fail({Errc::peer_lost, "MPI cannot reach rank ", lost}, fabric->call);
    }
    services.abort_if_failed();
  }

  /// Looks for every reason why something might never finish. `elapsed` is the time since the last look.
  void check_health(Clock::duration elapsed) noexcept {
    // While this rank may not call MPI, silence says nothing about the others.
    const bool listened = !fabric->link || fabric->link->polled.exchange(false);
    exchanges->check_stall(listened ? elapsed : Clock::duration{});
    services.check_stall(listened ? elapsed : Clock::duration{});
    if (operations->finalized() && (operations->pending() || (fabric->link && exchanges->pending()))) {
      fabric->fail({Errc::invalid_state, "rank ", fabric->rank, " has called MPI_Finalize"}, fabric->call);
    }
    check_failures(true);
    keep_mpi_moving();
  }

  /// When the thread must look again, even if nobody wakes it, having been idle for `idle`.
  Clock::time_point wake_time(Clock::duration idle, bool recently_started) const noexcept {
    const bool calls_mpi = operations->fully_threaded() && !operations->finalized();
    const Micros interval = recently_started ? Micros{250} : mpi_interval;
    if (fabric->closing.load()) {
      return Clock::now() + Micros{100};
    }
    if (calls_mpi && (fabric->link || operations->needs_polling())) {
      return Clock::now() + std::min<Clock::duration>(idle / 4, interval);  // MPI cannot wake a thread
    }
    if (recently_started || (calls_mpi && exchanges->pending())) {
      return Clock::now() + interval;
    }
    return fabric->link || operations->pending() || waits_for_peers() ? Clock::now() + health_interval : never;
  }

  /// Sleeps until there may be work, unless a last look finds some.
  void sleep(Clock::time_point now) noexcept {
    ControlBlock& own = fabric->own();
    fabric->thread_sleeps.store(true);
    const std::uint32_t wakeups = own.wakeups.load();
    const bool driving = exchanges->unattended();
    const Position started = exchanges->started() + operations->posted();
    own.listening.store(HostLink::messages | (driving ? HostLink::exchanges : 0U));
    if (std::exchange(started_seen_, started) != started) {
      started_at_ = now;
      // What the thread has just taken over may end at any moment.
      busy_at_ = driving || operations->unattended() ? now : busy_at_;
    }
    const bool recently_started = now - started_at_ < health_interval;
    fabric->thread_sleeps.store(!recently_started);
    if (!step() && driving == exchanges->unattended()) {
      check_failures(false);  // a peer's failure wakes only a thread that listens
      if (now - busy_at_ >= mpi_interval) {
        keep_mpi_moving();  // no sooner, as it may have to wait for MPI's lock
      }
      futex_wait(own.wakeups, wakeups, wake_time(now - busy_at_, recently_started), Sharing::host);
    }
    own.listening.store(0);
  }

  void serve() noexcept {
    const WorkScope scope;
    fabric->own().liveness.lock();
    thread_started_.unpark();
    Clock::time_point checked_at = busy_at_;
    for (Clock::time_point leave_by = never;;) {
      const bool moved = step();
      const auto now = Clock::now();
      busy_at_ = moved ? now : busy_at_;
      if (now - checked_at >= health_interval) {
        check_health(std::min(now - std::exchange(checked_at, now), longest_look));
      }
      if (fabric->closing.load() && !exchanges->pending() && !operations->pending()) {
        leave_by = std::min(leave_by, now + std::chrono::seconds{1});  // for the answers to its last updates
        if ((!moved && !services.pending()) || now > leave_by) {
          break;
        }
      }
      if (!moved && now - busy_at_ >= Micros{fabric->oversubscribed ? 0 : 20}) {
        sleep(now);
      }
    }
    services.abort_if_failed();
    services.report_watches();
    // This also tells other hosts of a failure that has only just come.
    services.step(runtime().failures.cancellation(fabric->call, "the communicator was destroyed"));
    fabric->own().liveness.unlock();
    thread_ended.store(true);
  }

  static constexpr Micros mpi_interval{1000};

  Parker thread_started_;
  // Only the thread uses these: when a step last moved, how many calls it has seen, and when it last saw a new one.
  Clock::time_point busy_at_ = Clock::now();
  Position started_seen_ = 0;
  Clock::time_point started_at_;
};

}  // namespace hetero::detail
