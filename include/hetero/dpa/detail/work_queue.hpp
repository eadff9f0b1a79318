// A queue of posted work, done in order. Async ops, connections and producers differ only in what they post.
#pragma once

#include <hetero/detail/list/blocker.hpp>
#include <hetero/dpa/detail/work.hpp>

namespace hetero::detail {

/// The oldest operation goes through the stages below, on whichever thread lets it go on: the one that posts, acks,
/// receives or polls, or else a worker. After a failure every operation fails, as later ones may depend on it; only a
/// send that is too long leaves the queue working.
// Not final: at -O2, GCC 12 would then call a thunk of `step` that only a file which makes a queue has.
class WorkQueue : public CompletionSource {
 public:
  WorkQueue(const ContextBinding& home, const dpa::QueueOptions& options, const Call& call)
      : CompletionSource{home},
        id{options.user_data},
        completions_{options.completions ? &Access::state(options.completions).get(call) : nullptr},
        capacity_{checked_capacity(options.capacity, call)},
        copy_lists_{std::make_unique<CopyLists>(home.device)} {}

  /// Its operations lead to completions in the context `peer`, whose polls will move them on too. Precedes every post.
  void set_peer(const Ref<ContextState>& peer) noexcept { peer_ = peer.get() != context.get() ? peer : peer_; }

  /// A message also takes one of its inbox's credits.
  void post(Work work) {
    const Call call = work.call;
    if (const auto flags = static_cast<unsigned>(work.submit); flags > 3) {
      call.fail(Errc::invalid_argument, "the submit flags ", flags, " are unknown");
    }
    std::list<Work> added;  // made first, so that no credit is taken for an operation that finds no memory
    const Work& slot = added.emplace_back(std::move(work));
    std::unique_lock lock{mutex_};
    if (closing_) {
      closing_->rethrow();
    }
    if (posted_.size() >= capacity_ + (reporting_.load() ? 1 : 0)) {
      call.fail(Errc::queue_full, "all ", capacity_, " slots hold operations that have not completed");
    }
    if (slot.is_message()) {
      slot.inbox->take_credit(call);
    }
    posted_.splice(posted_.end(), added);
    ++context->operations;
    // A full queue is flushed too, or nothing could ever flush it.
    if (slot.has(dpa::Submit::flush) || posted_.size() >= capacity_) {
      flush(lock);
    }
  }

  void abort(const Ref<Failure>& failure, bool /*at_once*/) noexcept override { shut_down(failure, Life::aborted); }

  bool try_close(const Ref<Failure>& cancellation) noexcept override {
    shut_down(cancellation, Life::closing);
    std::unique_ptr<CopyLists> released_outside_lock;
    const std::lock_guard lock{mutex_};
    if (posted_.empty()) {
      released_outside_lock = std::move(copy_lists_);
    }
    return posted_.empty();
  }

  bool progress() noexcept override {
    const Point awaited = blocker_.point();
    if (!awaited.timeline) {
      return false;
    }
    awaited.timeline->poll_scheduler(awaited.position);
    // Only when the workers are all taken, as helping lasts until the transfer ends.
    if (!awaited.reached() && !held(awaited) && runtime().workers.backlog()) {
      const WorkScope scope;
      awaited.timeline->help(awaited.position);
    }
    if (awaited.reached()) {
      wake_here();
    }
    return !held(awaited);
  }

  bool is_open() const noexcept override { return life_.load() == Life::open; }

  const std::uint64_t id;

 private:
  /// A closing queue waits for no counter, receive or full completion queue. An aborted one also starts nothing.
  enum class Life { open, closing, aborted };
  enum class Stage { prepare, move, forward, signal, deliver, report, done };

  void flush(std::unique_lock<std::mutex>& lock) noexcept {
    flushed_ = posted_.size();
    lock.unlock();
    wake_here();
  }

  void shut_down(const Ref<Failure>& reason, Life life) noexcept {
    std::unique_lock lock{mutex_};
    if (!closing_) {
      closing_ = reason;
    }
    life_.store(std::max(life_.load(), life));
    flush(lock);
  }

  void step(std::size_t /*unit*/) noexcept override {
    for (std::unique_lock lock{mutex_}; flushed_ != 0; --flushed_) {
      Work& work = posted_.front();
      lock.unlock();
      if (!carry_out(work)) {
        return;
      }
      work = {work.call};  // lets go of its memory outside the lock
      lock.lock();
      posted_.pop_front();
      reporting_.store(false);
      --context->operations;
    }
  }

  /// Returns whether `work` has completed.
  bool carry_out(Work& work) noexcept {
    for (; stage_ != Stage::done; stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1)) {
      if (!pass_awaited(work)) {
        return false;
      }
      if (!failure_ && life_.load() == Life::aborted) {
        failure_ = closing_;
      }
      try {
        if (!take_stage(work, failure_ ? failure_ : work.refusal)) {
          return false;
        }
      } catch (...) {
        failure_ = runtime().failures.make(std::current_exception(), work.call.site);
      }
    }
    stage_ = Stage::prepare;
    return true;
  }

