// What counts as a range of memory: buffers, device spans, and any contiguous host range.
#pragma once

#include <concepts>
#include <cstddef>
#include <gsl/span>
#include <hetero/base/error.hpp>
#include <hetero/core/access.hpp>
#include <hetero/core/span.hpp>
#include <ranges>
#include <span>
#include <type_traits>

namespace hetero {
namespace detail {

namespace bases {

/// The base of every buffer.
struct BufferTag {};

}  // namespace bases

using bases::BufferTag;

template <class R>
concept OnDevice = std::derived_from<std::remove_cvref_t<R>, NoHostAccess>;

template <class R>
concept Ours = OnDevice<R> || std::derived_from<std::remove_cvref_t<R>, BufferTag>;

/// In GSL 4.0 it is neither a contiguous nor a borrowed range.
template <class R>
concept GslSpan = requires(R& range) { []<class T, std::size_t Extent>(const gsl::span<T, Extent>&) {}(range); };

template <class R>
concept Memory = Ours<R> || GslSpan<R> || (std::ranges::contiguous_range<R&> && std::ranges::sized_range<R&>);

/// Its elements outlive the expression that names it, or the command keeps them alive.
template <class R>
concept Lasting = Ours<R> || GslSpan<R> || std::ranges::borrowed_range<R>;

template <Memory R>
auto* data_of(R& range) noexcept {
  if constexpr (Ours<R> || GslSpan<R>) {
    return range.data();
  } else {
    return std::ranges::data(range);
  }
}

/// Const if the elements may only be read.
template <Memory R>
using ElementOf = std::remove_pointer_t<decltype(data_of(std::declval<R&>()))>;

/// `R` is the type as it was passed: a reference for an lvalue.
template <Memory R>
View<ElementOf<R>> view_of(std::remove_reference_t<R>& range, const Call& call) {
  static_assert(std::is_trivially_copyable_v<ElementOf<R>>, "hetero: the elements must be trivially copyable");
  static_assert(Lasting<R>, "hetero: a temporary container would die before the command runs; give it a name");
  if constexpr (Ours<R>) {
    return Access::state(range, call);
  } else {
    return {.data = data_of(range), .size = static_cast<std::size_t>(std::ranges::size(range))};
  }
}

/// A view as bytes.
struct Operand {
  template <class T>
  explicit Operand(const View<T>& view) noexcept
      : data{reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(view.data))},
        bytes{view.size * sizeof(T)},
        block{view.block} {}

  std::byte* data;
  std::size_t bytes;
  Allocation* block;
};

template <Memory R>
Operand writable(std::remove_reference_t<R>& destination, const Call& call) {
  static_assert(!std::is_const_v<ElementOf<R>>, "hetero: the destination, which comes first, is read-only");
  return Operand{view_of<R>(destination, call)};
}

}  // namespace detail

/// The same bytes as elements of `T`, which must be aligned and fill them exactly. Gives a `DeviceSpan` for device
/// memory and a `std::span` otherwise, const if `memory` is.
template <class T, detail::Memory R>
auto span_cast(R&& memory, detail::Site site = {}) {
  static_assert(std::is_lvalue_reference_v<R> || !std::derived_from<std::remove_cvref_t<R>, detail::BufferTag>,
                "hetero: a span does not keep a temporary buffer alive; give the buffer a name");
  const detail::Call call{"span_cast", site};
  const auto view = detail::view_of<R>(memory, call).template cast<T>(call);
  if constexpr (detail::OnDevice<R>) {
    return detail::Access::make<DeviceSpan<std::remove_pointer_t<decltype(view.data)>>>(view);
  } else {
    return std::span{view.data, view.size};
  }
}

}  // namespace hetero
