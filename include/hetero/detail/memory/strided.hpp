// The shape of a view, with its type erased.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <hetero/detail/memory/view.hpp>
#include <hetero/kernel/detail/order.hpp>

namespace hetero {
template <class T, std::size_t Rank>
class View;
}

namespace hetero::detail {

/// An origin or extents, as a list of integers of any types. A negative one comes out too large for any view.
template <std::size_t Rank>
struct Coordinates {
  template <std::integral... Numbers>
    requires(sizeof...(Numbers) == Rank)
  Coordinates(Numbers... numbers) noexcept : at{static_cast<Index>(numbers)...} {}

  Coordinates(Index2 index) noexcept
    requires(Rank == 2)
      : at{index.x, index.y} {}

  Coordinates(Index3 index) noexcept
    requires(Rank == 3)
      : at{index.x, index.y, index.z} {}

  Coordinates(const std::array<Index, Rank>& all) noexcept : at{all} {}

  std::array<Index, Rank> at;
};

/// Also carries the call site, which cannot follow a pack of extents.
template <class T>
struct ViewedMemory {
  template <Memory R>
    requires std::same_as<const ElementOf<R>, const T> && std::convertible_to<ElementOf<R>*, T*>
  ViewedMemory(R&& memory, Site site = {})
      : call{"View", site} {  // NOLINT(bugprone-forwarding-reference-overload): it is no range
    static_assert(std::is_lvalue_reference_v<R> || !std::derived_from<std::remove_cvref_t<R>, BufferTag>,
                  "hetero: a view does not keep a temporary buffer alive; give the buffer a name");
    span = view_of<R>(memory, call).template cast<T>(call);
  }

  Call call;
  MemorySpan<T> span;
};

/// In elements. The first stride is 1, and each covers the dimensions before it.
struct Strided {
  using Sides = std::array<Index, 4>;

  Index size() const noexcept { return extents[0] * extents[1] * extents[2] * extents[3]; }

  /// From the first element to the last.
  Operand memory;
  std::size_t element;
  Sides extents;
  Sides strides;
};

/// How many elements lie from the first to the last.
inline Index span_of(const Strided::Sides& extents, const Strided::Sides& strides) noexcept {
  Index last = 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    last += (extents[axis] - 1) * strides[axis];
  }
  return std::ranges::count(extents, Index{0}) != 0 ? 0 : last + 1;
}

template <class T, std::size_t Rank>
void take_view(const View<T, Rank>& view);

template <class V>
concept AnyView = requires(V& view) { detail::take_view(view); };

/// As a command's operand.
template <class V>
concept ViewOrMemory = AnyView<V> || Memory<V>;

/// A plain range has no strides.
template <class T>
Strided strided_of(const MemorySpan<T>& span) noexcept {
  return {Operand{span}, sizeof(T), {span.size, 1, 1, 1}, {}};
}

/// `V` is the type as it was passed.
template <ViewOrMemory V>
Strided strided_of(std::remove_reference_t<V>& given, const Call& call) {
  if constexpr (AnyView<V>) {
    return Access::state(given, call);
  } else {
    return strided_of(view_of<V>(given, call));
  }
}

template <ViewOrMemory V>
auto* first_element(V& given) noexcept {
  if constexpr (AnyView<V>) {
    return given.data_handle();
  } else {
    return data_of(given);
  }
}

/// Const if the elements may only be read.
template <ViewOrMemory V>
using ElementIn = std::remove_pointer_t<decltype(first_element(std::declval<V&>()))>;

class Sink;

/// A side that is a plain range takes the other's shape.
void copy_strided(Sink& sink, Strided to, Strided from, const Call& call);

/// Appends `fill` of the start of `to`, and then copies that to the rest.
void fill_strided(Sink& sink, const Strided& to, const void* pattern,
                  void (Sink::*fill)(const Operand&, const void*, const Call&), const Call& call);

}  // namespace hetero::detail
