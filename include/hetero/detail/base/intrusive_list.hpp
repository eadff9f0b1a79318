// A doubly linked list that never allocates, for use under a spin lock.
#pragma once

#include <concepts>

namespace hetero::detail {

struct ListNode {
  ListNode* previous = nullptr;
  ListNode* next = nullptr;
  bool linked = false;
};

template <std::derived_from<ListNode> T>
class IntrusiveList {
 public:
  bool empty() const noexcept { return front_ == nullptr; }
  T* front() const noexcept { return static_cast<T*>(front_); }
  T* back() const noexcept { return static_cast<T*>(back_); }

  void push_back(T& item) noexcept { insert_after(back(), item); }

  /// A null `previous` inserts at the front.
  void insert_after(T* previous, T& item) noexcept {
    ListNode& node = item;
    ListNode*& link = previous != nullptr ? previous->next : front_;
    node = {.previous = previous, .next = link, .linked = true};
    (node.next != nullptr ? node.next->previous : back_) = &node;
    link = &node;
  }

  void erase(T& item) noexcept {
    ListNode& node = item;
    (node.previous != nullptr ? node.previous->next : front_) = node.next;
    (node.next != nullptr ? node.next->previous : back_) = node.previous;
    node.linked = false;
  }

 private:
  ListNode* front_ = nullptr;
  ListNode* back_ = nullptr;
};

}  // namespace hetero::detail
