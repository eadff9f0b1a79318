// The all-to-alls of one communicator, which run one after another.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <hetero/detail/list/blocker.hpp>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/mpi/detail/round.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace hetero::detail {

/// The timeline counts finished exchanges. Whoever holds the lock takes the oldest a step further: the thread that
/// starts it, one that waits for it, and otherwise the communicator's own.
class Exchanges final : public Timeline, private Continuation {
 public:
  Exchanges(Ref<Fabric> fabric, std::shared_ptr<DeviceState> device, bool may_time_out)
      : Timeline{fabric->runtime()},
        fabric_{std::move(fabric)},
        all_writes_{*device->writes},
        round_{std::make_unique<Round>(*fabric_, std::move(device), may_time_out)} {}

  Position started() const noexcept { return started_.load(); }
  bool pending() const noexcept { return !reached(started()); }

  /// Whether one is pending, and no thread of the program is taking its steps or is about to.
  bool unattended() const noexcept { return helpers_.load() == 0 && pending(); }

  /// Whether a thread of the program is waiting for one, and so polls the link.
  bool attended() const noexcept { return helpers_.load() != 0; }

  /// Set when the last handle has gone. An exchange that a counter holds back then fails at its next step.
  std::atomic<bool> closing{false};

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
    written_.clear();
    pattern->receive.for_each_borrowed([&](const WrittenRange& range) { written_.push_back(range); });
    writes_.prepare(written_, *finished_);
    queue_.push_back({std::move(pattern), after, then, call, {}, last_probe_});
    Probe probe = runtime().host ? describe_last() : Probe{};
    const Position position = started() + 1;
    started_.store(position);
    writes_.commit(all_writes_, position, *finished_);
    if (quick && queue_.size() == 1) {
      step();
    }
    lock.unlock();
    if (fabric_->link() != nullptr) {
      ++helpers_;  // or the thread, which may look in meanwhile, would take it that it is needed
      fabric_->poll_link();
      --helpers_;
    }
    // Otherwise the thread comes by itself in a moment, and a caller that waits at once pays for no wake-up.
    if (thread_sleeps.load() || then.owner) {
      fabric_->wake();
    }
    return {Ref<Timeline>{this}, position, std::move(probe)};
  }

  /// Returns whether anything moved.
  bool try_step() noexcept {
    const std::unique_lock lock{lock_, std::try_to_lock};
    return lock && !queue_.empty() && step();
  }

  /// Fails the communicator if the oldest exchange waits for a rank that has left, or has waited for over `timeout`.
  void check_stall(Clock::duration timeout) noexcept {
    const std::unique_lock lock{lock_, std::try_to_lock};
    if (!lock || stage_ != Stage::running || fabric_->failure()) {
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
    if (const std::unique_lock lock{lock_, std::try_to_lock}; lock && stage_ != Stage::running) {
      round_->drop_freed_buffers();
    }
  }

  /// Once nothing is pending, and nothing more will start.
  void close() noexcept {
    std::unique_ptr<Round> released_outside_lock;
    const std::lock_guard lock{lock_};
    writes_.close(all_writes_);
    released_outside_lock = std::move(round_);
  }

  Point blocker(Position /*point*/) noexcept override { return blocker_.cause(); }
  Blocker* sole_blocker() noexcept override { return &blocker_; }

  void help(Position point) noexcept override {
    ++helpers_;
    fabric_->drive(
        fabric_->link() != nullptr, [&] { return reached(point); },
        [&] {
          const bool stepped = try_step();
          return reached(point) || fabric_->poll_link() || stepped;
        });
    if (--helpers_; pending()) {
      fabric_->wake();
    }
  }

 private:
  /// Of the oldest exchange.
  enum class Stage { queued, waiting, running };

  struct Exchange {
    std::shared_ptr<const Pattern> pattern;
    Point after;
    Update then;
    Call call;
    Probe probe;
    /// Of the exchange before.
    Probe earlier;
  };

  /// Tells the tools of the newest exchange, or takes that back and throws.
  [[gnu::noinline]] Probe describe_last() try {
    Exchange& last = queue_.back();
    last.probe = runtime().host.post(last.pattern->accesses(), Agent::host, {last_probe_, queue_.size() == 1},
                                     last.after.edge(), last.call);
    last_probe_ = last.probe;
    return last.probe;
  } catch (...) {
    queue_.pop_back();
    throw;
  }

  void fire() noexcept override { fabric_->wake(); }

  bool step() noexcept {
    Exchange& exchange = queue_.front();
    const Position number = position() + 1;
    if (const Ref<Failure> failure = ending_ ? ending_ : fabric_->failure_of(number)) {
      return end_with(failure);
    }
    try {
      if (stage_ != Stage::running && !begin(exchange)) {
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
      fail(fabric_->failure_from(std::current_exception(), exchange.call.site),
           WireError::of(std::current_exception()));
      return true;
    }
  }

  /// Returns false if the exchange must wait, or has failed.
  bool begin(const Exchange& exchange) {
    if (exchange.after.timeline && !may_begin_after(exchange.after)) {
      return false;
    }
    stage_ = Stage::running;
    ++steps_;
    exchange.earlier.seen();
    exchange.probe.begin();
    round_->begin(*exchange.pattern, exchange.call);
    return true;
  }

  /// The others cannot finish without this rank's blocks, so skipping an exchange fails the communicator.
  bool may_begin_after(const Point& after) {
    if (std::exchange(stage_, Stage::waiting) == Stage::queued) {
      blocker_.set(after);
    }
    if (!blocker_.poll(closing.load())) {
      return false;
    }
    // The host takes over its order: the other ranks will learn of it, and their requests act as the host.
    const Blocker::Outcome outcome = blocker_.leave();
    if (!outcome.cancelled && !after.failure()) {
      return true;
    }
    const std::string reason =
        concat("rank ", fabric_->rank(),
               outcome.cancelled ? " destroyed its communicator while an exchange waited for a counter"
                                 : " skipped an exchange, as the event before it failed");
    const Ref<Failure> failure = outcome.failure(fabric_->call(), reason);
    runtime().failures.note_dropped_work(*failure);
    fail(failure, {Errc::cancelled, reason});
    return false;
  }

  /// Ends the oldest exchange, and the communicator with it.
  void fail(const Ref<Failure>& failure, WireError error) noexcept {
    error.finished_exchanges = position();
    fabric_->fail(failure, error);
    end_with(failure);
  }

  /// Returns false if it has to be called again.
  bool end_with(const Ref<Failure>& failure) noexcept {
    const bool released = stage_ != Stage::running || round_->let_go();
    ending_ = released ? Ref<Failure>{} : failure;
    released ? finish(failure) : void();
    return released;
  }

  void finish(const Ref<Failure>& failure) noexcept {
    blocker_.leave();
    stage_ = Stage::queued;
    {
      const WorkScope destructors_defer;
      const Exchange& exchange = queue_.front();
      finished_->advance(position() + 1);
      exchange.probe.end(static_cast<bool>(failure));
      exchange.then.settle(failure, exchange.probe);
      queue_.pop_front();
    }
    if (failure) {
      fail_from(position() + 1, failure);
    }
    advance(position() + 1);
  }

  const Ref<Fabric> fabric_;
  std::atomic<Position> started_{0};
  std::atomic<std::size_t> helpers_{0};

  SpinLock lock_;
  std::deque<Exchange> queue_;
  Probe last_probe_;
  PendingWrites& all_writes_;  // until `close`
  PendingWrites::OfList writes_;
  std::vector<WrittenRange> written_;
  /// Keeps step with this timeline, which a record of a write must not keep alive.
  const Ref<Timeline> finished_ = make_ref<Timeline>(runtime());
  std::unique_ptr<Round> round_;
  Stage stage_ = Stage::queued;
  Ref<Failure> ending_;  // of the oldest, while MPI still has its buffers
  Blocker blocker_{*this};
  std::uint64_t steps_ = 0;
  std::uint64_t steps_seen_ = 0;
  Clock::time_point stalled_since_;
};

}  // namespace hetero::detail
