// When a failed list works again.
#pragma once

#include <atomic>
#include <hetero/detail/list/point.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <mutex>

namespace hetero::detail {

/// A list works again once its user has been thrown the failure, and never if its device is lost. The user is the last
/// of the program's threads to append. Safe from any thread.
class Recovery {
 public:
  /// Makes the calling thread the user. Returns whether it was not the user before. Queued work cannot wait for a list,
  /// and so never becomes its user.
  bool becomes_user() noexcept {
    // Relaxed: whoever hands a list to another thread has ordered the two.
    if (user_.load(std::memory_order_relaxed) == this_thread_key() || WorkScope::active()) [[likely]] {
      return false;
    }
    user_.store(this_thread_key());
    return true;
  }

  bool used_by_another_thread() const noexcept {
    const std::int64_t user = user_.load();
    return user != 0 && user != this_thread_key();
  }

  /// The calling thread, which is not the user, is thrown the failure of a list that ends at `end`.
  void note_thrown(Position end) noexcept {
    const std::lock_guard lock{lock_};
    thrown_to_ = this_thread_key();
    thrown_at_ = end;
  }

  /// Whether the calling thread was the last to call `note_thrown`, and gave `end`.
  bool was_thrown(Position end) noexcept {
    const std::lock_guard lock{lock_};
    return thrown_to_ == this_thread_key() && thrown_at_ == end;
  }

  std::atomic<bool> device_lost{false};

 private:
  std::atomic<std::int64_t> user_{0};
  SpinLock lock_;  // guards the rest
  std::int64_t thrown_to_ = 0;
  Position thrown_at_ = 0;
};

}  // namespace hetero::detail
