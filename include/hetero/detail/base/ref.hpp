// Intrusive reference counts: a handle is one pointer, and a raw pointer can become a handle again.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace hetero::detail {

/// Holds the bases of public classes, and no function, so that a user's unqualified call never finds one of ours.
namespace bases {

/// A base that forbids copying and moving.
class Immovable {
 public:
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;

 protected:
  Immovable() = default;
  ~Immovable() = default;
};

}  // namespace bases

using bases::Immovable;

/// Starts with one reference, which `make_ref` hands out.
class RefCounted : Immovable {
 public:
  // Relaxed: the caller already has a reference, so nothing is published.
  void retain(std::size_t count = 1) const noexcept { references_.fetch_add(count, std::memory_order_relaxed); }

  void release() const noexcept {
    // Pairs with the other owners' releases, so that the destructor sees their writes.
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      const_cast<RefCounted*>(this)->expire();
    }
  }

  std::size_t use_count() const noexcept { return references_.load(); }

 protected:
  RefCounted() = default;
  virtual ~RefCounted() = default;

  /// Runs when the last reference goes.
  virtual void expire() noexcept { delete this; }

 private:
  mutable std::atomic<std::size_t> references_{1};
};

/// The base of `T` that counts its references.
template <class T>
struct CountedAs {
  using Type = RefCounted;
};

/// Shares a `T`. Only making one and looking inside need the definition of `T`, so public headers do without it.
template <class T>
class Ref {
  using Counted = typename CountedAs<std::remove_const_t<T>>::Type;

 public:
  Ref() = default;
  explicit Ref(T* object) noexcept : object_{const_cast<std::remove_const_t<T>*>(object)} { retain(); }
  Ref(const Ref& other) noexcept : object_{other.object_} { retain(); }
  Ref(Ref&& other) noexcept : object_{std::exchange(other.object_, nullptr)} {}
  template <std::derived_from<T> Derived>
    requires(!std::same_as<Derived, T>)
  Ref(Ref<Derived> other) noexcept : object_{other.leak()} {}
  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() {
    if (object_ != nullptr) {
      object_->release();
    }
  }

  /// Takes over a reference that the caller owns.
  static Ref adopt(T* object) noexcept {
    Ref ref;
    ref.object_ = const_cast<std::remove_const_t<T>*>(object);
    return ref;
  }

  /// Hands the reference to the caller.
  T* leak() noexcept { return static_cast<T*>(std::exchange(object_, nullptr)); }

  T* get() const noexcept { return static_cast<T*>(object_); }
  T* operator->() const noexcept { return get(); }
  T& operator*() const noexcept { return *get(); }
  explicit operator bool() const noexcept { return object_ != nullptr; }
  bool operator==(const Ref&) const = default;

 private:
  void retain() const noexcept {
    if (object_ != nullptr) {
      object_->retain();
    }
  }

  Counted* object_ = nullptr;
};

template <std::derived_from<RefCounted> T, class... Args>
Ref<T> make_ref(Args&&... args) {
  return Ref<T>::adopt(new T(std::forward<Args>(args)...));
}

}  // namespace hetero::detail
