// The right to run a list's commands, and whether the next command can go.
#pragma once

#include <atomic>
#include <concepts>

namespace hetero::detail {

/// Nobody waits for this lock: a thread that finds it taken leaves the work to the holder, which looks for more work
/// after `unlock`. A command that cannot go on parks the list, which then needs no thread until `unpark`.
///
/// The flags are sequentially consistent. Parking sets `parked_` and then tests its condition, while the other side
/// meets the condition and then clears `parked_`. So a needless retry can happen, but a missed one cannot.
class RunLock {
 public:
  bool try_lock() noexcept { return !locked_.exchange(true); }
  void unlock() noexcept { locked_.store(false); }
  /// Saves a fence, for a holder that has left no work and so need not look again.
  void unlock_idle() noexcept { locked_.store(false, std::memory_order_release); }  // pairs with `try_lock`

  bool parked() const noexcept { return parked_.load(); }
  /// Neither locked nor parked.
  bool open() const noexcept { return !parked() && !locked_.load(); }
  void unpark() noexcept { parked_.store(false); }

  /// Returns `ready()`. If that is false, the list is parked, and whoever makes it true must unpark the list.
  template <std::predicate Ready>
  bool park_unless(Ready ready) noexcept {
    if (!ready()) {
      parked_.store(true);
      if (!ready()) {
        return false;
      }
    }
    if (parked()) {
      unpark();
    }
    return true;
  }

 private:
  std::atomic<bool> parked_{false};
  std::atomic<bool> locked_{false};
};

}  // namespace hetero::detail
