// Lets a thread that polls for completions move their transfers on.
#pragma once

#include <algorithm>
#include <atomic>
#include <hetero/dpa/detail/context_member.hpp>
#include <mutex>

namespace hetero::detail {

/// The queues that wait for a transfer or an event, and whose completions a context may be polling for: its own, and
/// those of other contexts that send to it. Safe from any thread.
class WaitingQueues {
 public:
  struct Entry : ListNode {
    ContextMember* queue;
  };

  /// The queue lives for as long as it is listed.
  void set_listed(Entry& entry, bool listed) noexcept {
    const std::lock_guard lock{mutex_};
    if (listed) {
      entries_.push_back(entry);
      ++size_;
    } else {
      entries_.erase(entry);
      --size_;
    }
  }

  /// Moves up to `most` queues on, in turn. Returns whether one of them has a transfer on its way.
  bool progress(std::size_t most) noexcept {
    bool moving = false;
    for (most = std::min(most, size_.load()); most != 0; --most) {
      std::unique_lock lock{mutex_};
      if (Entry* next = entries_.front()) {
        entries_.erase(*next);
        entries_.push_back(*next);
        const Ref queue{next->queue};
        lock.unlock();
        moving |= queue->progress();
      }
    }
    return moving;
  }

 private:
  std::mutex mutex_;
  IntrusiveList<Entry> entries_;
  std::atomic<std::size_t> size_{0};
};

}  // namespace hetero::detail
