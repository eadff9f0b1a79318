// Device emulation, from the host to a thread: a doorbell.
#pragma once

#include <cstdint>
#include <hetero/dpa/completion_queue.hpp>

namespace hetero::dpa {

/// For the constructor of `Doorbell`.
struct DoorbellOptions {
  /// What its completions carry.
  std::uint64_t user_data = 0;
};

/// A copyable handle, safe from any thread. It holds the last value rung, and has at most one unread element in its
/// queue. A handler reads that element, then calls `value` and `arm` in either order, and so misses no ring. The calls
/// of an empty handle throw `invalid_state`.
class Doorbell {
 public:
  Doorbell() = default;

  /// It starts armed.
  Doorbell(const Context& context, const CompletionQueue& completions, const DoorbellOptions& options = {},
           detail::Site site = {});

  /// False if it is empty or has been moved from.
  explicit operator bool() const noexcept { return static_cast<bool>(bell_); }

  /// Never waits, even for a full queue. Rethrows the context's failure.
  void ring(std::uint64_t value, detail::Site site = {}) const;

  /// The last one rung, or 0.
  [[nodiscard]] std::uint64_t value(detail::Site site = {}) const;

  /// Allows one more element: at the next ring, or now if it has rung since the last was read.
  void arm(detail::Site site = {}) const;

 private:
  detail::Handle<detail::DoorbellState> bell_;
};

}  // namespace hetero::dpa
