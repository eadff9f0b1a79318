// The work that the device has been given and has not done: lists, and the activities of layers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <hetero/backends/checked/detail/seeded_order.hpp>
#include <hetero/detail/list/activity.hpp>
#include <hetero/detail/list/list_state.hpp>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace hetero::detail::checked {

/// For the few bytes without which work would never run. `action` changes nothing when it throws.
template <std::invocable Action>
void until_memory_suffices(Action action) noexcept {
  for (Backoff backoff;; backoff.pause()) {
    try {
      return action();
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    }
  }
}

/// The scheduler's lock guards it. It takes no lock of a list's, and destroys nothing.
class Backlog {
 public:
  /// One of the two.
  struct Step {
    ListState::Pin list = {};
    Ref<Activity> activity = {};
  };

  explicit Backlog(std::uint64_t seed) : ready_{seed} {}

  void add(ListState& list, bool always_wanted) {
    lists_[&list] = {.list = &list, .number = ++numbered_, .wanted = always_wanted ? endless : 0};
  }

  void remove(const ListState& list) noexcept {
    if (const auto entry = lists_.extract(&list)) {
      dequeue(entry.mapped());
    }
  }

  void make_noticeable(const ListState& list, Position position) noexcept { lists_.at(&list).noticeable = position; }

  /// Looks again at whether the list can take a step, and how urgently, now that it is `wanted` that far.
  /// Does nothing unless `timeline` is an open list.
  void review(const Timeline& timeline, Position wanted = 0) {
    if (const auto found = lists_.find(&timeline); found != lists_.end()) {
      found->second.wanted = std::max(found->second.wanted, wanted);
      review(found->second);
    }
  }

  void post(Activity& activity) {
    if (!posted_.contains(&activity)) {
      const auto key = ready_.key_for(++numbered_, 0);
      until_memory_suffices([&] { posted_.insert(&activity); });
      until_memory_suffices([&] { ready_.add(Urgency::wanted, key, {.activity = Ref{&activity}}); });
    }
  }

  bool has(Urgency least) const noexcept { return ready_.has(least); }
  void count_step() noexcept { ready_.count_step(); }

  /// It has a step.
  Step take() {
    Step step = ready_.take();
    if (step.activity) {
      posted_.erase(step.activity.get());
    } else {
      lists_.at(&*step.list).queued.reset();
    }
    return step;
  }

  /// How many of the list's commands have finished; `endless` once it has been removed.
  Position position_of(const ListState& list) const noexcept {
    return lists_.contains(&list) ? list.position() : endless;
  }

  bool any_in_host_function() const noexcept {
    return std::ranges::any_of(lists_, [](const auto& entry) { return entry.second.list->in_host_function(); });
  }

 private:
  struct List {
    ListState* list = nullptr;
    std::uint64_t number = 0;
    Position wanted = 0;
    Position noticeable = 0;
    /// The key is that of the step from this position.
    Position keyed = endless;
    ReadyQueue<Step>::Key key = {};
    std::optional<Urgency> queued = {};
  };

  void review(List& entry) {
    const Position position = entry.list->position();
    const Urgency urgency = position < entry.wanted       ? Urgency::wanted
                            : position < entry.noticeable ? Urgency::noticeable
                                                          : Urgency::unnoticed;
    const bool runnable = entry.list->runnable();
    if (runnable && entry.queued == urgency && entry.keyed == position) {
      return;
    }
    dequeue(entry);
    if (runnable) {
      if (std::exchange(entry.keyed, position) != position) {
        entry.key = ready_.key_for(entry.number, position);
      }
      until_memory_suffices([&] { ready_.add(urgency, entry.key, {.list = entry.list->pin()}); });
      entry.queued = urgency;
    }
  }

  /// An open list has an owner, so this never drops the last reference.
  void dequeue(List& entry) noexcept {
    if (const std::optional<Urgency> urgency = std::exchange(entry.queued, std::nullopt)) {
      ready_.remove(*urgency, entry.key);
    }
  }

  ReadyQueue<Step> ready_;
  std::unordered_map<const Timeline*, List> lists_;
  std::unordered_set<const Activity*> posted_;
  std::uint64_t numbered_ = 0;
};

}  // namespace hetero::detail::checked
