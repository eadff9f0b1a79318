// A queue of posted work, done in order. Async ops, connections and producers differ only in what they post.
#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <hetero/detail/list/blocker.hpp>
#include <hetero/dpa/detail/work.hpp>
#include <memory>
#include <mutex>
#include <utility>

namespace hetero::detail {

/// The oldest operation goes through the stages below, on whichever thread lets it go on: the one that posts, acks,
/// receives or polls, or else a worker. After a failure every operation fails, as later ones may depend on it; only a
/// send that is too long leaves the queue working.
class WorkQueue final : public RefCounted, public ContextMember, private Wakeable {
 public:
  WorkQueue(const ContextBinding& home, const dpa::QueueOptions& options, const Call& call)
      : ContextMember{*home.context},
        Wakeable{static_cast<RefCounted&>(*this), home.context->runtime().workers},
        id{options.user_data},
        completions_{options.completions ? &Access::state(options.completions, call) : nullptr},

        capacity_{checked_capacity(options.capacity, call)},
        copy_lists_{std::make_unique<CopyLists>(home.device)} {}

  /// `admit` may throw, and is called only if there is room.
  template <std::invocable Admit = void(*)()>
  void post(Work work, Admit admit = [] {}) {
    const auto flags = static_cast<unsigned>(work.submit);
    if (flags > 3) {
      work.call.fail(Errc::invalid_argument, "the submit flags ", flags, " are unknown");
    }
    {
      const std::lock_guard lock{mutex_};
      if (closing_) {
        closing_->rethrow();
      }
      if (posted_.size() >= capacity_ + (reporting_.load() ? 1 : 0)) {
        work.call.fail(Errc::queue_full, "all ", capacity_, " slots hold operations that have not completed");
      }
      Work& slot = posted_.emplace_back(Work{work.call});
      try {
        admit();
      } catch (...) {
        posted_.pop_back();
        throw;
      }
      slot = std::move(work);
      // A full queue is flushed too, or nothing could ever flush it.
      if (!posted_.back().has(dpa::Submit::flush) && posted_.size() < capacity_) {
        return;
      }
      flushed_ = posted_.size();
    }
    wake_here();
  }

  void abort(const Ref<Failure>& failure, bool /*at_once*/) noexcept override {
    aborted_.store(true);
    shut_down(failure);
  }

  bool try_close(const Ref<Failure>& cancellation) noexcept override {
    shut_down(cancellation);
    std::unique_ptr<CopyLists> released_outside_lock;
    const std::lock_guard lock{mutex_};
    if (!posted_.empty()) {
      return false;
    }
    released_outside_lock = std::move(copy_lists_);
    return true;
  }

  bool progress() noexcept override {
    const Point awaited = blocker_.point();
    if (awaited.timeline) {
      awaited.timeline->poll_scheduler(awaited.position);
    }
    // Only when the workers are all taken, as helping lasts until the transfer ends.
    if (!awaited.reached() && !held(awaited) && context_->runtime().workers.backlog()) {
      const WorkScope scope;
      awaited.timeline->help(awaited.position);
    }
    if (awaited.timeline && awaited.reached()) {
      wake_here();
    }
    return awaited.timeline && !held(awaited);
  }

  const std::uint64_t id;

 private:
  enum class Stage { wait, claim, move, add, store_old, forward, signal, deliver, report };

  /// From here on nothing may be posted, and what has been is flushed.
  void shut_down(const Ref<Failure>& reason) noexcept {
    {
      const std::lock_guard lock{mutex_};
      closing_ = closing_ ? closing_ : reason;
      flushed_ = posted_.size();
    }
    wake_here();
  }

  bool runs_user_code() const noexcept override { return false; }

  void step(std::size_t /*unit*/) noexcept override {
    for (;;) {
      std::unique_lock lock{mutex_};
      if (flushed_ == 0) {
        return;
      }
      Work& work = posted_.front();
      const Ref<Failure> closing = closing_;
      lock.unlock();
      if (!advance(work, closing)) {
        return;
      }
      work = {work.call};  // lets go of its memory outside the lock
      lock.lock();
      posted_.pop_front();
      --flushed_;
      reporting_.store(false);
    }
  }

  /// Returns whether `work` has completed.
  bool advance(Work& work, const Ref<Failure>& closing) noexcept {
    for (;; stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1)) {
      if (!pass_awaited(work, closing)) {
        return false;
      }
      if (!failure_ && closing && aborted_.load()) {
        failure_ = closing;
      }
      try {
        if (!take_stage(work, closing)) {
          return false;
        }
      } catch (...) {
        failure_ = context_->failures().make(std::current_exception(), work.call.site);
      }
      if (stage_ == Stage::report) {
        stage_ = Stage::wait;
        return true;
      }
    }
  }

