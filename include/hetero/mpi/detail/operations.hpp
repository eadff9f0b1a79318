// The calls that a communicator passes on to MPI, each of which starts once its event and its turn have come.
#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/mpi/detail/fabric.hpp>
#include <hetero/mpi/detail/operation.hpp>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

namespace hetero::detail {

/// Whoever holds `mutex` takes every operation a step further: the thread that posts one, one that waits for one,
/// and otherwise the communicator's own. Only a thread that may call MPI starts and tests them.
class Operations final : public PrivateComm {
 public:
  /// Takes over `comm`, which has the groups of the user's.
  Operations(MPI_Comm& comm, Ref<Fabric> fabric, const std::shared_ptr<DeviceState>& device, const Call& call)
      : open_{std::make_unique<Open>(std::move(fabric), device)} {
    take_over(comm, call);
  }

  bool pending() const noexcept { return pending_.load() != 0; }
  /// Whether one is pending, and no thread of the program is waiting for one.
  bool unattended() const noexcept { return helpers_.load() == 0 && pending(); }
  /// Whether one is for MPI to move, which cannot wake a thread.
  bool needs_polling() const noexcept { return with_mpi_.load(); }
  std::uint64_t posted() const noexcept { return posted_.load(); }
  std::uint64_t collectives_started() const noexcept { return collectives_.load(); }

  /// Set when the last handle has gone. What waits for a counter, and receives that nothing has matched, are cancelled.
  std::atomic<bool> closing{false};

  struct Duties {
    /// Those that run the user's function or copy device memory.
    bool starts_slow;
    bool tests;
  };

  /// While the communicator has a handle. It starts at once if it can, and that is quick.
  Point post(MpiCall&& what, const Point& after, const Update& then, const Call& call) {
    const Ref<Operation> one = make_ref<Posted>(*this, open_->fabric, std::move(what), then, call);
    one->what.receive.note_written(one->written, open_->device);
    if (const Probe& host = one->runtime().host) {
      one->probe = host.post(one->what.accesses(), Agent::host, {}, after.edge(), call);
    }
    one->after.set(after);
    ++helpers_;
    ++pending_;
    ++posted_;
    notify(*one);
    step({.starts_slow = false, .tests = false});
    --helpers_;
    return {Ref<Timeline>{one.get()}, 1, one->probe};
  }

  /// Returns whether anything moved.
  bool step(const Duties& duties = {true, true}) noexcept {
    if (checking_.load()) {
      return false;
    }
    const std::unique_lock lock{mutex, std::try_to_lock};
    if (!lock || !pending()) {
      return false;
    }
    const bool calls = may_call();
    const WorkScope scope;
    bool moved = take_news();
    if (const auto current = calls ? enter() : std::nullopt) {
      moved = start_ready(duties.starts_slow) || moved;
      moved = (duties.tests && test()) || moved;
    }
    if (duties.tests && (closing.load() || open_->fabric->failure())) [[unlikely]] {
      wind_down(calls);
    }
    with_mpi_.store(!running_.all().empty() || order_.next() != nullptr);
    return moved;
  }

  /// Lets MPI move the program's own messages, if this thread may call it.
  void make_progress() noexcept {
    if (const std::unique_lock lock{mutex, std::try_to_lock}; lock && may_call()) {
      const WorkScope scope;
      if (const auto current = enter()) {
        // A probe that finds a message need not move any other, so the tag changes.
        probed_tag_ = (probed_tag_ + 1) % portable_tags;
        int found = 0;
        MPI_Iprobe(MPI_ANY_SOURCE, probed_tag_, comm(), &found, MPI_STATUS_IGNORE);
      }
    }
  }

