// Polls that only the program's own threads may make, as with an MPI that is not fully threaded.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <mutex>
#include <vector>

namespace hetero::detail {

class CallerPoll {
 public:
  /// Returns whether anything moved.
  virtual bool poll() noexcept = 0;

 protected:
  ~CallerPoll() = default;
};

class CallerPolls : Immovable {
 public:
  void add(CallerPoll& poll) {
    const std::lock_guard lock{mutex_};
    polls_.push_back(&poll);
    any_.store(true);
  }

  void remove(CallerPoll& poll) noexcept {
    const std::lock_guard lock{mutex_};
    std::erase(polls_, &poll);
    any_.store(!polls_.empty());
  }

  bool any() const noexcept { return any_.load(); }

  bool run() noexcept {
    if (!any_.load() || WorkScope::active()) {
      return false;
    }
    const std::lock_guard lock{mutex_};
    bool moved = false;
    for (CallerPoll* poll : polls_) {
      moved = poll->poll() || moved;
    }
    return moved;
  }

  /// As `Parker::park`, but polling meanwhile if there is anything to poll.
  bool park(Parker& parker, Clock::time_point deadline) noexcept {
    constexpr std::chrono::microseconds longest{1000};
    for (std::chrono::microseconds delay{0}; any_.load() && Clock::now() < deadline;) {
      delay = run() ? delay.zero() : std::min(delay + delay / 4 + std::chrono::microseconds{1}, longest);
      if (parker.park(std::min(deadline, Clock::now() + delay))) {
        return true;
      }
    }
    return parker.park(deadline);
  }

 private:
  std::atomic<bool> any_{false};
  std::mutex mutex_;
  std::vector<CallerPoll*> polls_;
};

}  // namespace hetero::detail
