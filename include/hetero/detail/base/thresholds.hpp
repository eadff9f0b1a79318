// Things that wait for a number, sorted by it.
#pragma once

#include <concepts>
#include <cstdint>
#include <hetero/detail/base/intrusive_list.hpp>
#include <map>

namespace hetero::detail {

/// Thresholds mostly come in rising order. Those go on a list, which allocates nothing; the rest go in a tree.
class Thresholds {
 public:
  class Entry : public ListNode {
    friend Thresholds;
    std::uint64_t threshold_ = 0;
    bool in_tree_ = false;
    std::multimap<std::uint64_t, Entry*>::iterator place_;
  };

  bool empty() const noexcept { return rising_.empty() && others_.empty(); }

  void insert(Entry& entry, std::uint64_t threshold) {
    entry.threshold_ = threshold;
    if (rising_.empty() || rising_.back()->threshold_ <= threshold) {
      rising_.push_back(entry);
    } else {
      entry.place_ = others_.emplace(threshold, &entry);
      entry.in_tree_ = true;
    }
  }

  /// Does nothing if `entry` is not here.
  void erase(Entry& entry) noexcept {
    if (entry.linked) {
      rising_.erase(entry);
    } else if (entry.in_tree_) {
      others_.erase(entry.place_);
      entry.in_tree_ = false;
    }
  }

  /// `visit` may erase the entry that it is given.
  template <std::derived_from<Entry> Derived, std::invocable<Derived&> Visit>
  void for_each_up_to(std::uint64_t value, Visit visit) {
    for (auto next = others_.begin(); next != others_.end() && next->first <= value;) {
      visit(static_cast<Derived&>(*(next++)->second));
    }
    for (Entry* next = rising_.front(); next != nullptr && next->threshold_ <= value;) {
      Entry& entry = *next;
      next = static_cast<Entry*>(entry.next);
      visit(static_cast<Derived&>(entry));
    }
  }

 private:
  IntrusiveList<Entry> rising_;
  std::multimap<std::uint64_t, Entry*> others_;
};

}  // namespace hetero::detail