  /// Fails the communicator if an operation that MPI has waits for a rank that has left, or has taken over `timeout`.
  /// `left(rank)` gives the collectives that a rank had started, if it has left. `partners` are the ranks of messages.
  template <std::invocable<std::size_t> Left>
  void check_stall(Clock::duration timeout, const std::vector<int>& partners, const Left& left) noexcept {
    if (!needs_polling()) {
      return;
    }
    checking_.store(true);
    const std::lock_guard lock{mutex};
    checking_.store(false);
    Fabric& fabric = *open_->fabric;
    // Time counts only while MPI is being asked.
    const auto now = Clock::now();
    const Clock::duration asked =
        std::exchange(tested_, false) ? std::min(now - checked_at_, longest_look) : Clock::duration{};
    checked_at_ = now;
    for (const Ref<Operation>& one : running_.all()) {
      const auto& [kind, partner, tag] = one->what.key;
      const Clock::duration its_share = std::min(asked, now - one->started_at);
      one->waited += its_share;
      for (std::size_t rank = 0; kind == Kind::collective && rank < fabric.size(); ++rank) {
        if (const auto started = left(rank); started && *started < one->number) {
          fabric.fail(WireError::peer_left(rank), one->call);
        }
      }
      const int rank = kind != Kind::collective && partner >= 0 ? partners[static_cast<std::size_t>(partner)] : -1;
      // What that rank sent before it left may still be on its way.
      one->deserted += rank >= 0 && left(static_cast<std::size_t>(rank)) ? its_share : Clock::duration::zero();
      if (one->deserted > failure_grace) {
        fabric.fail(WireError::peer_left(static_cast<std::size_t>(rank)), one->call);
      }
      if (timeout != Clock::duration::zero() && one->waited > timeout) {
        fabric.fail(rank >= 0 ? WireError{Errc::timeout, "rank ", rank, " has not arrived in time"}
                              : WireError{Errc::timeout, "the other ranks have not all arrived in time"},
                    one->call);
      }
    }
  }

  /// Once nothing is pending, and nothing more will be posted.
  void close() noexcept {
    std::unique_lock lock{mutex};
    take_news();  // of operations that have finished
    const auto released_outside_lock = std::move(open_);
    // After a failure a message may be left, which a new communicator must not find.
    const bool frees = may_free() && !released_outside_lock->fabric->failure() && !cancelled_receives_;
    if (frees) {
      free_early();
    }
    lock.unlock();
    if (frees) {
      leave_finalize();
    }
  }

 private:
  using Kind = OrderKey::Kind;
  static constexpr Clock::duration longest_look = std::chrono::milliseconds{100};
  static constexpr int portable_tags = 32'768;

  /// What is let go with the communicator, though MPI may keep the rest.
  struct Open {
    Open(Ref<Fabric> ranks, const std::shared_ptr<DeviceState>& home) noexcept
        : fabric{std::move(ranks)}, device{*home}, copy_lists{home} {}

    Ref<Fabric> fabric;
    const DeviceState& device;
    CopyLists copy_lists;
  };

  using Stage = Operation::Stage;

  struct Posted final : Operation {
    Posted(Operations& all, Ref<Fabric> ranks, MpiCall&& mpi_call, const Update& update, const Call& origin) noexcept
        : Operation{ranks->runtime(), std::move(mpi_call), update, origin}, owner{&all}, fabric{std::move(ranks)} {}

    void help(Position /*point*/) noexcept override {
      if (const Point awaited = after.point(); awaited.timeline && awaited.timeline->runs_work()) {
        awaited.timeline->help(awaited.position);
      }
      ++owner->helpers_;
      fabric->drive(
          true, [&] { return reached(1); },
          [&] { return owner->fully_threaded() ? owner->step() : runtime().caller_polls.run(); });
      if (--owner->helpers_; !reached(1)) {
        fabric->wake();
      }
    }

    void fire() noexcept override {
      owner->notify(*this);
      fabric->wake();
    }

    const Ref<Operations> owner;
    const Ref<Fabric> fabric;
  };

  /// When it is posted, and when its event fires, which it can only after the first has been taken.
  void notify(Operation& one) noexcept {
    one.retain();
    const std::lock_guard lock{news_lock_};
    news_.push_back(one);
    has_news_.store(true);
  }

  std::optional<std::shared_ptr<void>> enter() const noexcept {
    return open_->fabric->direct().enter(open_->fabric->call());
  }

