// What counts as a range of memory: buffers, device spans, and any contiguous host range.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/backend/allocation.hpp>
#include <hetero/detail/base/access.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>

// GSL 4.0 has a template parameter of the name that <complex.h> defines.
#pragma push_macro("I")
#undef I
#include <gsl/span>
#pragma pop_macro("I")

namespace hetero::detail {

/// Any range of memory that a command can use.
template <class T>
struct MemorySpan {
  T* data = nullptr;
  std::size_t size = 0;
  /// Null for a host range, whose block, if it has one, is looked up when a command has to hold it.
  Allocation* block = nullptr;
  std::uint32_t generation = 0;

  /// Throws `invalid_state` if the buffer has been destroyed.
  const MemorySpan& alive(const Call& call) const {
    // Relaxed: a use that races with the buffer's destruction is the user's own.
    if (block != nullptr && block->generation.load(std::memory_order_relaxed) != generation) {
      call.fail(Errc::invalid_state, "the buffer behind this span of ", size, " elements has been destroyed");
    }
    return *this;
  }

  MemorySpan subview(std::size_t offset, std::size_t count, const Call& call) const {
    if (offset > size || (count != std::dynamic_extent && count > size - offset)) {
      call.fail(Errc::out_of_range, "offset ", offset, " and count ", count == std::dynamic_extent ? 0 : count,
                " do not fit in ", size, " elements");
    }
    return {data + offset, count == std::dynamic_extent ? size - offset : count, block, generation};
  }

  template <class To>
  auto cast(const Call& call) const {
    static_assert(std::is_trivially_copyable_v<To>, "hetero: span_cast needs a trivially copyable type");
    using Target = std::conditional_t<std::is_const_v<T>, const To, To>;
    if (address_of(data) % alignof(To) != 0) {
      call.fail(Errc::invalid_argument, "the address ", Hex{address_of(data)}, " is not aligned to ", alignof(To));
    }
    if (size * sizeof(T) % sizeof(To) != 0) {
      call.fail(Errc::size_mismatch, size * sizeof(T), " bytes are not a whole number of ", sizeof(To),
                "-byte elements");
    }
    return MemorySpan<Target>{reinterpret_cast<Target*>(data), size * sizeof(T) / sizeof(To), block, generation};
  }
};

namespace bases {

/// Deletes element access in a way that makes compilers quote the reason.
struct NoHostAccess {
  void operator[](std::size_t) const = delete;  // hetero: the host cannot touch device memory; copy it with a list
  void begin() const = delete;                  // hetero: the host cannot touch device memory; copy it with a list
  void end() const = delete;                    // hetero: the host cannot touch device memory; copy it with a list
};

/// The base of every buffer.
struct BufferTag {};

}  // namespace bases

using bases::BufferTag;
using bases::NoHostAccess;

template <class R>
concept OnDevice = std::derived_from<std::remove_cvref_t<R>, NoHostAccess>;

template <class R>
concept Ours = OnDevice<R> || std::derived_from<std::remove_cvref_t<R>, BufferTag>;

template <class T, std::size_t Extent>
void take_gsl_span(const gsl::span<T, Extent>& span);

/// In GSL 4.0 a span is neither a contiguous nor a borrowed range.
template <class R>
concept GslSpan = requires(R& range) { detail::take_gsl_span(range); };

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
MemorySpan<ElementOf<R>> view_of(std::remove_reference_t<R>& range, const Call& call) {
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
  explicit Operand(const MemorySpan<T>& view) noexcept
      : data{reinterpret_cast<std::byte*>(const_cast<std::remove_const_t<T>*>(view.data))},
        bytes{view.size * sizeof(T)},
        block{view.block} {}

  std::byte* data;
  std::size_t bytes;
  Allocation* block;
};

/// The destination of a command, whose source, if it has one, is a `From`.
template <Memory R, Memory From = R>
Operand writable(std::remove_reference_t<R>& destination, const Call& call) {
  static_assert(std::same_as<const ElementOf<R>, const ElementOf<From>>,
                "hetero: the two ranges have different element types; convert one with span_cast");
  static_assert(!std::is_const_v<ElementOf<R>>, "hetero: the destination, which comes first, is read-only");
  return Operand{view_of<R>(destination, call)};
}

}  // namespace hetero::detail
