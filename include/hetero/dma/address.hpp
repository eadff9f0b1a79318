// Addresses in a DMA domain. All are trivially copyable, all offsets are bytes, and no call throws.
#pragma once

#include <cstddef>
#include <hetero/detail/base/access.hpp>
#include <hetero/dma/detail/area.hpp>

namespace hetero::dma {

/// A byte of a rank's store, as that rank knows it.
struct LocalAddress {
  std::size_t offset = 0;

  ///@{
  /// Arithmetic is in bytes, and is checked only when the address is used.
  LocalAddress& operator+=(std::size_t bytes) noexcept { return *this = *this + bytes; }
  friend LocalAddress operator+(LocalAddress address, std::size_t bytes) noexcept { return {address.offset + bytes}; }
  friend LocalAddress operator-(LocalAddress address, std::size_t bytes) noexcept { return {address.offset - bytes}; }
  ///@}
  /// Compares the offsets.
  friend bool operator==(const LocalAddress&, const LocalAddress&) = default;
};

/// A byte of any store or mapping of one domain. It means the same on every rank. A default one names nothing.
class EffectiveAddress {
 public:
  EffectiveAddress() = default;

  ///@{
  /// Arithmetic never leads into another store or mapping; an address beyond its own is refused when it is used.
  EffectiveAddress& operator+=(std::size_t bytes) noexcept {
    place_.offset += bytes;
    return *this;
  }
  friend EffectiveAddress operator+(EffectiveAddress address, std::size_t bytes) noexcept { return address += bytes; }
  friend EffectiveAddress operator-(EffectiveAddress address, std::size_t bytes) noexcept {
    return address += 0 - bytes;
  }
  ///@}
  /// Whether both name the same byte.
  friend bool operator==(const EffectiveAddress&, const EffectiveAddress&) = default;

 private:
  friend detail::Access;
  explicit EffectiveAddress(detail::AreaOffset place) noexcept : place_{place} {}
  const detail::AreaOffset& state() const noexcept { return place_; }

  detail::AreaOffset place_;
};

/// Bytes that lie together. A range of these is the remote side of a gather or a scatter.
struct Extent {
  EffectiveAddress address;
  std::size_t bytes = 0;
};

/// The remote side of a strided transfer: blocks of `block` bytes, whose starts are `stride` bytes apart.
struct Strided {
  EffectiveAddress address;
  std::size_t block = 0;
  std::size_t stride = 0;
};

}  // namespace hetero::dma
