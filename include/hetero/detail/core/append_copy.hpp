// Appends a copy, whose source is borrowed if it has a name, and otherwise the command's own.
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

/// `To` and `From` are the types as they were passed. If this throws, `source` is as it was.
template <Memory To, Memory From>
void append_copy(Sink& sink, std::remove_reference_t<To>& destination, std::remove_reference_t<From>& source,
                 const Region* region, const Call& call) {
  constexpr std::size_t element = sizeof(ElementOf<To>);
  const Operand to = writable<To, From>(destination, call);
  if constexpr (Lasting<From>) {
    sink.copy(to, Operand{view_of<From>(source, call)}, element, call, nullptr, region);
  } else if constexpr (ListOrArray<From>) {
    Operand from{view_of<From&>(source, call)};
    const SourceOwner owner = snapshot(from);
    sink.copy(to, from, element, call, &owner, region);
  } else {
    const auto moved = std::make_shared<std::remove_const_t<From>>(std::move(source));
    const SourceOwner owner = moved;
    try {
      sink.copy(to, Operand{view_of<From&>(*moved, call)}, element, call, &owner, region);
    } catch (...) {
      if constexpr (std::movable<From>) {
        source = std::move(*moved);
      }
      throw;
    }
  }
}

}  // namespace hetero::detail
