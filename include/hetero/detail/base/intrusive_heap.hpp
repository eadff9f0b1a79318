// A priority queue that never allocates, for use under a spin lock and where nothing may fail.
#pragma once

#include <cstdint>
#include <utility>

namespace hetero::detail {

struct HeapNode {
  bool queued() const noexcept { return serial != 0; }

  std::uint64_t key = 0;
  std::uint64_t serial = 0;
  HeapNode* left = nullptr;
  HeapNode* right = nullptr;
  HeapNode* parent = nullptr;
};

/// A skew heap. Equal keys leave in the order in which they came. Keys that come in rising order, as most do, form a
/// chain, and cost constant time.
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
    HeapNode* parent = newest_ != nullptr && newest_->key <= key ? newest_ : nullptr;
    HeapNode*& link = parent != nullptr ? parent->left : root_;
    meld(link, &node, parent, &link);
    newest_ = &node;
  }

  /// Does nothing if `item` is not queued.
  void erase(T& item) noexcept {
    HeapNode& node = item;
    if (std::exchange(node.serial, 0) != 0) {
      newest_ = newest_ != &node ? newest_ : nullptr;
      HeapNode* parent = node.parent;
      meld(node.left, node.right, parent,
           parent == nullptr       ? &root_
           : parent->left == &node ? &parent->left
                                   : &parent->right);
    }
  }

 private:
  /// Makes one heap of `a` and `b`, and hangs it from `link`, which is in `parent` unless it is the root.
  static void meld(HeapNode* a, HeapNode* b, HeapNode* parent, HeapNode** link) noexcept {
    while (a != nullptr && b != nullptr) {
      if (b->key < a->key || (b->key == a->key && b->serial < a->serial)) {
        std::swap(a, b);
      }
      *link = a;
      a->parent = std::exchange(parent, a);
      link = &a->left;
      a = std::exchange(a->right, a->left);
    }
    *link = a != nullptr ? a : b;
    if (*link != nullptr) {
      (*link)->parent = parent;
    }
  }

  HeapNode* root_ = nullptr;
  HeapNode* newest_ = nullptr;
  std::uint64_t inserted_ = 0;
};

}  // namespace hetero::detail
