// Host memory that the other ranks of this host read directly.
#pragma once

#include <cstddef>
#include <hetero/detail/memory/view.hpp>
#include <hetero/mpi/communicator.hpp>
#include <memory>
#include <span>
#include <type_traits>

namespace hetero {

namespace detail {

struct PeerMemory {
  std::shared_ptr<std::byte> data;
  /// Null if there are no bytes.
  OwnedBlock block;
};

PeerMemory allocate_peer_memory(const mpi::Communicator& communicator, std::size_t count, std::size_t element_bytes,
                                const Call& call);

}  // namespace detail

namespace mpi {

/// A move-only, contiguous range, aligned to a page and filled with zeros. As a send buffer it saves a copy.
/// Exchanges, commands and transfers keep it alive. It is not pinned, so a kernel on a GPU cannot use it.
/// Threads share it as they would a `std::vector`.
template <class T>
class PeerBuffer {
  static_assert(std::is_trivially_copyable_v<T>, "hetero: the elements of a buffer must be trivially copyable");

 public:
  using value_type = T;

  PeerBuffer() = default;

  /// Collective, and blocks; the sizes may differ. If one rank cannot have its memory, all throw `out_of_memory`, or
  /// `invalid_argument` if its size overflows.
  PeerBuffer(const Communicator& communicator, std::size_t size, detail::Site site = {})
      : memory_{detail::allocate_peer_memory(communicator, size, sizeof(T), {"PeerBuffer", site})} {}

  /// False if it is default-constructed or has been moved from.
  explicit operator bool() const noexcept { return memory_.data != nullptr; }

  ///@{
  /// These are as in `std::span`, and check nothing.
  T* data() noexcept { return reinterpret_cast<T*>(memory_.data.get()); }
  const T* data() const noexcept { return reinterpret_cast<const T*>(memory_.data.get()); }
  std::size_t size() const noexcept { return size_bytes() / sizeof(T); }
  std::size_t size_bytes() const noexcept { return memory_.block ? memory_.block->bytes : 0; }
  bool empty() const noexcept { return size() == 0; }
  T* begin() noexcept { return data(); }
  T* end() noexcept { return data() + size(); }
  const T* begin() const noexcept { return data(); }
  const T* end() const noexcept { return data() + size(); }
  T& operator[](std::size_t index) noexcept { return data()[index]; }
  const T& operator[](std::size_t index) const noexcept { return data()[index]; }
  ///@}

  /// Throws `out_of_range` unless the part lies inside the buffer.
  std::span<T> subspan(std::size_t offset, std::size_t count = std::dynamic_extent, detail::Site site = {}) {
    const auto part = detail::MemorySpan<T>{data(), size()}.subview(offset, count, {"subspan", site});
    return {part.data, part.size};
  }

  /// The same, read-only.
  std::span<const T> subspan(std::size_t offset, std::size_t count = std::dynamic_extent,
                             detail::Site site = {}) const {
    return const_cast<PeerBuffer&>(*this).subspan(offset, count, site);
  }

 private:
  detail::PeerMemory memory_;
};

}  // namespace mpi

}  // namespace hetero
