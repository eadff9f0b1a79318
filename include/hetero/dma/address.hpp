// Addresses in a DMA domain. All are trivially copyable, and all offsets are bytes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/access.hpp>

namespace hetero {
namespace detail {

/// Names a store or a mapping. The serial numbers of a domain start at a random value and differ from one mapping to
/// the next, so that an address of another domain, or of a mapping that is gone, finds nothing.
struct AreaId {
  static constexpr std::uint32_t max_slots = 1U << 20U;
  static constexpr std::uint32_t serials = 1U << 28U;

  std::uint64_t slot : 20 = 0;  // a store's rank; mappings follow
  std::uint64_t serial : 28 = 0;
  std::uint64_t process : 16 = 0;  // where the memory is

  friend bool operator==(const AreaId&, const AreaId&) = default;
};

struct AreaOffset {
  AreaId area;
  std::uint64_t offset = 0;

  friend bool operator==(const AreaOffset&, const AreaOffset&) = default;
};

}  // namespace detail

namespace dma {

/// A byte of a rank's store, as that rank knows it.
struct LocalAddress {
  std::size_t offset = 0;

  LocalAddress& operator+=(std::size_t bytes) noexcept { return *this = *this + bytes; }
  friend LocalAddress operator+(LocalAddress address, std::size_t bytes) noexcept { return {address.offset + bytes}; }
  friend LocalAddress operator-(LocalAddress address, std::size_t bytes) noexcept { return {address.offset - bytes}; }
  friend bool operator==(const LocalAddress&, const LocalAddress&) = default;
};

/// A byte of any store or mapping of one domain. It means the same on every rank. A default one names nothing.
class EffectiveAddress {
 public:
  EffectiveAddress() = default;

  /// Arithmetic never leads into another store or mapping; an address beyond its own is refused when it is used.
  EffectiveAddress& operator+=(std::size_t bytes) noexcept {
    place_.offset += bytes;
    return *this;
  }
  friend EffectiveAddress operator+(EffectiveAddress address, std::size_t bytes) noexcept { return address += bytes; }
  friend EffectiveAddress operator-(EffectiveAddress address, std::size_t bytes) noexcept {
    return address += 0 - bytes;
  }
  friend bool operator==(const EffectiveAddress&, const EffectiveAddress&) = default;

 private:
  friend detail::Access;
  explicit EffectiveAddress(detail::AreaOffset place) noexcept : place_{place} {}
  const detail::AreaOffset& state() const noexcept { return place_; }

  detail::AreaOffset place_;
};

/// Bytes that lie together. A range of these is the far side of a gather or a scatter.
struct Extent {
  EffectiveAddress address;
  std::size_t bytes = 0;
};

/// The far side of a strided transfer: blocks of `block` bytes, whose starts are `stride` bytes apart.
struct Strided {
  EffectiveAddress address;
  std::size_t block = 0;
  std::size_t stride = 0;
};

}  // namespace dma
}  // namespace hetero
