// Memory other than a store, given effective addresses.
#pragma once

#include <cstddef>
#include <hetero/detail/base/access.hpp>
#include <hetero/dma/address.hpp>
#include <hetero/dma/detail/domain_state.hpp>
#include <memory>
#include <mutex>
#include <utility>

namespace hetero::dma {

/// What transfers may do to mapped memory. Const memory is never written.
struct MappingOptions {
  bool read = true;
  bool write = true;
};

/// A copyable handle. When the last one goes, its addresses are refused; that does not wait, and transfers that were
/// posted before go on. It keeps a buffer alive, as they do. Other memory must outlive it, and them.
class Mapping {
 public:
  Mapping() = default;

  explicit operator bool() const noexcept { return state_ != nullptr; }

  EffectiveAddress address(detail::Site site = {}) const { return at(0, {"address", site}); }
  std::size_t size_bytes() const noexcept { return state_ ? state_->bytes : 0; }

  /// Number `index` of the extents of `bytes` each that the mapping divides into.
  Extent extent(std::size_t index, std::size_t bytes, detail::Site site = {}) const {
    const detail::Call call{"extent", site};
    const EffectiveAddress address = at(index * bytes, call);
    if (bytes != 0 && index >= size_bytes() / bytes) {
      call.fail(Errc::out_of_range, "extent ", index, " of ", bytes, " bytes is outside [0, ", size_bytes(), ")");
    }
    return {address, bytes};
  }

 private:
  friend detail::Access;

  struct State : detail::Immovable {
    State(std::shared_ptr<detail::DomainState> owner, const detail::Location& place, detail::Use use,
          const detail::Call& call)
        : domain{std::move(owner)},
          imported{place.transport != nullptr},
          id{imported ? domain->space.import(place, use) : domain->space.map(place, use, call)},
          bytes{place.bytes},
          allowed{use} {}

    ~State() {
      if (!domain->runtime().process.forked()) {
        const std::lock_guard lock{domain->remote_access};
        imported ? domain->space.forget(id) : domain->space.unmap(id);
      }
    }

    std::shared_ptr<detail::DomainState> domain;
    bool imported;
    detail::AreaId id;
    std::size_t bytes;
    detail::Use allowed;
  };

  Mapping(std::shared_ptr<detail::DomainState> domain, const detail::Location& place, detail::Use allowed,
          const detail::Call& call)
      : state_{std::make_shared<const State>(std::move(domain), place, allowed, call)} {}

  const State& state(const detail::Call& call) const {
    call.require(state_, "mapping");
    return *state_;
  }

  EffectiveAddress at(std::size_t offset, const detail::Call& call) const {
    return detail::Access::make<EffectiveAddress>(detail::AreaOffset{state(call).id, offset});
  }

  std::shared_ptr<const State> state_;
};

}  // namespace hetero::dma
