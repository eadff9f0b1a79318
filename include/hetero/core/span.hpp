// A view of device memory, and checked casts of views.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/core/any_device.hpp>
#include <hetero/detail/memory/view.hpp>
#include <span>
#include <type_traits>

namespace hetero {

/// A view of device memory. It does not keep its buffer alive, but a command that is given it does. A copyable
/// value; using one whose buffer has been destroyed throws `invalid_state`.
template <class T>
class DeviceSpan : public detail::NoHostAccess {
  static_assert(std::is_trivially_copyable_v<T>, "hetero: the elements of a span must be trivially copyable");

 public:
  using element_type = T;

  /// A view of no elements.
  DeviceSpan() = default;

  /// Views memory that was allocated elsewhere for `device`. Both must outlive the commands that use the view.
  /// Throws `invalid_argument` if `data` is null or misaligned, or the size overflows.
  DeviceSpan(const AnyDevice& device, T* data, std::size_t size, detail::Site site = {}) {
    const detail::Call call{"DeviceSpan", site};
    detail::checked_sum(detail::address_of(data), detail::checked_product(size, sizeof(T), call), call);
    if ((data == nullptr && size != 0) || detail::address_of(data) % alignof(T) != 0) {
      call.fail(Errc::invalid_argument, "the address ", detail::Hex{detail::address_of(data)},
                " is null or not aligned to ", alignof(T));
    }
    view_ = {data, size, &detail::foreign_block(*detail::Access::state(device, call))};
  }

  /// A read-only view of the same elements.
  template <class Mutable>
    requires std::same_as<const Mutable, T>
  DeviceSpan(const DeviceSpan<Mutable>& other) noexcept
      : view_{other.view_.data, other.view_.size, other.view_.block, other.view_.generation} {}

  /// A device address, for kernels and native calls.
  T* data() const noexcept { return view_.data; }
  /// In elements.
  std::size_t size() const noexcept { return view_.size; }
  /// In bytes.
  std::size_t size_bytes() const noexcept { return view_.size * sizeof(T); }
  /// Whether it has no elements.
  bool empty() const noexcept { return view_.size == 0; }

  /// Throws `out_of_range` if the part does not fit.
  DeviceSpan subspan(std::size_t offset, std::size_t count = std::dynamic_extent, detail::Site site = {}) const {
    return DeviceSpan{view_.subview(offset, count, {"subspan", site})};
  }

 private:
  friend detail::Access;
  template <class>
  friend class DeviceSpan;

  explicit DeviceSpan(const detail::MemorySpan<T>& view) noexcept : view_{view} {}

  const detail::MemorySpan<T>& state(const detail::Call& call) const { return view_.alive(call); }

  detail::MemorySpan<T> view_;
};

/// The same bytes as elements of `T`, which must be aligned and fill them exactly. Gives a `DeviceSpan` for device
/// memory and a `std::span` otherwise, const if `memory` is. Throws `invalid_argument` or `size_mismatch`.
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
