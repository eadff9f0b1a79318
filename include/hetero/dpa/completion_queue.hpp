// A queue of completions, with many producers. It is polled, awaited, or attached to a thread.
#pragma once

#include <chrono>
#include <cstddef>
#include <hetero/dpa/completion.hpp>
#include <hetero/dpa/context.hpp>
#include <optional>

namespace hetero::dpa {

/// For the constructor of `CompletionQueue`.
struct CompletionQueueOptions {
  /// Elements that are unread, or read and not acked. A full queue holds its producers back.
  std::size_t capacity = 256;
  /// How long it may hold a producer back, with nothing read or acked, while some thread waits for a counter or
  /// polls in vain. The context then fails with `queue_full`. Zero is no limit.
  std::chrono::nanoseconds max_full_time = std::chrono::seconds{5};
};

/// A copyable handle, safe from any thread. Once the last one has gone, completions are discarded. The calls of an
/// empty handle throw `invalid_state`.
class CompletionQueue {
 public:
  CompletionQueue() = default;

  /// Throws `invalid_argument` for a capacity of 0, or beyond the context's `limits`.
  explicit CompletionQueue(const Context& context, const CompletionQueueOptions& options = {}, detail::Site site = {});

  /// False if it is empty or has been moved from.
  explicit operator bool() const noexcept { return static_cast<bool>(queue_); }

  /// The next unread element. A kernel may call it in a loop: that starves neither transfers nor other threads. If
  /// there is none, rethrows the context's failure, or throws `cancelled` if that is being destroyed with nothing on
  /// its way.
  [[nodiscard]] std::optional<Completion> poll(detail::Site site = {}) const;

  /// Frees the slots of `count` elements. Throws `invalid_argument` unless so many are read and not acked.
  void ack(std::size_t count = 1, detail::Site site = {}) const;

  /// Finishes when there is an element beyond those read so far. Fails if the context does, or the queue goes.
  [[nodiscard]] Event readable(detail::Site site = {}) const;

  /// Attaches the queue for good, and arms it. Throws `invalid_state` the second time. Rethrows the context's failure.
  void attach(const Thread& thread, detail::Site site = {}) const;

  /// Notifies the thread once: at the next element, or now if there is an unread one. Throws `invalid_state` if the
  /// queue is not attached.
  void arm(detail::Site site = {}) const;

 private:
  friend detail::Access;
  const detail::Handle<detail::CompletionState>& state() const noexcept { return queue_; }

  detail::Handle<detail::CompletionState> queue_;
};

}  // namespace hetero::dpa