  IntrusiveList<Operation> exchange_news() noexcept {
    const std::lock_guard lock{news_lock_};
    return std::exchange(news_, {});
  }

  bool take_news() noexcept {
    if (!has_news_.exchange(false)) {
      return false;
    }
    for (IntrusiveList<Operation> taken = exchange_news(); !taken.empty();) {
      const auto one = Ref<Operation>::adopt(taken.front());
      taken.erase(*one);
      try {
        if (one->stage == Stage::posted) {
          order_.add(one);
        }
        look_at_event(one);
      } catch (const std::bad_alloc&) {
        fail(*one, true);
      }
    }
    return true;
  }

  /// The others cannot finish without this rank, so skipping an operation fails the communicator.
  void look_at_event(const Ref<Operation>& one) noexcept {
    if (one->stage != Stage::waiting || !one->after.poll(closing.load())) {
      return;
    }
    const Blocker::Outcome outcome = one->after.leave(one->probe);
    if (!outcome.cancelled && !outcome.point.failure()) {
      order_.release(one);
      return;
    }
    const WireError error{Errc::cancelled, "rank ", open_->fabric->rank(),
                          outcome.cancelled ? " destroyed its communicator while a call waited for a counter: "
                                            : " skipped a call, as the event before it failed: ",
                          one->call.name};
    const Ref<Failure> failure = outcome.failure(one->call, error.text.data());
    one->runtime().failures.note_dropped_work(*failure);
    open_->fabric->fail(failure, error);
    finish(*one, failure);
  }

  bool start_ready(bool slow_too) noexcept {
    bool moved = false;
    for (; order_.next() != nullptr && !open_->fabric->failure(); moved = true) {
      const Ref one{order_.next()};
      MpiCall& what = one->what;
      if (!slow_too && what.is_slow()) {
        break;
      }
      order_.remove(*one);
      one->probe.begin();
      try {
        const auto open = [&](CallBuffer& buffer) { return buffer.open(open_->device, open_->copy_lists, one->call); };
        running_.make_room();
        MPI_Request request = MPI_REQUEST_NULL;
        check_mpi(what.start(open(what.send), open(what.receive), comm(), &request), one->call);
        one->number = what.key.kind == Kind::collective && !what.of_user ? ++collectives_ : 0;
        free_types(what);
        if (request == MPI_REQUEST_NULL) {
          finish(*one, {});
        } else {
          one->started_at = Clock::now();
          running_.add(one, request);
        }
      } catch (...) {
        free_types(what);
        fail(*one, true);
      }
    }
    return moved;
  }

  static void free_types(MpiCall& what) noexcept {
    for (MPI_Datatype type : std::exchange(what.types, {})) {
      MPI_Type_free(&type);
    }
  }

  bool test() noexcept {
    tested_ = true;
    return !running_.all().empty() &&
           running_.test([&](Operation& one, const MPI_Status& status) { complete(one, status); });
  }

  void complete(Operation& one, const MPI_Status& status) noexcept {
    const bool receives = one.what.key.kind == Kind::receive;
    int kind_of_error = MPI_SUCCESS;
    int cancelled = 0;
    MPI_Error_class(status.MPI_ERROR, &kind_of_error);
    if (one.cancelling) {
      MPI_Test_cancelled(&status, &cancelled);
    }
    const bool too_long = receives && kind_of_error == MPI_ERR_TRUNCATE;
    try {
      if (cancelled != 0) {
        const Ref<Failure> failure = open_->fabric->failure();
        finish(one, failure ? failure
                            : one.runtime().failures.cancellation(
                                  one.call, "the communicator was destroyed before a message came"));
        return;
      }
      if (too_long) {
        one.call.fail(Errc::size_mismatch, "the message from rank ", status.MPI_SOURCE, " is longer than the ",
                      one.what.receive.bytes(), " bytes that it has room for");
      }
      check_mpi(status.MPI_ERROR, one.call);
      const std::size_t room = one.what.receive.bytes();
      if (receives && one.what.key.rank != MPI_PROC_NULL) {
        MPI_Count bytes = 0;
        MPI_Get_elements_x(&status, MPI_BYTE, &bytes);
        one.received = {status.MPI_SOURCE, status.MPI_TAG, static_cast<std::size_t>(bytes),
                        room != 0 ? room / static_cast<std::size_t>(one.what.count) : 1};
      }
      one.what.receive.close(receives ? one.received.bytes : room, open_->copy_lists, one.call);
      finish(one, {});
    } catch (...) {
      fail(one, !too_long);
    }
  }

