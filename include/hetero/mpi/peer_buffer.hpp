// Host memory that the other ranks of this host read directly.
#pragma once

#include <cstddef>
#include <hetero/detail/core/pageable_block.hpp>
#include <hetero/mpi/communicator.hpp>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace hetero::mpi {

/// A move-only, contiguous range, aligned to a page and filled with zeros. As a send buffer it saves a copy.
/// Exchanges, commands and transfers keep it alive. It is not pinned, so a kernel on a GPU cannot use it.
template <class T>
class PeerBuffer {
  static_assert(std::is_trivially_copyable_v<T>, "hetero: the elements of a buffer must be trivially copyable");

 public:
  using value_type = T;

  PeerBuffer() = default;

  /// Collective; the sizes may differ. If one rank cannot have its memory, all throw.
  PeerBuffer(const Communicator& communicator, std::size_t size, detail::Site site = {}) {
    const detail::Call call{"PeerBuffer", site};
    detail::Session& session = *detail::Access::state(communicator, call);
    session.agree(
        [&] {
          memory_ = session.create_peer_memory(detail::checked_product(size, sizeof(T), call), call);
          block_ = detail::adopt_pageable(*session.device, {memory_->data, memory_->bytes}, memory_, call);
          return true;
        },
        call);
  }

  PeerBuffer(PeerBuffer&&) noexcept = default;
  PeerBuffer& operator=(PeerBuffer&&) noexcept = default;
  ~PeerBuffer() = default;

  explicit operator bool() const noexcept { return memory_ != nullptr; }

  T* data() noexcept { return memory_ ? reinterpret_cast<T*>(memory_->data) : nullptr; }
  const T* data() const noexcept { return memory_ ? reinterpret_cast<const T*>(memory_->data) : nullptr; }
  std::size_t size() const noexcept { return size_bytes() / sizeof(T); }
  std::size_t size_bytes() const noexcept { return memory_ ? memory_->bytes : 0; }
  bool empty() const noexcept { return size() == 0; }

  std::span<T> subspan(std::size_t offset, std::size_t count = std::dynamic_extent, detail::Site site = {}) {
    const auto part = detail::View<T>{data(), size()}.subview(offset, count, {"subspan", site});
    return {part.data, part.size};
  }

  std::span<const T> subspan(std::size_t offset, std::size_t count = std::dynamic_extent,
                             detail::Site site = {}) const {
    return const_cast<PeerBuffer&>(*this).subspan(offset, count, site);
  }

  T* begin() noexcept { return data(); }
  T* end() noexcept { return data() + size(); }
  const T* begin() const noexcept { return data(); }
  const T* end() const noexcept { return data() + size(); }
  T& operator[](std::size_t index) noexcept { return data()[index]; }
  const T& operator[](std::size_t index) const noexcept { return data()[index]; }

 private:
  std::shared_ptr<const detail::Segment> memory_;
  detail::OwnedBlock block_;
};

}  // namespace hetero::mpi
