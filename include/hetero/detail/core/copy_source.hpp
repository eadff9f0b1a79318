// The source of a copy: borrowed if it has a name, and otherwise the command's own.
#pragma once

#include <concepts>
#include <hetero/detail/list/sink.hpp>
#include <initializer_list>
#include <memory>
#include <type_traits>
#include <utility>

namespace hetero::detail {

/// Moving it would leave its elements behind.
template <class R>
concept ListOrArray =
    std::is_array_v<R> || std::same_as<const R, const std::initializer_list<std::remove_const_t<ElementOf<R>>>>;

/// Calls `append(memory, owner)`. `From` is the type as it was passed. If that throws, `source` is as it was.
template <Memory From, std::invocable<const Operand&, const SourceOwner*> Append>
void with_source(std::remove_reference_t<From>& source, const Call& call, const Append& append) {
  if constexpr (Lasting<From>) {
    append(Operand{view_of<From>(source, call)}, nullptr);
  } else if constexpr (ListOrArray<From>) {
    Operand memory{view_of<From&>(source, call)};
    const SourceOwner owner = snapshot(memory);
    append(memory, &owner);
  } else {
    const auto moved = std::make_shared<std::remove_const_t<From>>(std::move(source));
    const SourceOwner owner = moved;
    try {
      append(Operand{view_of<From&>(*moved, call)}, &owner);
    } catch (...) {
      if constexpr (std::movable<From>) {
        source = std::move(*moved);
      }
      throw;
    }
  }
}

}  // namespace hetero::detail
