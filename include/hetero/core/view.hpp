// A window of up to four dimensions on a buffer.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <hetero/detail/memory/strided.hpp>
#include <hetero/kernel/detail/listener.hpp>
#include <tuple>
#include <type_traits>
#include <utility>

namespace hetero {

/// Elements of a buffer, with one to four indices. The first is the fastest, as in a launch's range.
///
///     hetero::View in{now, nx, ny}, out{next, nx, ny};
///     list.launch(out.extents(), [=](hetero::Index2 i) { out[i] = in((i.x + 1) % nx, i.y) - in[i]; });
///
/// It is trivially copyable, and does not keep its buffer alive; but a command does that is given it, captures it, or
/// finds it inside an argument. The host may use the elements only where it may use the buffer's.
template <class T, std::size_t Rank>
class View {
  static_assert(Rank >= 1 && Rank <= 4, "hetero: a view has one to four dimensions");

 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;
  /// What `extents` gives: an `Index`, an `Index2`, an `Index3`, or an array of four.
  using extents_type = std::tuple_element_t<Rank - 1, std::tuple<Index, Index2, Index3, std::array<Index, 4>>>;

  /// A view of no elements.
  View() = default;

  /// Views the start of a buffer, a span or a contiguous range. Throws `size_mismatch` if that has too few elements,
  /// `invalid_argument` if an extent is negative or their product overflows, and `invalid_state` for an empty buffer.
  template <std::integral... Extents>
    requires(sizeof...(Extents) == Rank)
  View(const detail::ViewedMemory<T>& memory, Extents... extents)
      : View{memory, detail::Coordinates<Rank>{extents...}} {}

  /// Views `memory` with the `extents()` of another view. Throws `size_mismatch` if it has too few elements.
  View(const detail::ViewedMemory<T>& memory, const detail::Coordinates<Rank>& extents)
      : data_{memory.span.data}, extents_{extents.at}, block_{memory.span.block}, generation_{memory.span.generation} {
    Index size = 1;
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      if (const auto extent = static_cast<std::ptrdiff_t>(extents_[axis]); extent < 0) {
        memory.call.fail(Errc::invalid_argument, "the extent ", extent, " is negative");
      }
      strides_[axis] = std::exchange(size, detail::checked_product(size, extents_[axis], memory.call));
    }
    if (size > memory.span.size) {
      memory.call.fail(Errc::size_mismatch, "the extents take ", size, " elements, and the memory has ",
                       memory.span.size);
    }
  }

  /// A read-only view of the same elements.
  template <class Mutable>
    requires std::same_as<const Mutable, T>
  View(const View<Mutable, Rank>& other) noexcept
      : data_{other.data_},
        extents_{other.extents_},
        strides_{other.strides_},
        block_{other.block_},
        generation_{other.generation_} {}

  /// The element at these indices. Only a checked device tests them, and reports a `hazard`.
  template <std::integral... Indices>
    requires(sizeof...(Indices) == Rank)
  T& operator()(Indices... indices) const noexcept {
    return at(std::make_index_sequence<Rank>{}, static_cast<Index>(indices)...);
  }

  // clang-format off
  template <std::integral... Indices>
    requires(sizeof...(Indices) != Rank)
  void operator()(Indices...) const = delete;  // hetero: a view takes one index for each of its dimensions
  // clang-format on

  /// The element at a launch's index. Only a checked device tests that index.
  T& operator[](const detail::Coordinates<Rank>& index) const noexcept { return std::apply(*this, index.at); }

  /// The number of dimensions.
  static constexpr std::size_t rank() noexcept { return Rank; }
  /// The length of a dimension, which is below `Rank`.
  Index extent(std::size_t dimension) const noexcept { return extents_[dimension]; }
  /// The distance between neighbours in a dimension, in elements.
  Index stride(std::size_t dimension) const noexcept { return strides_[dimension]; }
  /// All the lengths. Up to three dimensions, this is a launch's range.
  extents_type extents() const noexcept {
    return std::apply([](auto... each) { return extents_type{each...}; }, extents_);
  }
  /// The number of elements.
  Index size() const noexcept {
    return std::apply([](auto... each) { return (each * ...); }, extents_);
  }
  /// Whether it has no elements.
  bool empty() const noexcept { return size() == 0; }
  /// The address of the first element.
  T* data_handle() const noexcept { return data_; }

