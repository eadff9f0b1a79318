// What a defaulted reference refers to.
#pragma once

#include <concepts>

namespace hetero::detail {

/// A default `T` that is never destroyed, so that static destructors can use it too.
template <std::default_initializable T>
const T& default_value() noexcept {
  static constinit const union Immortal {
    constexpr Immortal() : value{} {}
    constexpr ~Immortal() {}  // NOLINT(modernize-use-equals-default): that would be deleted
    T value;
  } immortal;
  return immortal.value;
}

}  // namespace hetero::detail