  /// Returns false if the stage has to be taken again.
  bool take_stage(Work& work, const Ref<Failure>& failure) {
    switch (stage_) {
      case Stage::prepare:
        if (!failure) {
          await(work.fetch_add ? work.fetch_add(work) : std::move(work.wait));
        }
        return failure || !work.needs_receive() || take_receive(work);
      case Stage::move:
        if (!failure) {
          await(copy_lists_->post(work.plan, work.call));
        } else if (failure_ && !work.on_end && work.changes_something()) {
          runtime().failures.note_dropped_work(*failure_);
        }
        return true;
      case Stage::forward:
        await(work.forward && !failure ? work.forward(work) : Point{});
        return true;
      case Stage::signal:
        if (work.receive_taken) {
          work.inbox->end_filling();
        }
        std::exchange(work.signal, {}).settle(failure);
        return true;
      case Stage::deliver:
        return deliver(work, failure);
      default:
        return report(work, failure);
    }
  }

  bool take_receive(Work& work) {
    const std::optional<Location> buffer = work.inbox->take_receive(*this, work.arrival.receive_index, work.call);
    work.receive_taken = buffer.has_value();
    if (!buffer) {
      failure_ = is_open() ? failure_ : closing_;
    } else if (work.payload.bytes > buffer->bytes) {
      work.refusal = runtime().failures.make(work.call, Errc::size_mismatch, work.payload.bytes,
                                             " bytes do not fit in a receive of ", buffer->bytes);
    } else if (work.payload.bytes != 0) {
      work.plan = plan_copy(buffer->part(0, work.payload.bytes), work.payload, work.call);
    }
    return buffer || failure_;
  }

  /// A receive that was taken hears of a failure too. Without one, the other end has nothing to be told.
  bool deliver(Work& work, const Ref<Failure>& failure) {
    if (!work.inbox || !work.inbox->completions || (failure && !work.receive_taken)) {
      return true;
    }
    if (failure) {
      work.arrival = {.type = dpa::CompletionType::receive_error,
                      .user_data = work.inbox->id,
                      .receive_index = work.arrival.receive_index,
                      .failure = failure};
    }
    return work.inbox->completions->push(work.arrival, is_open() ? this : nullptr).has_value();
  }

  bool report(const Work& work, const Ref<Failure>& failure) {
    if (work.on_end) {
      work.on_end(failure, !failure_);
      return true;
    }
    if (!failure && work.has(dpa::Submit::optimize_reports)) {
      ++merged_;
      return true;
    }
    const CompletionRecord done{
        .type = failure ? dpa::CompletionType::send_error : dpa::CompletionType::send,
        .user_data = id,
        .bytes = failure || work.fetch_add ? 0 : std::max(work.plan.bytes(), work.payload.bytes),
        .operations = merged_ + 1,
        .failure = failure};
    reporting_.store(true);
    if (completions_ && !completions_->push(done, is_open() ? this : nullptr)) {
      reporting_.store(false);
      return false;
    }
    merged_ = 0;
    return true;
  }

  /// The next stage waits for `point`.
  void await(Point point) noexcept {
    if (point.timeline) {
      blocker_.set(std::move(point));
      set_waiting(true);
    }
  }

  void set_waiting(bool waiting) noexcept {
    context->waiting_queues.set_listed(entries_[0], waiting);
    if (peer_) {
      peer_->waiting_queues.set_listed(entries_[1], waiting);
    }
  }

  /// Returns whether the wait is over, and then takes its failure.
  bool pass_awaited(Work& work) noexcept {
    // A transfer has to end first, but a posted wait can be given up.
    const bool may_give_up = life_.load() == Life::aborted && stage_ == Stage::move && !work.fetch_add;
    if (!blocker_.poll(!is_open()) && !may_give_up) {
      return false;
    }
    const Blocker::Outcome awaited = blocker_.leave();
    if (awaited.point.timeline) {
      const bool given_up = awaited.cancelled || !awaited.point.reached();
      const bool refused = !given_up && work.refused_remotely && *work.refused_remotely;
      (refused ? work.refusal : failure_) = given_up ? closing_ : awaited.point.failure();
      set_waiting(false);
    }
    return true;
  }

  const Ref<CompletionState> completions_;
  const std::size_t capacity_;
  Ref<ContextState> peer_;
  WaitingQueues::Entry entries_[2]{{{}, this}, {{}, this}};  // for its own context, and for `peer_`
  Blocker blocker_{*this};
  /// The oldest operation's slot counts as free already, as whoever sees its completion may post at once.
  std::atomic<bool> reporting_{false};
  std::atomic<Life> life_{Life::open};
  Ref<Failure> closing_;  // written once, before `life_` leaves `open`

  // Only `step` uses these.
  Stage stage_ = Stage::prepare;
  std::size_t merged_ = 0;
  Ref<Failure> failure_;

  std::mutex mutex_;  // guards what follows
  std::list<Work> posted_;
  std::size_t flushed_ = 0;
  std::unique_ptr<CopyLists> copy_lists_;  // goes once nothing is posted
};

}  // namespace hetero::detail
