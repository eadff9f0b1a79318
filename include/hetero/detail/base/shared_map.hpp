// Walking a map that other threads change, without a copy of it, so that it cannot fail.
#pragma once

#include <concepts>
#include <mutex>
#include <optional>

namespace hetero::detail {

/// Calls `visit` on a copy of each entry, in the order of the keys, without holding `mutex`.
template <class Map, std::invocable<const typename Map::value_type&> Visit>
void for_each_unlocked(const Map& map, std::mutex& mutex, Visit visit) {
  for (std::optional<typename Map::key_type> last;;) {
    std::unique_lock lock{mutex};
    const auto next = last ? map.upper_bound(*last) : map.begin();
    if (next == map.end()) {
      return;
    }
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): the entry may go once the lock has
    const typename Map::value_type entry = *next;
    lock.unlock();
    last = entry.first;
    visit(entry);
  }
}

}  // namespace hetero::detail
