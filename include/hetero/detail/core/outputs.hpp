// What a launch does for the arguments of its reducers.
#pragma once

#include <cstddef>
#include <hetero/detail/list/sink.hpp>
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

/// Takes from the pool the records that a GPU needs to reduce `tiles`, for `held` to keep. Null if it needs none.
std::byte* hold_records(Ref<Allocation>& held, Sink& sink, Index tiles, std::size_t bytes_each, const Call& call);

}  // namespace hetero::detail
