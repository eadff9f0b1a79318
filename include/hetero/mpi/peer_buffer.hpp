// Host memory that the other ranks of this host read directly.
#pragma once

#include <cstddef>
#include <hetero/mpi/communicator.hpp>
#include <memory>
#include <type_traits>
#include <utility>

namespace hetero::mpi {

/// A move-only, contiguous range, aligned to a page and filled with zeros. As a send buffer it saves a copy. An
/// exchange keeps it alive; to a command list it is borrowed memory.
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
          return (memory_ = session.create_peer_memory(detail::checked_product(size, sizeof(T), call), call)) !=
                 nullptr;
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

  T* begin() noexcept { return data(); }
  T* end() noexcept { return data() + size(); }
  const T* begin() const noexcept { return data(); }
  const T* end() const noexcept { return data() + size(); }
  T& operator[](std::size_t index) noexcept { return data()[index]; }
  const T& operator[](std::size_t index) const noexcept { return data()[index]; }

 private:
  std::shared_ptr<const detail::Segment> memory_;
};

}  // namespace hetero::mpi
