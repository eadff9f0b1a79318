// Checks the arguments of a launch's reducers.
#pragma once

#include <cstddef>
#include <hetero/detail/backend/command.hpp>
#include <hetero/kernel/detail/layout.hpp>
#include <span>
#include <type_traits>

namespace hetero::detail {

struct ArgumentRole {
  enum class Kind { other, fold, histogram };

  Kind kind = Kind::other;
  const volatile void* data = nullptr;
  std::size_t elements = 0;
};

template <class Value>
ArgumentRole role_of([[maybe_unused]] const Value& value) noexcept {
  using enum ArgumentRole::Kind;
  if constexpr (SizedParameter<Value>) {
    return {FoldOutput<Value> ? fold : BinsOutput<Value> ? histogram : other, value.data(), value.size()};
  } else if constexpr (std::is_convertible_v<Value, const volatile void*> && std::is_pointer_v<Value>) {
    return {other, value};
  } else {
    return {};
  }
}

/// Throws unless each result has one element and is apart from the others, and each histogram is apart from all.
void check_outputs(std::span<const ArgumentRole> roles, const LaunchRequest& request);

}  // namespace hetero::detail
