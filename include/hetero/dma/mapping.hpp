// Memory other than a store, given effective addresses.
#pragma once

#include <cstddef>
#include <hetero/detail/base/call.hpp>
#include <hetero/dma/address.hpp>
#include <memory>

namespace hetero::detail {
class DomainState;
struct Location;
struct MappingState;
}  // namespace hetero::detail

namespace hetero::dma {

/// What transfers may do to mapped memory. Const memory is never written.
struct MappingOptions {
  bool read = true;
  bool write = true;
};

/// A copyable handle, safe from any thread. When the last one goes, its addresses are refused; that does not wait, and
/// transfers that were posted before go on. It keeps a buffer alive, as they do. Other memory must outlive it, and
/// them.
class Mapping {
 public:
  Mapping() = default;

  /// False if it is empty or has been moved from.
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// Of its first byte. Throws `invalid_state` if the handle is empty.
  EffectiveAddress address(detail::Site site = {}) const;

  /// 0 if the handle is empty.
  std::size_t size_bytes() const noexcept;

  /// Number `index` of the extents of `bytes` each that the mapping divides into. Throws `out_of_range` if there is no
  /// such extent, and `invalid_state` if the handle is empty.
  Extent extent(std::size_t index, std::size_t bytes, detail::Site site = {}) const;

 private:
  friend detail::Access;
  Mapping(std::shared_ptr<detail::DomainState> domain, const detail::Location& place, detail::Use allowed,
          const detail::Call& call);

  const detail::MappingState& state(const detail::Call& call) const {
    call.require(state_, "mapping");
    return *state_;
  }

  std::shared_ptr<const detail::MappingState> state_;
};

}  // namespace hetero::dma
