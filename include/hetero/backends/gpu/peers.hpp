// Which other devices one can reach. Asking a driver is costly, so it is done when a pair is first used.
#pragma once

#include <concepts>
#include <exception>
#include <map>
#include <mutex>

namespace hetero::detail::gpu {

/// Safe from any thread.
class Peers {
 public:
  /// `ask` runs under no lock, and may run more than once for one `peer`. If it throws, the answer is false this time.
  template <std::predicate Ask>
  bool reaches(const void* peer, const Ask& ask) noexcept try {
    std::unique_lock lock{mutex_};
    if (const auto known = answers_.find(peer); known != answers_.end()) {
      return known->second;
    }
    lock.unlock();
    const bool answer = ask();
    lock.lock();
    return answers_.emplace(peer, answer).first->second;
  } catch (const std::exception&) {
    return false;
  }

 private:
  std::mutex mutex_;
  std::map<const void*, bool> answers_;
};

}  // namespace hetero::detail::gpu
