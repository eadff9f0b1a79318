// The state behind a CompletionQueue.
#pragma once

#include <algorithm>
#include <deque>
#include <hetero/detail/list/blocker.hpp>
#include <hetero/dpa/completion_queue.hpp>
#include <hetero/dpa/detail/closer.hpp>
#include <hetero/dpa/detail/thread_state.hpp>
#include <list>

namespace hetero::detail {

/// A queue of work or a doorbell. Its steps run no user code, so they are taken on whichever thread lets it go on.
struct CompletionSource : ContextMember, Wakeable {
  explicit CompletionSource(const ContextBinding& home) noexcept
      : ContextMember{home}, Wakeable{static_cast<Timeline&>(*this)} {}

  void run(std::size_t /*unit*/) noexcept override { wake_here(); }

  /// False once its last handle or its context has gone, when a full queue no longer holds it back.
  virtual bool is_open() const noexcept = 0;

  /// The full queue that will wake it, so that it is not listed there twice.
  std::atomic<const CompletionState*> held_by{nullptr};
};

struct CompletionState final : ContextMember, Timer {
  CompletionState(const ContextBinding& home, const dpa::CompletionQueueOptions& options, const Call& call)
      : ContextMember{home},
        capacity{checked_capacity(options.capacity, call)},
        max_full_time{options.max_full_time},
        site{call.site},
        pushed{make_ref<CounterState>(context->runtime, 0U, site)} {}

  /// Returns the element's number, from 1. If the queue is full, returns nothing, and wakes `source` after an ack. A
  /// source that is being destroyed cannot wait, and passes null: its last few elements go in regardless. If memory is
  /// too short for the element, the context fails, as its reader would otherwise wait for ever.
  std::optional<std::uint64_t> push(const CompletionRecord& record, CompletionSource* source) noexcept try {
    const std::lock_guard lock{mutex};
    if (closed) {
      return read;  // nobody can read it any more
    }
    if (source != nullptr && full()) {
      if (source->held_by.load() != this) {
        held_back.emplace_back(source);
        source->held_by.store(this);
        if (max_full_time > Clock::duration{} && !std::exchange(timing, true)) {
          look_later();
        }
      }
      return std::nullopt;
    }
    unread.push_back(record);
    pushed->update(Change::add, 1);
    set_armed(armed);
    return read + unread.size();
  } catch (...) {
    context->fail(runtime().failures.make(std::current_exception(), site), false);
    return 0;
  }

  std::optional<dpa::Completion> pop() {
    const std::lock_guard lock{mutex};
    if (unread.empty()) {
      return std::nullopt;
    }
    if (unread.front().failure) {
      unread.front().failure->report();
    }
    auto completion = Access::make<dpa::Completion>(std::move(unread.front()));
    unread.pop_front();
    ++read;
    ++unacked;
    stuck_looks = 0;
    return completion;
  }

  void abort(const Ref<Failure>& failure, bool /*at_once*/) noexcept override {
    pushed->fail(failure);
    std::unique_lock lock{mutex};
    closed = true;
    release_sources(lock);
  }

  /// Looks whether the queue is full for good. A program that does not wait in vain may come to read it.
  void on_timer() noexcept override {
    const bool in_vain =
        context->polled_at_look.load() >= last_look || (waits_in_vain(runtime()) && context->launches_held());
    std::unique_lock lock{mutex};
    timing = std::ranges::any_of(held_back, [](const auto& source) { return source->is_open(); });
    stuck_looks = timing && in_vain ? stuck_looks + 1 : 0;
    if (stuck_looks == looks_to_fail) {
      const Ref<Failure> failure = runtime().failures.make(
          {"CompletionQueue", site}, Errc::queue_full, "its ", capacity, " slots have been full for ",
          max_full_time / std::chrono::milliseconds{1}, " ms, while the program waited: ", unread.size(),
          " completions are unread, and ", unacked, " are read and not acked");
      lock.unlock();
      context->fail(failure, false);
    } else if (timing) {
      look_later();
    }
  }

  // The next four are called under the lock.

  void look_later() noexcept {
    last_look = ++context->looks;
    runtime().timers.after(max_full_time / looks_to_fail, *this, this);
  }

  bool full() const noexcept { return unread.size() + unacked >= capacity; }

  /// An armed queue that has an unread element notifies its thread, and is then no longer armed.
  void set_armed(bool wanted) noexcept {
    armed = wanted && unread.empty();
    if (wanted && !armed) {
      thread->notify();
    }
  }

  /// Wakes only as many as find room, the longest held first.
  void release_sources(std::unique_lock<std::mutex>& lock) noexcept {
    for (; !held_back.empty() && (closed || !full()); lock.lock()) {
      const Ref<CompletionSource> source = std::move(held_back.front());
      held_back.pop_front();
      source->held_by.store(nullptr);
      lock.unlock();
      source->wake_here();
    }
  }

  static constexpr int looks_to_fail = 20;

  const std::size_t capacity;
  const Clock::duration max_full_time;
  const std::source_location site;
  const Ref<CounterState> pushed;

  std::mutex mutex;  // guards what follows
  std::deque<CompletionRecord> unread;
  std::uint64_t read = 0;
  std::size_t unacked = 0;  // of those read
  std::list<Ref<CompletionSource>> held_back;
  Ref<ThreadState> thread;
  bool armed = false;
  bool closed = false;
  bool timing = false;
  int stuck_looks = 0;
  std::uint64_t last_look = 0;  // the timer reads it without the lock, as it changes only before the timer is set
};

}  // namespace hetero::detail
