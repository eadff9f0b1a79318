// The all-to-alls of one communicator, which run one after another.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <deque>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/mpi/detail/fabric.hpp>
#include <hetero/mpi/detail/pattern.hpp>
#include <hetero/mpi/detail/round.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

namespace hetero::detail {

/// The timeline counts finished exchanges. Whoever holds the lock takes the oldest a step further: the thread that
/// starts it, one that waits for it, and otherwise the communicator's own.
class Exchanges final : public Timeline, private Continuation {
 public:
  Exchanges(Ref<Fabric> fabric, std::shared_ptr<DeviceState> device)
      : Timeline{fabric->runtime()},
        fabric_{std::move(fabric)},
        round_{std::make_unique<Round>(*fabric_, std::move(device))} {}

  Position started() const noexcept { return started_.load(); }
  bool pending() const noexcept { return !reached(started()); }

  /// Whether a thread of the program is taking the steps, or is about to.
  bool has_helper() const noexcept { return helpers_.load() != 0; }

  /// Set by the communicator's thread before it sleeps for long. It reads `started` after, and `start` does the
  /// reverse.
  std::atomic<bool> thread_sleeps{true};

  Point start(std::shared_ptr<const Pattern> pattern, const Point& after, const Update& then, const Call& call) {
    if (const Ref<Failure> failure = fabric_->failure()) {
      failure->rethrow();
    }
    const bool quick = !pattern->uses_device();
    std::unique_lock lock{lock_, std::try_to_lock};
    if (!lock) {
      ++helpers_;
      lock.lock();
      --helpers_;
    }
    Ref<ToolData> note = runtime().observer != nullptr ? describe(*pattern, after, call) : Ref<ToolData>{};
    queue_.push_back({std::move(pattern), after, then, call, note, std::exchange(last_note_, note)});
    const Position position = started() + 1;
    started_.store(position);
    if (quick && queue_.size() == 1) {
      step();
    }
    lock.unlock();
    if (fabric_->link() != nullptr) {
      fabric_->link()->poll();
    }
    // Otherwise the thread comes by itself in a moment, and a caller that waits at once pays for no wake-up.
    if (thread_sleeps.load() || then.owner) {
      fabric_->wake();
    }
    return {Ref<Timeline>{this}, position, std::move(note)};
  }

  /// Returns whether anything moved.
  bool try_step() noexcept {
    const std::unique_lock lock{lock_, std::try_to_lock};
    return lock && !queue_.empty() && step();
  }

  /// Fails the communicator if the oldest exchange waits for a rank that has left, or has waited for over `timeout`.
  void check_stall(Clock::duration timeout) noexcept {
    const std::unique_lock lock{lock_, std::try_to_lock};
    if (!lock || !running_ || fabric_->failure()) {
      return;
    }
    const auto now = Clock::now();
    if (std::exchange(steps_seen_, steps_) != steps_) {
      stalled_since_ = now;
    }
    if (const auto error = round_->stall_reason(timeout != Clock::duration::zero() && now - stalled_since_ > timeout)) {
      fail(fabric_->failure_from(*error, queue_.front().call), *error);
    }
  }

  /// Lets go of what peers have freed.
  void drop_freed_buffers() noexcept {
    if (const std::unique_lock lock{lock_, std::try_to_lock}; lock && !running_) {
      round_->drop_freed_buffers();
    }
  }

  /// Once nothing is pending, and nothing more will start.
  void close() noexcept {
    std::unique_ptr<Round> released_outside_lock;
    const std::lock_guard lock{lock_};
    released_outside_lock = std::move(round_);
  }

  Point blocker(Position /*point*/) noexcept override {
    const std::lock_guard lock{blocker_lock_};
    return blocker_;
  }

  void help(Position point) noexcept override {
    constexpr std::chrono::microseconds timeout{200};
    const bool spins = !fabric_->oversubscribed() && fabric_->link() == nullptr;
    HostLink* link = fabric_->link();
    ++helpers_;
    Clock::time_point idle_since = never;
    for (std::size_t looks = 1; !reached(point); ++looks) {
      const bool linked = link != nullptr && link->poll();
      if (linked) {
        fabric_->wake();  // it may have been a message
      }
      if (try_step() || linked) {
        idle_since = never;
        looks = 0;
      } else if (spins && looks % 128 != 0) {
        cpu_relax();
      } else if (idle_since = std::min(idle_since, Clock::now());
                 Clock::now() - idle_since < (fabric_->oversubscribed() ? 10 : 1) * timeout) {
        std::this_thread::yield();
      } else {
        break;
      }
    }
    if (--helpers_; pending()) {
      fabric_->wake();
    }
  }

