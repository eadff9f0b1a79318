// The owners of memory. They are move-only and uninitialised, and destroying one never waits.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <concepts>
#include <cstddef>
#include <hetero/core/span.hpp>
#include <hetero/detail/list/sink.hpp>
#include <span>
#include <type_traits>
#include <utility>

namespace hetero {
namespace detail {

template <class L>
concept AnyList = requires(L& list) {
  { list.device() } -> std::derived_from<AnyDevice>;
  list.synchronize();
};

namespace bases {

/// What the three kinds of buffer below have in common. Any thread may make, move or destroy one.
template <class T, MemoryKind Kind>
class BasicBuffer : public BufferTag {
  static_assert(std::is_trivially_copyable_v<T>, "hetero: the elements of a buffer must be trivially copyable");
  static_assert(!std::is_const_v<T>, "hetero: a buffer of const elements could never be written; use a const buffer");

  template <class Element>
  using Span = std::conditional_t<Kind == MemoryKind::device, DeviceSpan<Element>, std::span<Element>>;

 public:
  using value_type = T;

  /// An empty buffer, which commands refuse with `invalid_state`.
  BasicBuffer() = default;

  /// Allocates `size` elements. If memory is short it waits for the frees that queued work will bring, but never behind
  /// a counter, and then throws `out_of_memory`. Throws `invalid_argument` if the size overflows or the alignment is
  /// bad.
  BasicBuffer(const AnyDevice& device, std::size_t size, const BufferOptions& options = {}, Site site = {}) {
    const Call call{Kind == MemoryKind::device   ? "Buffer"
                    : Kind == MemoryKind::pinned ? "HostBuffer"
                                                 : "SharedBuffer",
                    site};
    // An alignment that is no power of two goes on as it is, to be refused.
    const auto alignment =
        std::has_single_bit(options.alignment) ? std::max(options.alignment, alignof(T)) : options.alignment;
    block_ = allocate(*Access::state(device, call), {Kind, checked_product(size, sizeof(T), call), alignment}, call);
    data_ = reinterpret_cast<T*>(block_->data);
    size_ = size;
  }

  /// Allocates on the list's device, and gives the buffer the elements of `source` before the list's next command. It
  /// never waits for the list, and `source` may be changed or destroyed as soon as it returns.
  ///
  /// Two kinds of source are read later, in the list's order: a buffer or a part of one; and memory of which unfinished
  /// work of this Manager was given any part to write, which is then borrowed as `copy` borrows it.
  template <AnyList List, Memory R>
  BasicBuffer(List& list, R&& source, const BufferOptions& options = {}, Site site = {})
      : BasicBuffer{list.device(site), static_cast<std::size_t>(std::ranges::size(source)), options, site} {
    if constexpr (!Ours<R>) {
      const Call call{"copy", site};
      if (upload(Access::state(list, call), Operand{state(call)}, Operand{view_of<R&>(source, call)}, call)) {
        return;
      }
    }
    list.copy(*this, std::forward<R>(source), site);
  }

  // clang-format off
  /// A buffer cannot be copied.
  BasicBuffer(const BasicBuffer&) = delete;  // hetero: a buffer cannot be copied or captured; capture its data() or a View
  // clang-format on

  /// The memory stays where it is, so spans and commands are not affected.
  BasicBuffer(BasicBuffer&& other) noexcept { *this = std::move(other); }

  /// Lets go of its own memory first, as its destructor would.
  BasicBuffer& operator=(BasicBuffer&& other) noexcept {
    block_ = std::move(other.block_);
    data_ = std::exchange(other.data_, nullptr);
    size_ = std::exchange(other.size_, 0);
    return *this;
  }

  ~BasicBuffer() = default;

  /// False if default-constructed or moved from. A buffer of no elements is true.
  explicit operator bool() const noexcept { return block_ != nullptr; }

  /// The first element; in a `Buffer`, a device address for kernels and native calls.
  T* data() noexcept { return data_; }
  /// The first element, read-only.
  const T* data() const noexcept { return data_; }
  /// The number of elements.
  std::size_t size() const noexcept { return size_; }
  /// The number of bytes.
  std::size_t size_bytes() const noexcept { return size_ * sizeof(T); }
  /// Whether it has no elements.
  bool empty() const noexcept { return size_ == 0; }

