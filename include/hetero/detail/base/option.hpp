// A member of the options of a call that may be written inside `co_await`.
#pragma once

#include <concepts>
#include <new>
#include <type_traits>
#include <utility>

namespace hetero::detail {
namespace bases {

/// A `T`, for an aggregate. Inside `co_await`, GCC 12 copies each member of an aggregate byte by byte, and destroys
/// both the copy and the original. So this knows its own address, and one that lies elsewhere owns nothing.
template <std::semiregular T>
class Option : public T {
 public:
  Option() = default;
  Option(const Option& other) : T{static_cast<const T&>(other)} {}

  template <class From>
    requires(std::constructible_from<T, From> && !std::same_as<std::remove_cvref_t<From>, Option>)
  Option(From&& value) : T(std::forward<From>(value)) {}

  Option& operator=(const Option& other) {
    if (this != &other) {
      disown_if_copied();
      T::operator=(other);
    }
    return *this;
  }

  ~Option() { disown_if_copied(); }

 private:
  void disown_if_copied() noexcept {
    if (std::exchange(home_, this) != this) {
      alignas(T) unsigned char never_destroyed[sizeof(T)];
      new (never_destroyed) T{std::move(static_cast<T&>(*this))};
    }
  }

  const Option* home_ = this;
};

}  // namespace bases

using bases::Option;

}  // namespace hetero::detail