  /// The part that starts at `origin`, as in `subview({1, 1}, {nx - 2, ny - 2})`. Throws `out_of_range` if it does not
  /// fit.
  View subview(const detail::Coordinates<Rank>& origin, const detail::Coordinates<Rank>& extents,
               detail::Site site = {}) const {
    View part = *this;
    part.extents_ = extents.at;
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      if (origin.at[axis] > extents_[axis] || extents.at[axis] > extents_[axis] - origin.at[axis]) {
        detail::Call{"subview", site}.fail(Errc::out_of_range, "origin ", static_cast<std::ptrdiff_t>(origin.at[axis]),
                                           " and extent ", static_cast<std::ptrdiff_t>(extents.at[axis]),
                                           " do not fit in dimension ", axis, ", whose extent is ", extents_[axis]);
      }
      part.data_ += part.empty() ? 0 : origin.at[axis] * strides_[axis];
    }
    return part;
  }

 private:
  friend detail::Access;
  template <class, std::size_t>
  friend class View;

  template <std::size_t... Axis, std::same_as<Index>... Indices>
  T& at(std::index_sequence<Axis...> /*each*/, Indices... indices) const noexcept {
    const Index offset = ((Axis == 0 ? indices : indices * strides_[Axis]) + ...);
    if (detail::has_listener()) [[unlikely]] {
      return checked(offset, indices...);
    }
    return data_[offset];
  }

  /// An index that is outside gets an element that belongs to no buffer.
  [[gnu::noinline, gnu::cold]] T& checked(Index offset, std::same_as<Index> auto... all) const noexcept {
    const std::array indices{all...};
    detail::AccessListener& listener = *detail::AccessListener::of_this_thread();
    for (std::size_t axis = 0; axis < Rank; ++axis) {
      if (indices[axis] >= extents_[axis]) {
        listener.on_outside(axis, indices[axis], extents_[axis]);
        alignas(T) static thread_local std::array<std::byte, sizeof(T)> nowhere;
        return *reinterpret_cast<T*>(nowhere.data());
      }
    }
    if (block_ != nullptr && !std::is_const_v<T>) {  // other memory may be an item's or a group's own
      listener.on_element(data_ + offset, sizeof(T), std::is_arithmetic_v<T> ? sizeof(T) : 1);
    }
    return data_[offset];
  }

  static detail::Strided::Sides padded(const std::array<Index, Rank>& sides, Index rest) noexcept {
    detail::Strided::Sides all{rest, rest, rest, rest};
    std::ranges::copy(sides, all.begin());
    return all;
  }

  /// From the first element to the last.
  detail::MemorySpan<T> state() const noexcept {
    return {data_, detail::span_of(padded(extents_, 1), padded(strides_, 0)), block_, generation_};
  }

  detail::Strided state(const detail::Call& call) const {
    return {detail::Operand{state().alive(call)}, sizeof(T), padded(extents_, 1), padded(strides_, 0)};
  }

  T* data_ = nullptr;
  std::array<Index, Rank> extents_{};
  std::array<Index, Rank> strides_{1};
  detail::Allocation* block_ = nullptr;
  std::uint32_t generation_ = 0;
};

///@{
/// A view has the elements of its memory, and a dimension for each extent.
template <detail::Memory R, std::integral... Extents>
View(R&&, Extents...) -> View<detail::ElementOf<R>, sizeof...(Extents)>;
template <detail::Memory R, class Extents>
  requires std::is_class_v<Extents>
View(R&&, Extents) -> View<detail::ElementOf<R>, sizeof(Extents) / sizeof(Index)>;
///@}

}  // namespace hetero
