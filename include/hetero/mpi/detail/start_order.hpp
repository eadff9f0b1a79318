// The order in which MPI's own calls start.
#pragma once

#include <atomic>
#include <compare>
#include <hetero/detail/base/shared_map.hpp>
#include <hetero/mpi/detail/operation.hpp>
#include <iterator>
#include <map>
#include <mutex>

namespace hetero::detail {

/// The operations that have not started; safe from any thread. MPI matches collectives, and messages of one rank and
/// tag, by the order in which they start. So each operation follows the earlier ones that it could be mistaken for, and
/// no other. Of those that are ready, the earliest goes first, so that a staged message is not overtaken.
class StartOrder {
 public:
  /// Gives `one` its turn and its leaders, and queues it. If it throws, nothing has changed.
  void add(const Ref<Operation>& one) {
    const std::lock_guard lock{mutex_};
    const Key key = key_of(*one);
    const bool receives = key.kind == MpiCall::Kind::receive;
    if (receives && key.rank == MPI_ANY_SOURCE) {
      for (auto entry = receives_.begin(); entry != receives_.end();
           entry = receives_.lower_bound({entry->first.first, endless})) {
        follow_receives(*one, entry->first.first);
      }
    } else if (receives) {
      follow_receives(*one, key.rank);
      follow_receives(*one, MPI_ANY_SOURCE);
    } else {
      follow(*one, key);
    }
    const auto entry = all_.emplace(Place{key, added_.load() + 1}, one).first;
    try {
      if (receives) {
        receives_.emplace(std::pair{key.rank, entry->first.second}, one.get());
      }
    } catch (...) {
      all_.erase(entry);
      throw;
    }
    one->turn = ++added_;
    queue_.insert(one->node, 0);
  }

  std::uint64_t added() const noexcept { return added_.load(); }

  /// Queues `one`: by its turn if it is ready, and otherwise, with a `key` of 0, to have its wait looked at.
  void queue(Operation& one, std::uint64_t key) noexcept {
    const std::lock_guard lock{mutex_};
    queue_.erase(one.node);
    queue_.insert(one.node, key);
  }

  void unqueue(Operation& one) noexcept {
    const std::lock_guard lock{mutex_};
    queue_.erase(one.node);
  }

  /// The first in the queue, or null.
  Ref<Operation> next() const noexcept {
    const std::lock_guard lock{mutex_};
    return Ref{queue_.empty() ? nullptr : queue_.top()->operation};
  }

  /// `one` starts, or never will. The caller holds a reference.
  void remove(Operation& one) noexcept {
    one.awaited.leave();
    const std::lock_guard lock{mutex_};
    queue_.erase(one.node);
    receives_.erase({one.what.rank, one.turn});
    all_.erase({key_of(one), one.turn});
  }

  /// `visit` may remove the operation.
  template <std::invocable<Operation&> Visit>
  void for_each(const Visit& visit) const {
    for_each_unlocked(all_, mutex_, [&](const auto& entry) { visit(*entry.second); });
  }

 private:
  /// All collectives have one key.
  struct Key {
    auto operator<=>(const Key&) const = default;

    MpiCall::Kind kind;
    int rank;
    int tag;
  };

  /// A key and a turn.
  using Place = std::pair<Key, std::uint64_t>;

  static Key key_of(const Operation& one) noexcept {
    return one.what.is_message() ? Key{one.what.kind, one.what.rank, one.what.tag} : Key{};
  }

  /// Null if `key` has no operation.
  const Ref<Operation>* last_of(const Key& key) const noexcept {
    const auto entry = std::make_reverse_iterator(all_.lower_bound({key, endless}));
    return entry != all_.rend() && entry->first.first == key ? &entry->second : nullptr;
  }

  /// Makes the last operation of `key`, if there is one, a leader of `one`.
  void follow(Operation& one, const Key& key) const {
    if (const Ref<Operation>* last = last_of(key)) {
      one.leaders.push_back({*last, Operation::started});
    }
  }

  /// Makes leaders of the receives from `source` that `one` could be mistaken for. With any tag those are all, but the
  /// last receive with its own key already follows the earlier ones.
  void follow_receives(Operation& one, int source) const {
    if (one.what.tag != MPI_ANY_TAG) {
      follow(one, {one.what.kind, source, one.what.tag});
      follow(one, {one.what.kind, source, MPI_ANY_TAG});
      return;
    }
    const Ref<Operation>* last = last_of(key_of(one));
    for (auto entry = receives_.lower_bound({source, last != nullptr ? (*last)->turn : 0});
         entry != receives_.end() && entry->first.first == source; ++entry) {
      one.leaders.push_back({Ref<Timeline>{entry->second}, Operation::started});
    }
  }

  mutable std::mutex mutex_;
  std::map<Place, Ref<Operation>> all_;
  std::map<std::pair<int, std::uint64_t>, Operation*> receives_;  // by source and turn
  IntrusiveHeap<Operation::Node> queue_;
  std::atomic<std::uint64_t> added_{0};
};

}  // namespace hetero::detail
