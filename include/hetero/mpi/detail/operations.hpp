// The calls that a communicator passes on to MPI, each of which starts once its event and its turn have come.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <hetero/mpi/detail/running_calls.hpp>
#include <hetero/mpi/detail/start_order.hpp>
#include <mutex>
#include <new>
#include <unordered_set>
#include <utility>

namespace hetero::detail {

/// Whoever holds `mutex` takes every operation a step further: the thread that posts one, a thread that waits for one,
/// and otherwise the communicator's own. Only a thread that may call MPI starts and tests them.
class Operations final : public PrivateComm {
 public:
  /// Takes over `comm`, which has the groups of the user's, and its `twin`, which may be null.
  Operations(MPI_Comm& comm, MPI_Comm& twin, Ref<Fabric> fabric) : fabric_{std::move(fabric)} {
    take_over(comm, fabric_->call);
    twin_comm = std::exchange(twin, MPI_COMM_NULL);
  }

  std::uint64_t posted() const noexcept { return order_.added(); }
  /// Whether MPI has an operation, or is about to be given one. MPI cannot wake a thread.
  bool needs_polling() const noexcept { return with_mpi_.load(); }
  bool pending() const noexcept { return removed_.load() != posted() || needs_polling(); }
  /// Whether an operation is pending, and no thread of the program is waiting for any.
  bool unattended() const noexcept { return helpers_.load() == 0 && pending(); }

  /// While the communicator has a handle. The call starts at once if it can, and that is quick.
  Point post(MpiCall&& what, const Point& after, const Update& then, const Call& call) {
    const bool urgent = what.is_slow() || then.owner;
    const Ref<Operation> one = make_ref<Posted>(*this, std::move(what), then, call);
    const Block& target = one->what.receive.block;
    one->written.take(*fabric_->device->state, target.start(), target.map.reach(), target.allocation.get());
    if (const Probe& host = one->runtime().host) {
      one->probe = host.post(one->what.accesses(), Agent::host, {}, after.edge(), call);
    }
    one->awaited.set(after);
    ++helpers_;
    try {
      order_.add(one);
    } catch (const std::bad_alloc&) {
      one->what.free_types();
      one->finish(fabric_->fail_with_exception(call));  // the tools know of it, so it cannot be taken back
    }
    step(true);
    --helpers_;
    if (urgent || fabric_->thread_sleeps.load()) {
      fabric_->wake();
    }
    return {one, Operation::finished, one->probe};
  }

  /// Returns whether anything moved. While `posting`, it only starts the operations that are quick to start.
  bool step(bool posting = false) noexcept {
    const std::unique_lock lock{mutex, std::try_to_lock};
    if (!lock || !pending()) {
      return false;
    }
    const bool calls = may_call();
    const WorkScope scope;
    const auto current = calls ? fabric_->device->enter(fabric_->call) : std::nullopt;
    bool moved = false;
    Ref<Operation> one;
    for (; (one = order_.next()); moved = true) {
      if (!one->ready) {
        look_at_wait(*one);
      } else if (current && !fabric_->failure() && !(posting && one->what.is_slow())) {
        remove(*one);
        running_.start(one, comm(), twin_comm);
      } else {
        break;
      }
    }
    moved = (current && !posting && running_.test()) || moved;
    if (!posting && (fabric_->closing.load() || fabric_->failure())) [[unlikely]] {
      wind_down(calls);
    }
    with_mpi_.store(one || !running_.empty());
    return moved;
  }

  /// Lets MPI move the program's own messages, if this thread may call it.
  void make_progress() noexcept {
    if (const std::unique_lock lock{mutex, std::try_to_lock}; lock && may_call()) {
      const WorkScope scope;
      if (const auto current = fabric_->device->enter(fabric_->call)) {
        // A probe that finds a message need not move any other, so the tag changes.
        probed_tag_ = (probed_tag_ + 1) % (portable_tag_limit + 1);
        int found = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, probed_tag_, comm(), &found, MPI_STATUS_IGNORE);
      }
    }
  }

