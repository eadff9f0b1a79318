// The work that the device has been given and has not done: lists, and the activities of layers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <hetero/checked/agenda.hpp>
#include <hetero/core/activity.hpp>
#include <hetero/core/stream.hpp>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace hetero::detail::checked {

/// The scheduler's lock guards it. It takes no lock of a list's, and destroys nothing.
class Backlog {
 public:
  /// One of the two.
  struct Step {
    Ref<Stream> list = {};
    Ref<Activity> activity = {};
  };

  explicit Backlog(std::uint64_t seed) noexcept : agenda_{seed} {}

  void enrol(Stream& list, bool always_wanted) {
    lists_[&list] = {.list = &list, .progress = &list.progress(), .number = ++numbered_};
    by_timeline_[&list.progress()] = &lists_[&list];
    lists_[&list].wanted = always_wanted ? endless : 0;
  }

  void withdraw(const Stream& list) noexcept {
    List& entry = lists_.at(&list);
    unlist(entry);
    by_timeline_.erase(entry.progress);
    lists_.erase(&list);
  }

  void make_noticeable(const Stream& list, Position position) noexcept { lists_.at(&list).noticeable = position; }

  /// Does nothing if `timeline` is not a list's.
  void want(const Timeline& timeline, Position position) {
    const auto found = by_timeline_.find(&timeline);
    if (found != by_timeline_.end()) {
      found->second->wanted = std::max(found->second->wanted, position);
      review(*found->second);
    }
  }

  /// Looks again at whether the list can take a step, and how urgently.
  void review(const Stream& list) {
    if (const auto found = lists_.find(&list); found != lists_.end()) {
      review(found->second);
    }
  }

  void post(Activity& activity) {
    if (posted_.insert(&activity).second) {
      agenda_.add(Urgency::wanted, agenda_.key_for(++numbered_, 0), {.activity = Ref{&activity}});
    }
  }

  bool has(Urgency least) const noexcept { return agenda_.has(least); }
  void count_step() noexcept { agenda_.count_step(); }

  std::optional<Step> take(Urgency least) {
    std::optional<Step> step = agenda_.take(least);
    if (step && step->list) {
      lists_.at(step->list.get()).listed.reset();
    } else if (step) {
      posted_.erase(step->activity.get());
    }
    return step;
  }

  /// How many of the list's commands have finished; `endless` once it has been withdrawn.
  Position position_of(const Stream& list) const noexcept {
    const auto found = lists_.find(&list);
    return found != lists_.end() ? found->second.progress->position() : endless;
  }

  bool any_in_host_function() const noexcept {
    return std::ranges::any_of(lists_, [](const auto& entry) { return entry.second.list->in_host_function(); });
  }

 private:
  struct List {
    Stream* list = nullptr;
    const Timeline* progress = nullptr;
    std::uint64_t number = 0;
    Position wanted = 0;
    Position noticeable = 0;
    /// The key is that of the step from this position.
    Position keyed = endless;
    Agenda<Step>::Key key = {};
    std::optional<Urgency> listed = {};
  };

  void review(List& entry) {
    const Position position = entry.progress->position();
    const Urgency urgency = position < entry.wanted       ? Urgency::wanted
                            : position < entry.noticeable ? Urgency::noticeable
                                                          : Urgency::unnoticed;
    const bool runnable = entry.list->runnable();
    if (runnable && entry.listed == urgency && entry.keyed == position) {
      return;
    }
    unlist(entry);
    if (runnable) {
      if (std::exchange(entry.keyed, position) != position) {
        entry.key = agenda_.key_for(entry.number, position);
      }
      agenda_.add(urgency, entry.key, {.list = Ref{entry.list}});
      entry.listed = urgency;
    }
  }

  /// An open list has an owner, so this never drops the last reference.
  void unlist(List& entry) noexcept {
    if (const std::optional<Urgency> urgency = std::exchange(entry.listed, std::nullopt)) {
      agenda_.remove(*urgency, entry.key);
    }
  }

  Agenda<Step> agenda_;
  std::unordered_map<const Stream*, List> lists_;
  std::unordered_map<const Timeline*, List*> by_timeline_;
  std::unordered_set<const Activity*> posted_;
  std::uint64_t numbered_ = 0;
};

}  // namespace hetero::detail::checked
