// The source of a copy: borrowed if it has a name, and otherwise the command's own.
#pragma once

#include <concepts>
#include <hetero/detail/list/sink.hpp>
#include <memory>
#include <type_traits>
#include <utility>

namespace hetero::detail {

/// Calls `append(memory, owner)`. `From` is the type as it was passed. If that throws, `source` is as it was.
template <Memory From, std::invocable<const Operand&, const SourceOwner*> Append>
void with_source(std::remove_reference_t<From>& source, const Call& call, const Append& append) {
  if constexpr (Lasting<From>) {
    append(Operand{view_of<From>(source, call)}, nullptr);
  } else if constexpr (std::movable<From> && !std::is_trivially_copyable_v<From>) {
    const auto moved = std::make_shared<From>(std::move(source));
    const SourceOwner owner = moved;
    try {
      append(Operand{view_of<From&>(*moved, call)}, &owner);
    } catch (...) {
      source = std::move(*moved);
      throw;
    }
  } else {  // moving a `std::initializer_list` would leave its elements behind
    Operand memory{view_of<From&>(source, call)};
    const SourceOwner owner = snapshot(memory);
    append(memory, &owner);
  }
}

}  // namespace hetero::detail
