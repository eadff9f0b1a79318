// The state behind a CompletionQueue.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/dpa/completion_queue.hpp>
#include <hetero/dpa/detail/thread_state.hpp>
#include <mutex>
#include <optional>
#include <unordered_set>
#include <utility>

namespace hetero::detail {

class CompletionState final : public RefCounted, public ContextMember {
 public:
  CompletionState(ContextState& context, std::size_t capacity, const Call& call)
      : ContextMember{context},
        capacity_{checked_capacity(capacity, call)},
        pushed_{make_ref<CounterState>(Ref{&context.runtime()}, 0U, call.site)},
        site_{call.site} {}

  /// Returns the element's number, from 1. If the queue is full, returns nothing, and wakes `producer` at the next ack.
  /// One that is being destroyed cannot wait, and passes null: its last few elements go in regardless.
  /// If memory is too short for the element, the context fails, as its reader would otherwise wait for ever.
  std::optional<std::uint64_t> push(const CompletionRecord& record, Wakeable* producer) noexcept try {
    const std::lock_guard lock{mutex_};
    if (closed_) {
      return read_;  // nobody can read it any more
    }
    if (producer != nullptr && full()) {
      if (is_held_back_.insert(producer).second) {
        held_back_.emplace_back(*producer);
      }
      return std::nullopt;
    }
    unread_.push_back(record);
    pushed_->update(Change::add, 1);
    fire_if_armed();
    return read_ + unread_.size();
  } catch (...) {
    context_->fail(context_->failures().make(std::current_exception(), site_), false);
    return 0;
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
    CompletionRecord record = std::move(unread_.front());
    unread_.pop_front();
    ++read_;
    if (record.failure) {
      record.failure->report();
    }
    return record;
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

  bool full() const noexcept { return unread_.size() + (read_ - acked_) >= capacity_; }

  /// Wakes only as many as find room, the longest held first.
  void release_producers(std::unique_lock<std::mutex>& lock) noexcept {
    for (; !held_back_.empty() && (closed_ || !full()); lock.lock()) {
      const Waiter producer = std::move(held_back_.front());
      held_back_.pop_front();
      is_held_back_.erase(producer.operator->());
      lock.unlock();
      producer->wake_here();
    }
  }

  const std::size_t capacity_;
  const Ref<CounterState> pushed_;
  const std::source_location site_;

  mutable std::mutex mutex_;
  std::deque<CompletionRecord> unread_;
  std::uint64_t read_ = 0;
  std::uint64_t acked_ = 0;
  std::deque<Waiter> held_back_;
  std::unordered_set<const Wakeable*> is_held_back_;
  Ref<ThreadState> thread_;
  bool armed_ = false;
  bool closed_ = false;
};

}  // namespace hetero::detail