  /// Once nothing is pending, and nothing more will be posted. Returns how many collectives have been started.
  std::uint64_t close() noexcept {
    std::unique_lock lock{mutex};
    // After a failure a message may be left, which a new communicator must not find.
    if (!std::exchange(fabric_, {})->failure() && !running_.cancelled_any) {
      free_early(lock);
    }
    return running_.collectives;
  }

 private:
  struct Posted final : Operation {
    Posted(Operations& all, MpiCall&& mpi_call, const Update& update, const Call& origin) noexcept
        : Operation{all.fabric_, std::move(mpi_call), update, origin}, owner{&all} {}

    void help(Position point) noexcept override {
      if (const Point after = awaited.point(); after.timeline && after.timeline->runs_work()) {
        after.timeline->help(after.position);
      }
      ++owner->helpers_;
      fabric->drive(true, *this, point,
                    [&] { return owner->fully_threaded() ? owner->step() : runtime().caller_polls.run(); });
      --owner->helpers_;
      if (!reached(point)) {
        fabric->wake();
      }
    }

    void fire() noexcept override {
      owner->order_.queue(*this, 0);
      fabric->wake();
    }

    const Ref<Operations> owner;
  };

  /// Takes `one` out of the order. It counts as pending until the step ends.
  void remove(Operation& one) noexcept {
    with_mpi_.store(true);
    order_.remove(one);
    ++removed_;
  }

  /// Goes on to the next thing that `one` has to wait for, if it can.
  void look_at_wait(Operation& one) noexcept {
    order_.unqueue(one);
    while (one.awaited.poll(fabric_->closing.load())) {
      if (const Ref<Failure> failure = fabric_->fail_if_skipped(one.awaited.leave(one.probe), "a call", one.call)) {
        remove(one);
        one.finish(failure);
        return;
      }
      if (one.leaders.empty()) {
        one.ready = true;
        order_.queue(one, one.turn);
        return;
      }
      one.awaited.set(std::move(one.leaders.back()));
      one.leaders.pop_back();
    }
  }

  /// Whether all that is pending is a running receive, or waits for one. Until this rank has sent all that it can,
  /// another's send may be what its own is waiting for.
  bool waits_only_for_messages() noexcept try {
    std::unordered_set<const Timeline*> receives;
    bool only = true;
    running_.for_each([&](const Operation& one) {
      only = only && one.what.kind == MpiCall::Kind::receive;
      receives.insert(&one);
    });
    order_.for_each([&](Operation& one) {
      only = only && receives.contains(cause_of({Ref<Timeline>{&one}, Operation::finished}).timeline.get());
    });
    return only;
  } catch (const std::bad_alloc&) {
    return false;  // the next step asks again
  }

  /// For a communicator that is closing, or has failed. `calls` says whether this thread may call MPI.
  void wind_down(bool calls) noexcept {
    order_.for_each([&](Operation& one) {
      if (const Ref<Failure> failure = fabric_->failure()) {
        remove(one);
        one.finish(failure);
      } else if (!one.ready) {
        look_at_wait(one);
      }
    });
    const Ref<Failure> failure = fabric_->failure();
    if (calls && (failure || waits_only_for_messages())) {
      running_.cancel_receives();
    }
    if (calls && failure) {
      give_up_at_ = std::min(give_up_at_, Clock::now() + failure_grace);
    }
    if (failure && (finalized() || (calls && Clock::now() > give_up_at_))) {
      running_.give_up(failure);
    }
  }

  StartOrder order_;
  std::atomic<std::uint64_t> removed_{0};  // from `order_`; it rises after `with_mpi_` is set
  std::atomic<bool> with_mpi_{false};
  std::atomic<std::size_t> helpers_{0};

  // `mutex` guards the rest.
  Ref<Fabric> fabric_;  // until `close`, as MPI may keep this object for much longer
  RunningCalls running_;
  int probed_tag_ = 0;
  Clock::time_point give_up_at_ = never;
};

}  // namespace hetero::detail