  /// The `count` elements from `offset` on, or all the rest: a `DeviceSpan` of a `Buffer`, and otherwise a `std::span`.
  /// Throws `out_of_range` if they do not fit.
  Span<T> subspan(std::size_t offset, std::size_t count = std::dynamic_extent, Site site = {}) {
    const Call call{"subspan", site};
    return span_of(state(call).subview(offset, count, call));
  }

  /// A read-only part. Throws `out_of_range` if it does not fit.
  Span<const T> subspan(std::size_t offset, std::size_t count = std::dynamic_extent, Site site = {}) const {
    const Call call{"subspan", site};
    return span_of(state(call).subview(offset, count, call));
  }

 private:
  friend Access;

  MemorySpan<T> state(const Call& call) { return view(data_, call); }
  MemorySpan<const T> state(const Call& call) const { return view(data(), call); }

  template <class Element>
  MemorySpan<Element> view(Element* first, const Call& call) const {
    call.require(block_, "buffer");
    // Relaxed: only the owner changes the generation.
    return {first, size_, block_.get(), block_->generation.load(std::memory_order_relaxed)};
  }

  template <class Element>
  static Span<Element> span_of(const MemorySpan<Element>& view) noexcept {
    if constexpr (Kind == MemoryKind::device) {
      return Access::make<Span<Element>>(view);
    } else {
      return {view.data, view.size};
    }
  }

  OwnedBlock block_;
  T* data_ = nullptr;
  std::size_t size_ = 0;
};

/// A contiguous range. The host may use it while no command does.
template <class T, MemoryKind Kind>
class HostVisibleBuffer : public BasicBuffer<T, Kind> {
 public:
  using BasicBuffer<T, Kind>::BasicBuffer;

  ///@{
  /// Its iterators are pointers.
  T* begin() noexcept { return this->data(); }
  T* end() noexcept { return this->data() + this->size(); }
  const T* begin() const noexcept { return this->data(); }
  const T* end() const noexcept { return this->data() + this->size(); }
  ///@}
  /// An element. `index` is not checked.
  T& operator[](std::size_t index) noexcept { return this->data()[index]; }
  /// An element, read-only. `index` is not checked.
  const T& operator[](std::size_t index) const noexcept { return this->data()[index]; }
};

}  // namespace bases

using bases::BasicBuffer;
using bases::HostVisibleBuffer;

}  // namespace detail

/// Device memory, which the host must not touch.
template <class T>
class Buffer : public detail::BasicBuffer<T, detail::MemoryKind::device>, public detail::NoHostAccess {
 public:
  using detail::BasicBuffer<T, detail::MemoryKind::device>::BasicBuffer;

  /// A span of the whole buffer.
  operator DeviceSpan<T>() & { return this->subspan(0); }
  /// A read-only span of the whole buffer.
  operator DeviceSpan<const T>() const& { return this->subspan(0); }
};

/// Pinned host memory: the fastest source and destination for copies. Kernels can use it too.
template <class T>
class HostBuffer : public detail::HostVisibleBuffer<T, detail::MemoryKind::pinned> {
 public:
  using detail::HostVisibleBuffer<T, detail::MemoryKind::pinned>::HostVisibleBuffer;
};

/// Memory that moves between the host and the device, which take turns to use it.
template <class T>
class SharedBuffer : public detail::HostVisibleBuffer<T, detail::MemoryKind::shared> {
 public:
  using detail::HostVisibleBuffer<T, detail::MemoryKind::shared>::HostVisibleBuffer;
};

///@{
/// A buffer that is made from a range has the elements of that range.
template <detail::AnyList List, detail::Memory R>
Buffer(List&, R&&, BufferOptions = {}) -> Buffer<std::remove_const_t<detail::ElementOf<R>>>;
template <detail::AnyList List, detail::Memory R>
HostBuffer(List&, R&&, BufferOptions = {}) -> HostBuffer<std::remove_const_t<detail::ElementOf<R>>>;
template <detail::AnyList List, detail::Memory R>
SharedBuffer(List&, R&&, BufferOptions = {}) -> SharedBuffer<std::remove_const_t<detail::ElementOf<R>>>;
///@}

}  // namespace hetero
