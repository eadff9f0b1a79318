// A priority queue that never allocates, for use under a spin lock and where nothing may fail.
#pragma once

#include <cstdint>
#include <utility>

namespace hetero::detail {

struct HeapNode {
  bool queued() const noexcept { return serial != 0; }

  std::uint64_t key = 0;
  std::uint64_t serial = 0;
  HeapNode* child = nullptr;
  HeapNode* sibling = nullptr;
  /// The node whose `child` or `sibling` this is.
  HeapNode* previous = nullptr;
};

/// A pairing heap. Equal keys leave in the order in which they came. Keys that come in rising order, as most do, form
/// a chain, and cost constant time.
/// `T` derives from `HeapNode`, and may be incomplete here.
template <class T>
class IntrusiveHeap {
 public:
  bool empty() const noexcept { return root_ == nullptr; }

  /// The item with the least key, or null.
  T* top() const noexcept { return static_cast<T*>(root_); }

  void insert(T& item, std::uint64_t key) noexcept {
    HeapNode& node = item;
    node = {.key = key, .serial = ++inserted_};
    if (newest_ != nullptr && newest_->key <= key) {
      adopt(*newest_, node);
    } else {
      root_ = meld(root_, &node);
    }
    newest_ = &node;
  }

  /// Does nothing if `item` is not queued.
  void erase(T& item) noexcept {
    HeapNode& node = item;
    if (std::exchange(node.serial, 0) == 0) {
      return;
    }
    newest_ = newest_ != &node ? newest_ : nullptr;
    // Its children take its place, as none of them is less than its parent.
    HeapNode* successor = meld_siblings(node.child);
    if (&node == root_) {
      root_ = successor;
      return;
    }
    if (successor == nullptr) {
      successor = node.sibling;
    } else if ((successor->sibling = node.sibling) != nullptr) {  // NOLINT(bugprone-assignment-in-if-condition)
      node.sibling->previous = successor;
    }
    (node.previous->child == &node ? node.previous->child : node.previous->sibling) = successor;
    if (successor != nullptr) {
      successor->previous = node.previous;
    }
  }

 private:
  static void adopt(HeapNode& parent, HeapNode& node) noexcept {
    node.previous = &parent;
    node.sibling = std::exchange(parent.child, &node);
    if (node.sibling != nullptr) {
      node.sibling->previous = &node;
    }
  }

  static HeapNode* meld(HeapNode* a, HeapNode* b) noexcept {
    if (a == nullptr || b == nullptr) {
      return a != nullptr ? a : b;
    }
    if (b->key < a->key || (b->key == a->key && b->serial < a->serial)) {
      std::swap(a, b);
    }
    adopt(*a, *b);
    return a;
  }

  /// Melds them in pairs, and then the pairs from the last to the first.
  static HeapNode* meld_siblings(HeapNode* next) noexcept {
    const auto pop = [](HeapNode*& list) {
      HeapNode* first = list;
      list = first != nullptr ? std::exchange(first->sibling, nullptr) : nullptr;
      return first;
    };
    HeapNode* pairs = nullptr;
    while (HeapNode* first = pop(next)) {
      HeapNode* pair = meld(first, pop(next));
      pair->sibling = std::exchange(pairs, pair);
    }
    HeapNode* root = nullptr;
    while (HeapNode* pair = pop(pairs)) {
      root = meld(root, pair);
    }
    return root;
  }

  HeapNode* root_ = nullptr;
  HeapNode* newest_ = nullptr;
  std::uint64_t inserted_ = 0;
};

}  // namespace hetero::detail
