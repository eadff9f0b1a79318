// A queue of completions, with many producers. It is polled, awaited, or attached to a thread.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/dpa/completion.hpp>
#include <hetero/dpa/context.hpp>
#include <hetero/dpa/detail/handle.hpp>
#include <hetero/dpa/thread.hpp>
#include <hetero/dpa/detail/wakeable.hpp>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

namespace hetero {
namespace detail {

class CompletionState final : public RefCounted, public ContextMember {
 public:
  CompletionState(Ref<ContextState> context, std::size_t capacity, const Call& call)
      : context_{std::move(context)},
        capacity_{checked_capacity(capacity, call)},
        pushed_{make_ref<CounterState>(Ref{&context_->runtime()}, 0U, call.site)} {}

  ContextState& context() const noexcept { return *context_; }

  /// Returns the element's number, from 1. If the queue is full, returns nothing, and wakes `producer` at the next ack.
  /// One that is being destroyed cannot wait, and passes null: its last few elements go in regardless.
  std::optional<std::uint64_t> push(const CompletionRecord& report, Wakeable* producer) {
    const std::lock_guard lock{mutex_};
    if (closed_) {
      return read_;  // nobody can read it any more
    }
    if (producer != nullptr && unread_.size() + (read_ - acked_) >= capacity_) {
      if (std::ranges::find(held_back_, Waiter{*producer}) == held_back_.end()) {
        held_back_.emplace_back(*producer);
      }
      return std::nullopt;
    }
    unread_.push_back(report);
    pushed_->update(Change::add, 1);
    fire_if_armed();
    return read_ + unread_.size();
  }

  bool was_read(std::uint64_t number) const noexcept {
    const std::lock_guard lock{mutex_};
    return read_ >= number;
  }

  std::optional<CompletionRecord> pop() {
    const std::lock_guard lock{mutex_};
    if (unread_.empty()) {
      return std::nullopt;
    }
    CompletionRecord report = std::move(unread_.front());
    unread_.pop_front();
    ++read_;
    if (report.failure) {
      report.failure->report();
    }
    return report;
  }

  void ack(std::size_t count, const Call& call) {
    std::unique_lock lock{mutex_};
    if (count > read_ - acked_) {
      call.fail(Errc::invalid_argument, count, " completions were acked, but ", read_ - acked_,
                " are read and not acked");
    }
    acked_ += count;
    release_producers(lock);
  }

  void attach(ThreadState& thread, const Call& call) {
    const std::lock_guard lock{mutex_};
    if (thread_) {
      call.fail(Errc::invalid_state, "the queue is already attached to a thread");
    }
    thread_ = Ref{&thread};
    armed_ = true;
    fire_if_armed();
  }

  void arm(const Call& call) {
    const std::lock_guard lock{mutex_};
    if (!thread_) {
      call.fail(Errc::invalid_state, "the queue is not attached to a thread");
    }
    armed_ = true;
    fire_if_armed();
  }

  Point readable() {
    const std::lock_guard lock{mutex_};
    return pushed_->when({Condition::Test::greater_than, read_});
  }

  void abort(const Ref<Failure>& failure, bool /*at_once*/) noexcept override {
    pushed_->fail(failure);
    std::unique_lock lock{mutex_};
    closed_ = true;
    release_producers(lock);
  }

  bool try_close(const Ref<Failure>& cancellation) noexcept override {
    abort(cancellation, false);
    return true;
  }

 private:
  void fire_if_armed() noexcept {
    if (armed_ && !unread_.empty()) {
      armed_ = false;
      thread_->notify();
    }
  }

  void release_producers(std::unique_lock<std::mutex>& lock) noexcept {
    const std::vector<Waiter> producers = std::exchange(held_back_, {});
    lock.unlock();
    for (const Waiter& producer : producers) {
      producer->wake_here();
    }
  }

  const Ref<ContextState> context_;
  const std::size_t capacity_;
  const Ref<CounterState> pushed_;

  mutable std::mutex mutex_;
  std::deque<CompletionRecord> unread_;
  std::uint64_t read_ = 0;
  std::uint64_t acked_ = 0;
  std::vector<Waiter> held_back_;
  Ref<ThreadState> thread_;
  bool armed_ = false;
  bool closed_ = false;
};

}  // namespace detail

namespace dpa {

struct CompletionQueueOptions {
  /// Elements that are unread, or read and not acked. A full queue holds its producers back.
  std::size_t capacity = 256;
};

/// A copyable handle, safe from any thread. Once the last one has gone, completions are discarded.
class CompletionQueue {
 public:
  CompletionQueue() = default;

  explicit CompletionQueue(const Context& context, const CompletionQueueOptions& options = {}, detail::Site site = {}) {
    const detail::Call call{"CompletionQueue", site};
    queue_ = detail::Handle{detail::make_ref<detail::CompletionState>(detail::Access::state(context, call).context,
                                                                      options.capacity, call)};
  }

  explicit operator bool() const noexcept { return static_cast<bool>(queue_); }

  /// The next unread element. If there is none, first moves transfers on, so a polling loop cannot starve them; and if
  /// the context has failed, or is being destroyed with nothing on its way, throws.
  [[nodiscard]] std::optional<Completion> poll(detail::Site site = {}) const {
    const detail::Call call{"poll", site};
    std::optional<detail::CompletionRecord> report = state(call).pop();
    if (!report) {
      detail::ContextState& context = queue_.working(call).context();
      const bool moving = context.progress();
      report = state(call).pop();
      if (!report && !moving) {
        context.cancel_if_closing();
      }
    }
    return report ? std::optional{detail::Access::make<Completion>(std::move(*report))} : std::nullopt;
  }

  /// Frees the slots of `count` elements that have been read.
  void ack(std::size_t count = 1, detail::Site site = {}) const {
    const detail::Call call{"ack", site};
    state(call).ack(count, call);
  }

  /// Finishes when there is an element beyond those read so far.
  [[nodiscard]] Event readable(detail::Site site = {}) const {
    return detail::Access::make<Event>(state({"readable", site}).readable());
  }

  /// Attaches the queue for good, and arms it.
  void attach(const Thread& thread, detail::Site site = {}) const {
    const detail::Call call{"attach", site};
    queue_.working(call).attach(detail::Access::state(thread, call), call);
  }

  /// Notifies the thread once: at the next element, or now if there is an unread one.
  void arm(detail::Site site = {}) const {
    const detail::Call call{"arm", site};
    state(call).arm(call);
  }

 private:
  friend detail::Access;
  detail::CompletionState& state(const detail::Call& call) const { return queue_.get(call); }

  detail::Handle<detail::CompletionState> queue_;
};

}  // namespace dpa
}  // namespace hetero
