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
  /// Null after the last.
  T* after(const T& item) const noexcept { return static_cast<T*>(static_cast<const ListNode&>(item).next); }

  void push_back(T& item) noexcept {
    ListNode& node = item;
    node = {.previous = back_, .linked = true};
    (back_ != nullptr ? back_->next : front_) = &node;
    back_ = &node;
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
