// The calls of a Domain and its mappings.
#pragma once

#include <hetero/detail/base/linkage.hpp>
#include <hetero/dma/detail/domain_state.hpp>
#include <hetero/dma/views.hpp>

namespace hetero::dma {

HETERO_DETAIL_INLINE void Domain::open(const std::vector<AnyDevice>& devices, const DomainOptions& options,
                                       const detail::Call& call) {
  const auto device = [&](std::size_t index) -> const auto& { return detail::Access::state(devices[index], call); };
  for (std::size_t index = 0; index < devices.size(); ++index) {
    if (device(index)->manager != device(0)->manager) {
      call.fail(Errc::invalid_argument, "device ", index, " of those given belongs to another Manager");
    }
  }
  const std::size_t count = options.ranks != 0 ? options.ranks : devices.size();
  if (devices.empty() || count > detail::DomainState::max_ranks) {
    call.fail(Errc::invalid_argument, count, " ranks on ", devices.size(),
              " devices were asked for; the range is 1 to ", detail::DomainState::max_ranks,
              " ranks, on at least one device");
  }
  const auto kind = options.device_stores ? detail::MemoryKind::device : detail::MemoryKind::pinned;
  const std::size_t on_each = detail::divide_up(count, devices.size());
  const std::size_t room = (options.device_stores ? device(0)->memory : device(0)->pinned)->stats().capacity;
  if (detail::checked_product(on_each, options.store_bytes, call) > room) {
    call.fail(Errc::out_of_memory, on_each, " stores of ", options.store_bytes, " bytes do not fit in ", room);
  }
  state_ = detail::make_domain(device(0), detail::AddressSpace::fresh_serial(), 0);
  for (std::size_t rank = 0; rank < count; ++rank) {
    state_->add_store(*device(rank % devices.size()), options.store_bytes, kind, call);
  }
}

HETERO_DETAIL_INLINE const std::shared_ptr<detail::DomainState>& Domain::state(const detail::Call& call) const {
  call.require(state_, "domain");
  state_->runtime().process.check(call);
  return state_;
}

HETERO_DETAIL_INLINE std::size_t Domain::ranks(detail::Site site) const {
  return state({"ranks", site})->space.ranks();
}

HETERO_DETAIL_INLINE std::size_t Domain::store_bytes(detail::Site site) const {
  return state({"store_bytes", site})->space.store_bytes();
}

HETERO_DETAIL_INLINE EffectiveAddress Domain::effective(std::size_t rank, LocalAddress address,
                                                        detail::Site site) const {
  const detail::Call call{"effective", site};
  const detail::AreaOffset at{state(call)->space.store_id(rank, call), address.offset};
  state_->space.resolve(at, 0, detail::Use::none, call);
  return detail::Access::make<EffectiveAddress>(at);
}

HETERO_DETAIL_INLINE EffectiveAddress Domain::locate(const void* pointer, const detail::Call& call) const {
  return detail::Access::make<EffectiveAddress>(state(call)->space.locate(pointer, call));
}

HETERO_DETAIL_INLINE LocalAddress Domain::local(EffectiveAddress address, std::size_t rank, detail::Site site) const {
  const detail::Call call{"local", site};
  const detail::AddressSpace& space = state(call)->space;
  const detail::AreaOffset& at = detail::Access::state(address);
  const detail::AreaId store = space.store_id(rank, call);
  space.resolve(at, 0, detail::Use::none, call);
  if (at.area != store) {
    call.fail(Errc::out_of_range, "offset ", at.offset, " of ", space.name_of(at.area), " is not in rank ", rank,
              "'s store of [0, ", space.store_bytes(), ")");
  }
  return {at.offset};
}

HETERO_DETAIL_INLINE Mapping Domain::map_bytes(const detail::Operand& memory, MappingOptions options,
                                               const detail::Call& call) const {
  const auto allowed = static_cast<detail::Use>((options.read ? 1 : 0) + (options.write ? 2 : 0));
  return detail::Access::make<Mapping>(state_, state(call)->hold(memory, call), allowed, call);
}

HETERO_DETAIL_INLINE Mapping::Mapping(std::shared_ptr<detail::DomainState> domain, const detail::Location& place,
                                      detail::Use allowed, const detail::Call& call)
    : state_{std::make_shared<const detail::MappingState>(std::move(domain), place, allowed, call)} {}

HETERO_DETAIL_INLINE std::size_t Mapping::size_bytes() const noexcept { return state_ ? state_->bytes : 0; }

HETERO_DETAIL_INLINE Extent Mapping::extent(std::size_t index, std::size_t bytes, detail::Site site) const {
  const detail::Call call{"extent", site};
  if (bytes != 0 && index >= state(call).bytes / bytes) {
    call.fail(Errc::out_of_range, "extent ", index, " of ", bytes, " bytes is outside [0, ", size_bytes(), ")");
  }
  return {address(site) + index * bytes, bytes};
}

HETERO_DETAIL_INLINE EffectiveAddress Mapping::address(detail::Site site) const {
  return detail::Access::make<EffectiveAddress>(detail::AreaOffset{state({"address", site}).id});
}

}  // namespace hetero::dma

namespace hetero::detail {

HETERO_DETAIL_INLINE MemorySpan<std::byte> view_bytes(const dma::Domain& domain, dma::EffectiveAddress address,
                                                      std::size_t bytes, Use use, bool on_host, const Call& call) {
  const AddressSpace& space = Access::state(domain, call)->space;
  const AreaOffset& at = Access::state(address);
  const Location place = space.resolve(at, bytes, use, call);
  if (bytes != 0 && place.transport != nullptr) {
    call.fail(Errc::unsupported, space.name_of(at.area),
              " can be reached only by transfers, as another process has it");
  }
  if (bytes != 0 && place.on_device() == on_host) {
    call.fail(Errc::unsupported, space.name_of(at.area),
              on_host ? " is in device memory, which the host cannot touch" : " is in host memory");
  }
  return {place.data, place.bytes, place.block.get(), place.block ? place.block->generation.load() : 0};
}

}  // namespace hetero::detail
