// A view of device memory, and checked casts of views.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/base/arithmetic.hpp>
#include <hetero/base/error.hpp>
#include <hetero/core/access.hpp>
#include <hetero/core/any_device.hpp>
#include <hetero/core/context.hpp>
#include <span>
#include <type_traits>

namespace hetero {
namespace detail {

/// Any range of memory that a command can use.
template <class T>
struct View {
  T* data = nullptr;
  std::size_t size = 0;
  /// Null for a host range, whose block, if it has one, is looked up when a command has to hold it.
  Allocation* block = nullptr;
  std::uint32_t generation = 0;

  const View& alive(const Call& call) const {
    // Relaxed: a use that races with the buffer's destruction is the user's own.
    if (block != nullptr && block->generation.load(std::memory_order_relaxed) != generation) {
      call.fail(Errc::invalid_state, "the buffer behind this span of ", size, " elements has been destroyed");
    }
    return *this;
  }

  View subview(std::size_t offset, std::size_t count, const Call& call) const {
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
    return View<Target>{reinterpret_cast<Target*>(data), size * sizeof(T) / sizeof(To), block, generation};
  }
};

namespace bases {

/// Deletes element access in a way that makes compilers quote the reason.
struct NoHostAccess {
  void operator[](std::size_t) const = delete;  // hetero: the host cannot touch device memory; copy it with a list
  void begin() const = delete;                  // hetero: the host cannot touch device memory; copy it with a list
  void end() const = delete;                    // hetero: the host cannot touch device memory; copy it with a list
};

}  // namespace bases

using bases::NoHostAccess;

}  // namespace detail

/// A view of device memory. It does not keep its buffer alive, but a command that is given it does.
template <class T>
class DeviceSpan : public detail::NoHostAccess {
  static_assert(std::is_trivially_copyable_v<T>, "hetero: the elements of a span must be trivially copyable");

 public:
  using element_type = T;

  DeviceSpan() = default;

  /// Views memory that was allocated elsewhere for `device`. Both must outlive the commands that use the view.
  DeviceSpan(const AnyDevice& device, T* data, std::size_t size, detail::Site site = {}) {
    const detail::Call call{"DeviceSpan", site};
    detail::checked_sum(detail::address_of(data), detail::checked_product(size, sizeof(T), call), call);
    if ((data == nullptr && size != 0) || detail::address_of(data) % alignof(T) != 0) {
      call.fail(Errc::invalid_argument, "the address ", detail::Hex{detail::address_of(data)},
                " is null or not aligned to ", alignof(T));
    }
    view_ = {data, size, &detail::Access::state(device, call)->memory->foreign()};
  }

  template <class Mutable>
    requires std::same_as<const Mutable, T>
  DeviceSpan(const DeviceSpan<Mutable>& other) noexcept
      : view_{other.view_.data, other.view_.size, other.view_.block, other.view_.generation} {}

  /// A device address, for kernels and native calls.
  T* data() const noexcept { return view_.data; }
  std::size_t size() const noexcept { return view_.size; }
  std::size_t size_bytes() const noexcept { return view_.size * sizeof(T); }
  bool empty() const noexcept { return view_.size == 0; }

  DeviceSpan subspan(std::size_t offset, std::size_t count = std::dynamic_extent, detail::Site site = {}) const {
    return DeviceSpan{view_.subview(offset, count, {"subspan", site})};
  }

 private:
  friend detail::Access;
  template <class>
  friend class DeviceSpan;

  explicit DeviceSpan(const detail::View<T>& view) noexcept : view_{view} {}

  const detail::View<T>& state(const detail::Call& call) const { return view_.alive(call); }

  detail::View<T> view_;
};

}  // namespace hetero