  /// Returns false if the stage has to be taken again. With `closing`, it does not wait for a receive.
  bool take_stage(Work& work, const Ref<Failure>& closing) {
    switch (stage_) {
      case Stage::signal:
        std::exchange(work.signal, {}).settle(failure_);
        return true;
      case Stage::deliver:
        return deliver(work, closing);
      case Stage::report:
        return report(work, closing);
      default:
        if (failure_ && stage_ == Stage::move && !work.on_end && work.changes_something()) {
          context_->failures().note_dropped_work(*failure_);
        }
        return failure_ || work.refusal || act(work, closing);
    }
  }

  bool act(Work& work, const Ref<Failure>& closing) {
    if (stage_ == Stage::wait) {
      await(std::move(work.wait));
    } else if (stage_ == Stage::claim) {
      if (work.needs_receive && !work.claim_receive(*this, *context_)) {
        failure_ = closing;
        return static_cast<bool>(closing);
      }
    } else if (stage_ == Stage::move) {
      await(copy_lists_->post(work.plan, work.call));
    } else if (stage_ == Stage::forward) {
      if (work.remote) {
        work.refused_remotely = std::make_shared<bool>();
        const dma::Extent payload = work.mapped_payload
                                        ? dma::Extent{work.mapped_payload.address(), work.mapped_payload.size_bytes()}
                                        : dma::Extent{};
        await(work.remote->deliver(work.arrival, payload, work.refused_remotely, work.call));
      }
    } else if (work.addition) {
      await(stage_ == Stage::add ? work.addition->start(work.call)
                                 : copy_lists_->start(work.addition->plan_result(), work.call));
    }
    return true;
  }

  bool deliver(Work& work, const Ref<Failure>& closing) {
    // A receive that was taken hears of an error too. Without one, the other end has nothing to be told.

    work.release_receive();
    if (!work.inbox || !work.inbox->completions || (failure_ && !work.receive_taken)) {
      return true;
    }
    if (const Ref<Failure>& failure = failure_ ? failure_ : work.refusal) {
      work.arrival = {
          .type = dpa::CompletionType::receive_error, .user_data = work.arrival.user_data, .failure = failure};
    }
    return work.inbox->completions->push(work.arrival, closing ? nullptr : this).has_value();
  }

  bool report(const Work& work, const Ref<Failure>& closing) {
    const Ref<Failure>& failure = failure_ ? failure_ : work.refusal;
    if (work.on_end) {
      work.on_end(failure, !failure_);
      return true;
    }
    if (!failure && work.has(dpa::Submit::optimize_reports)) {
      ++merged_;
      return true;
    }
    const CompletionRecord done{.type = failure ? dpa::CompletionType::send_error : dpa::CompletionType::send,
                                .user_data = id,
                                .bytes = failure ? 0 : std::max(work.plan.bytes(), work.payload.bytes),
                                .operations = merged_ + 1,
                                .failure = failure};
    reporting_.store(true);
    if (completions_ && !completions_->push(done, closing ? nullptr : this)) {
      reporting_.store(false);
      return false;
    }
    merged_ = 0;
    return true;
  }

  void await(Point point) noexcept {
    if (point.timeline) {
      context_->set_in_flight(*this, true);
      blocker_.set(std::move(point));
      waiting_ = true;
    }
  }

  bool pass_awaited(Work& work, const Ref<Failure>& closing) noexcept {
    if (!waiting_) {
      return true;
    }
    // A transfer has to end first, but a posted wait can be given up.
    const bool may_give_up = closing && aborted_.load() && stage_ == Stage::claim;
    if (!blocker_.poll(static_cast<bool>(closing)) && !may_give_up) {
      return false;
    }
    const Blocker::Outcome awaited = blocker_.leave();
    const bool given_up = awaited.cancelled || !awaited.point.reached();
    const bool refused = !given_up && work.refused_remotely && *work.refused_remotely;
    (refused ? work.refusal : failure_) = given_up ? closing : awaited.point.failure();
    context_->set_in_flight(*this, false);
    waiting_ = false;
    return true;
  }

  const Ref<CompletionState> completions_;

  const std::size_t capacity_;
  std::atomic<bool> aborted_{false};
  /// The oldest operation's slot counts as free already, as whoever sees its completion may post at once.
  std::atomic<bool> reporting_{false};

  Blocker blocker_{*this};

  // Only `step` uses these.
  bool waiting_ = false;
  Stage stage_ = Stage::wait;
  std::size_t merged_ = 0;
  Ref<Failure> failure_;

  std::mutex mutex_;
  std::deque<Work> posted_;
  std::size_t flushed_ = 0;

  Ref<Failure> closing_;
  std::unique_ptr<CopyLists> copy_lists_;  // goes once nothing is posted
};

}  // namespace hetero::detail