  /// While an exception is being handled.
  void fail(Operation& one, bool communicator_too) noexcept {
    const Ref<Failure> failure = open_->fabric->failure_from(std::current_exception(), one.call.site);
    if (communicator_too) {
      open_->fabric->fail(failure, WireError::of(std::current_exception()));
    }
    finish(one, failure);
  }

  /// Until this rank has sent all that it can, another's send may be what its own is waiting for.
  bool waits_only_for_messages() const noexcept try {
    std::unordered_set<const Timeline*> receives;
    for (const Ref<Operation>& one : running_.all()) {
      if (one->what.key.kind != Kind::receive) {
        return false;
      }
      receives.insert(one.get());
    }
    return std::ranges::all_of(order_.all(), [&](const Ref<Operation>& one) {
      return receives.contains(cause_of({Ref<Timeline>{one.get()}, 1}).timeline.get());
    });
  } catch (const std::bad_alloc&) {
    return false;  // the next step asks again
  }

  /// For a communicator that is closing, or has failed.
  void wind_down(bool calls) noexcept {
    for (auto place = order_.all().begin(); place != order_.all().end();) {
      const Ref<Operation> one = *place++;  // which may leave the list
      if (const Ref<Failure> failure = open_->fabric->failure()) {
        finish(*one, failure);
      } else {
        look_at_event(one);
      }
    }
    const Ref<Failure> failure = open_->fabric->failure();
    if (failure) {
      give_up_at_ = std::min(give_up_at_, calls ? Clock::now() + failure_grace : never);
    }
    const bool cancels = calls && (failure || waits_only_for_messages());
    for (std::size_t index = 0; index < running_.all().size(); ++index) {
      Operation& one = *running_.all()[index];
      if (cancels && one.what.key.kind == Kind::receive && !std::exchange(one.cancelling, true)) {
        cancelled_receives_ = true;
        running_.cancel(index);
      } else if (failure && (finalized() || (calls && Clock::now() > give_up_at_))) {
        one.what.send.leak();
        one.what.receive.leak();
        finish(one, failure);
      }
    }
    running_.drop_finished();
  }

  /// The caller holds a reference. Its buffers are let go before its event finishes.
  void finish(Operation& one, const Ref<Failure>& failure) noexcept {
    if (one.stage != Stage::running) {
      one.after.leave();
    }
    if (one.stage != Stage::running && one.stage != Stage::posted) {
      order_.remove(one);
    }
    one.stage = Stage::finished;
    one.probe.end(static_cast<bool>(failure));
    one.what = {};
    one.written.release();
    one.succeeded.store(!failure);
    std::exchange(one.then, {}).settle(failure, one.probe);
    if (failure) {
      one.fail_from(1, failure);
    }
    --pending_;
    one.advance(1);
  }

  std::atomic<std::size_t> pending_{0};
  std::atomic<std::uint64_t> posted_{0};
  std::atomic<std::size_t> helpers_{0};
  std::atomic<bool> with_mpi_{false};
  std::atomic<bool> checking_{false};  // or a thread that keeps taking steps would keep `check_stall` out
  std::atomic<std::uint64_t> collectives_{0};

  SpinLock news_lock_;
  IntrusiveList<Operation> news_;  // with a reference to each
  std::atomic<bool> has_news_{false};

  // `mutex` guards the rest.
  std::unique_ptr<Open> open_;
  StartOrder order_;
  Requests running_;
  int probed_tag_ = 0;
  bool tested_ = false;
  bool cancelled_receives_ = false;
  Clock::time_point checked_at_;
  Clock::time_point give_up_at_ = never;
};

}  // namespace hetero::detail
