// The all-to-alls of one communicator, which run one after another.
#pragma once

#include <atomic>
#include <cstddef>
#include <deque>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/mpi/detail/round.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace hetero::detail {

/// The timeline counts finished exchanges. Whoever holds the lock takes the oldest a step further: a thread that
/// waits for it, and otherwise the communicator's own.
class Exchanges final : public Timeline, private Continuation {
 public:
  explicit Exchanges(Ref<Fabric> fabric)
      : Timeline{fabric->runtime()}, fabric_{std::move(fabric)}, round_{std::make_unique<Round>(*fabric_)} {}

  Position started() const noexcept { return started_.load(); }
  bool pending() const noexcept { return !reached(started()); }

  /// Whether a thread of the program is taking the steps, or wants the lock. It also polls the link.
  bool attended() const noexcept { return helpers_.load() != 0; }
  bool unattended() const noexcept { return !attended() && pending(); }

  Point start(std::shared_ptr<const Pattern> pattern, const Point& after, const Update& then, const Call& call) {
    if (const Ref<Failure> failure = fabric_->failure()) {
      failure->rethrow();
    }
    // Below `MPI_THREAD_MULTIPLE` only the program's threads reach other hosts, and this one may go on to block in MPI.
    const bool sends_now = fabric_->link && runtime().caller_polls.any();
    const bool waits_for_device = pattern->send.back().on_device() || pattern->receive.back().on_device();
    std::unique_lock lock{lock_, std::try_to_lock};
    if (!lock) {
      ++helpers_;  // which makes the communicator's thread give way
      lock.lock();
      --helpers_;
    }
    writes_.prepare(pattern->written, *finished_);
    queue_.push_back({std::move(pattern), after, then, call, {}, last_probe_});
    if (runtime().host) [[unlikely]] {
      describe_last();
    }
    Point end{Ref<Timeline>{this}, started() + 1, last_probe_};
    started_.store(end.position);
    writes_.commit(*fabric_->device->state->writes, end.position, *finished_);
    if (sends_now && !waits_for_device && queue_.size() == 1) {
      step();
    }
    lock.unlock();
    if (sends_now) {
      fabric_->poll_link();
    }
    if (fabric_->thread_sleeps.load() || then.owner) {
      fabric_->wake();
    }
    return end;
  }

  /// Returns whether anything moved.
  bool try_step() noexcept {
    const std::unique_lock lock{lock_, std::try_to_lock};
    return lock && !queue_.empty() && step();
  }

  /// Lets go of what peers have freed.
  void drop_freed_buffers() noexcept {
    if (const std::unique_lock lock{lock_, std::try_to_lock}; lock && !running_) {
      round_->drop_freed_buffers();
    }
  }

  /// Fails the communicator if the oldest exchange waits for a rank that has left, or is overdue.
  void check_stall(Clock::duration elapsed) noexcept {
    const std::unique_lock lock{lock_, std::try_to_lock};
    if (auto error = lock && running_ && !fabric_->failure() ? round_->stall_reason(elapsed) : std::nullopt) {
      error->finished_exchanges = position();
      end_with(fabric_->fail(fabric_->failure_from(*error, queue_.front().call), *error));
    }
  }

  /// Once nothing is pending, and nothing more will start.
  void close() noexcept {
    const std::lock_guard lock{lock_};
    writes_.close(*fabric_->device->state->writes);
    round_.reset();
  }

  Point blocker(Position /*point*/) noexcept override { return blocker_.cause(); }
  Blocker* sole_blocker() noexcept override { return &blocker_; }

  void help(Position point) noexcept override {
    ++helpers_;
    fabric_->drive(static_cast<bool>(fabric_->link), *this, point, [&] {
      const bool stepped = try_step();
      return reached(point) || fabric_->poll_link() || stepped;
    });
    --helpers_;
    if (pending()) {
      fabric_->wake();
    }
  }

 private:
  struct Exchange {
    std::shared_ptr<const Pattern> pattern;
    /// Until `blocker_` has it.
    Point after;
    Update then;
    Call call;
    Probe probe;
    /// Of the exchange before.
    Probe earlier;
  };

  /// Tells the tools of the newest exchange, or takes that exchange back and throws.
  [[gnu::noinline]] void describe_last() try {
    Exchange& last = queue_.back();
    last_probe_ = last.probe = runtime().host.post(last.pattern->accesses(), Agent::host,
                                                   {last_probe_, queue_.size() == 1}, last.after.edge(), last.call);
  } catch (...) {
    queue_.pop_back();
    throw;
  }

  void fire() noexcept override { fabric_->wake(); }

  bool step() noexcept {
    Exchange& exchange = queue_.front();
    if (const Ref<Failure> failure = ending_ ? ending_ : fabric_->failure_of(position() + 1)) {
      return end_with(failure);
    }
    if (!running_) {
      if (exchange.after.timeline) {
        blocker_.set(std::exchange(exchange.after, {}));
      }
      if (!blocker_.poll(fabric_->closing.load())) {
        return false;
      }
      // The host takes over the event's order: the other ranks will learn of it, and their requests act as the host.
      if (const auto failure = fabric_->fail_if_skipped(blocker_.leave(), "an exchange", exchange.call, position())) {
        return end_with(failure);
      }
      running_ = true;
      exchange.earlier.seen();
      exchange.probe.begin();
      round_->begin(*exchange.pattern, exchange.call);
    }
    try {
      const bool moved = round_->step();
      return round_->done() ? end_with({}) : moved;
    } catch (...) {
      end_with(fabric_->fail_with_exception(exchange.call, position()));
      return true;
    }
  }

  /// Finishes the oldest exchange. Returns false if it has failed and MPI still has its buffers, so that a later step
  /// has to try again.
  bool end_with(const Ref<Failure>& failure) noexcept {
    if (failure && running_ && !round_->let_go()) {
      ending_ = failure;
      return false;
    }
    blocker_.leave();
    running_ = false;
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
    return true;
  }

  const Ref<Fabric> fabric_;
  std::atomic<Position> started_{0};
  std::atomic<std::size_t> helpers_{0};

  SpinLock lock_;  // guards the rest
  std::deque<Exchange> queue_;
  Probe last_probe_;
  PendingWrites::OfList writes_;
  /// Keeps step with this timeline, which a record of a write must not keep alive.
  const Ref<Timeline> finished_ = make_ref<Timeline>(runtime());
  std::unique_ptr<Round> round_;  // until `close`
  bool running_ = false;          // whether `round_` has the oldest exchange
  /// The failure of an exchange whose buffers MPI still had. It ends the later exchanges too.
  Ref<Failure> ending_;
  Blocker blocker_{*this};
};

}  // namespace hetero::detail