 private:
  struct Exchange {
    std::shared_ptr<const Pattern> pattern;
    Point after;
    Update then;
    Call call;
    Ref<ToolData> note;
    /// The note of the exchange before.
    Ref<ToolData> earlier;
  };

  [[gnu::noinline]] Ref<ToolData> describe(const Pattern& pattern, const Point& after, const Call& call) {
    const Edge earlier{last_note_.get(), queue_.empty()};
    return runtime().observer->posted(pattern.accesses(), Agent::host, {earlier, after.edge(runtime())}, call);
  }

  void fire() noexcept override { fabric_->wake(); }

  bool step() noexcept {
    Exchange& exchange = queue_.front();
    const Position number = position() + 1;
    if (const Ref<Failure> failure = fabric_->failure_of(number)) {
      finish(failure);
      return true;
    }
    try {
      if (!running_ && !begin(exchange)) {
        return reached(number);
      }
      const bool moved = round_->step(exchange.call);
      steps_ += moved ? 1 : 0;
      if (round_->done()) {
        finish({});
        return true;
      }
      return moved;
    } catch (...) {
      fail(fabric_->failure_from(std::current_exception(), exchange.call.site), WireError::of(std::current_exception()));
      return true;
    }
  }

  bool begin(const Exchange& exchange) {
    if (const Point& after = exchange.after; after.timeline) {
      if (!blocker_.timeline) {
        set_blocker(after);
        after.timeline->subscribe(*this, after.position);
      }
      if (!after.reached()) {
        return false;
      }
      after.acknowledge();  // the other ranks will learn of it, and their requests act as the host
      if (const Ref<Failure> failure = after.failure()) {
        // The others cannot finish without this rank's blocks.
        fail(failure, WireError::of(Errc::cancelled, concat("rank ", fabric_->rank(),
                                                          " skipped an exchange, as the event before it failed")));
        return false;
      }
    }
    running_ = true;
    ++steps_;
    if (exchange.note) [[unlikely]] {
      if (exchange.earlier) {
        runtime().observer->seen(*exchange.earlier);
      }
      runtime().observer->began(*exchange.note);
    }
    round_->begin(*exchange.pattern, exchange.call);
    return true;
  }

  /// Ends the oldest exchange, and the communicator with it.
  void fail(const Ref<Failure>& failure, WireError error) noexcept {
    error.finished_exchanges = position();
    fabric_->fail(failure, error);
    finish(failure);
  }

  void finish(const Ref<Failure>& failure) noexcept {
    if (blocker_.timeline) {
      blocker_.timeline->unsubscribe(*this);
      set_blocker({});
    }
    running_ = false;
    {
      const WorkScope destructors_defer;
      const Exchange& exchange = queue_.front();
      if (exchange.note) [[unlikely]] {
        runtime().observer->ended(*exchange.note, static_cast<bool>(failure));
      }
      exchange.then.settle(failure, runtime(), exchange.note.get());
      queue_.pop_front();
    }
    if (failure) {
      fail_from(position() + 1, failure);
    }
    advance(position() + 1);
  }

  void set_blocker(const Point& point) noexcept {
    const std::lock_guard lock{blocker_lock_};
    blocker_ = point;  // never drops the last reference, as the exchange has one
  }

  const Ref<Fabric> fabric_;
  std::atomic<Position> started_{0};
  std::atomic<std::size_t> helpers_{0};

  SpinLock lock_;
  std::deque<Exchange> queue_;
  Ref<ToolData> last_note_;
  std::unique_ptr<Round> round_;
  bool running_ = false;
  std::uint64_t steps_ = 0;
  std::uint64_t steps_seen_ = 0;
  Clock::time_point stalled_since_;

  SpinLock blocker_lock_;  // guards changes to `blocker_` against `blocker`
  Point blocker_;
};

}  // namespace hetero::detail
