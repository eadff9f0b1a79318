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
    if (receives && (key.rank == MPI_ANY_SOURCE || key.tag == MPI_ANY_TAG)) {
      for (auto entry = all_.begin(); entry != all_.end(); entry = all_.lower_bound({entry->first.first, endless})) {
        if (const Key& other = entry->first.first; other.kind == key.kind &&
                                                   may_match(other.rank, key.rank, MPI_ANY_SOURCE) &&
                                                   may_match(other.tag, key.tag, MPI_ANY_TAG)) {
          follow(*one, other);
        }
      }
    } else {
      follow(*one, key);
      if (receives) {
        follow(*one, {key.kind, MPI_ANY_SOURCE, key.tag});
        follow(*one, {key.kind, key.rank, MPI_ANY_TAG});
        follow(*one, {key.kind, MPI_ANY_SOURCE, MPI_ANY_TAG});
      }
    }
    all_.emplace(Place{key, added_.load() + 1}, one);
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

  static bool may_match(int a, int b, int any) noexcept { return a == b || a == any || b == any; }

  /// Makes the last operation of `key`, if there is one, a leader of `one`.
  void follow(Operation& one, const Key& key) const {
    if (const auto entry = std::make_reverse_iterator(all_.lower_bound({key, endless}));
        entry != all_.rend() && entry->first.first == key) {
      one.leaders.push_back({entry->second, Operation::started});
    }
  }

  mutable std::mutex mutex_;
  std::map<Place, Ref<Operation>> all_;
  IntrusiveHeap<Operation::Node> queue_;
  std::atomic<std::uint64_t> added_{0};
};

}  // namespace hetero::detail
