// The steps that the device could take now, of lists and of layers' activities, in a seeded order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <hetero/backends/checked/detail/seeded_order.hpp>
#include <hetero/detail/list/activity.hpp>
#include <hetero/detail/list/list_state.hpp>
#include <map>
#include <unordered_map>

namespace hetero::detail::checked {

/// Repeats `action` until it throws no `std::bad_alloc`. For the few bytes without which work would never run.
template <std::invocable Action>
void until_memory_suffices(Action action) noexcept {
  for (Backoff backoff;; backoff.pause()) {
    try {
      return action();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    }
  }
}

/// The most urgent comes first. No step is `above_all`. A step is `wanted` if somebody waits for it or a layer has
/// posted it, and `noticeable` if it leads to a signal or a host function, which the program can see without a wait.
enum class Urgency : std::uint8_t { above_all, wanted, noticeable, unnoticed };

/// Each step is due a seeded while after it became possible, counted in steps. So any two can come in either order,
/// and none waits for ever. The delay depends on the step alone, and not on what else is queued.
///
/// The scheduler's lock guards the backlog, which takes no lock of a list's, and drops no last reference.
class Backlog {
 public:
  /// Has either a list or an activity.
  struct Step {
    ListState::Pin list = {};
    Ref<Activity> activity = {};
  };

  explicit Backlog(std::uint64_t seed) : seed_{seed} {}

  void add(ListState& list, bool always_wanted) {
    entries_[&list] = {.list = &list, .wanted = always_wanted ? endless : 0, .key = {.number = ++numbered_}};
  }

  void remove(const ListState& list) noexcept {
    if (const auto entry = entries_.extract(&list)) {
      ready_.erase(entry.mapped().key);
    }
  }

  void make_noticeable(const ListState& list, Position position) noexcept { entries_.at(&list).noticeable = position; }

  /// Looks again at whether a list can take a step, and how urgently, now that it is `wanted` that far.
  /// Does nothing unless `timeline` is an open list.
  void review(const Timeline& timeline, Position wanted = 0) {
    const auto found = entries_.find(&timeline);
    if (found == entries_.end() || found->second.list == nullptr) {
      return;
    }
    Entry& entry = found->second;
    const Key old_key = entry.key;
    const Position position = entry.list->position();
    const bool runnable = entry.list->runnable();
    entry.wanted = std::max(entry.wanted, wanted);
    entry.key.urgency = position < entry.wanted       ? Urgency::wanted
                        : position < entry.noticeable ? Urgency::noticeable
                                                      : Urgency::unnoticed;
    if (runnable && std::exchange(entry.keyed, position) != position) {
      entry.key.due = due(entry.key.number, position);
    }
    if (!runnable || entry.key != old_key) {
      ready_.erase(old_key);
    }
    if (runnable) {
      until_memory_suffices([&] { ready_.try_emplace(entry.key, Step{.list = entry.list->pin()}); });
    }
  }

  /// Does nothing if `activity` is queued already.
  void post(Activity& activity) {
    if (!entries_.contains(&activity)) {
      const std::uint64_t number = ++numbered_;
      const Key key{Urgency::wanted, due(number, 0), number};
      until_memory_suffices([&] {
        entries_[&activity].key = key;
        ready_.try_emplace(key, Step{.activity = Ref{&activity}});
      });
    }
  }

  /// Whether some step is at least as urgent as `least`.
  bool has(Urgency least) const noexcept { return !ready_.empty() && ready_.begin()->first.urgency <= least; }
  void count_step() noexcept { ++now_; }

  /// Removes the most urgent step, of which there must be one. A noticeable step that is long overdue goes first, as a
  /// program that keeps waiting for one list must still see another's signal in the end.
  Step take() {
    const auto next = ready_.lower_bound({.urgency = Urgency::noticeable});
    const bool overdue = next != ready_.end() && next->first.urgency == Urgency::noticeable &&
                         next->first.due + 4 * longest_delay < now_;
    Step step = std::move(ready_.extract(overdue ? next : ready_.begin()).mapped());
    entries_.erase(step.activity.get());
    return step;
  }

  /// How many of the list's commands have finished; `endless` once the list has been removed.
  Position position_of(const ListState& list) const noexcept {
    return entries_.contains(&list) ? list.position() : endless;
  }

  /// Whether no step can be taken, and no host function is running.
  bool stalled() const noexcept {
    const auto calls = [](const auto& entry) { return entry.second.list->in_host_function(); };
    return ready_.empty() && std::ranges::none_of(entries_, calls);
  }

 private:
  static constexpr std::uint64_t longest_delay = 1024;

  struct Key {
    Urgency urgency = Urgency::unnoticed;
    std::uint64_t due = 0;
    /// Of the list or the activity.
    std::uint64_t number = 0;

    auto operator<=>(const Key&) const = default;
  };

  /// An open list, or else an activity that is in `ready_`.
  struct Entry {
    ListState* list = nullptr;
    Position wanted = 0;
    Position noticeable = 0;
    /// `key` is that of the step from this position.
    Position keyed = endless;
    Key key = {};
  };

  std::uint64_t due(std::uint64_t number, Position position) const noexcept {
    return now_ + mix(mix(seed_, number), position) % longest_delay;
  }

  const std::uint64_t seed_;
  std::uint64_t now_ = 0;
  std::uint64_t numbered_ = 0;
  std::map<Key, Step> ready_;
  std::unordered_map<const Timeline*, Entry> entries_;
};

}  // namespace hetero::detail::checked
