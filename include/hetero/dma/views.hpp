// Direct views of stores and mappings. Each is valid while its domain or mapping lives.
#pragma once

#include <cstddef>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/core/span.hpp>
#include <hetero/dma/domain.hpp>
#include <span>
#include <type_traits>

namespace hetero {
namespace detail {

template <class T>
View<T> view_at(const dma::Domain& domain, dma::EffectiveAddress address, std::size_t count, bool on_host,
                const Call& call) {
  const AddressSpace& space = Access::state(domain, call)->space;
  const AreaOffset& at = Access::state(address);
  const Location place =
      space.resolve(at, checked_product(count, sizeof(T), call), std::is_const_v<T> ? Use::read : Use::write, call);
  if (count != 0 && place.transport != nullptr) {
    call.fail(Errc::unsupported, space.name_of(at.area),
              " can be reached only by transfers, as another process has it");
  }
  if (count != 0 && place.on_device() == on_host) {
    call.fail(Errc::unsupported, space.name_of(at.area),
              on_host ? " is in device memory, which the host cannot touch" : " is in host memory");
  }
  const std::uint32_t generation = place.block ? place.block->generation.load() : 0;
  return View<std::byte>{place.data, place.bytes, place.block.get(), generation}.template cast<T>(call);
}

}  // namespace detail

namespace dma {

/// `count` elements of a store in host memory.
template <class T>
std::span<T> store(const Domain& domain, std::size_t rank, LocalAddress address, std::size_t count,
                   detail::Site site = {}) {
  return {detail::view_at<T>(domain, domain.effective(rank, address, site), count, true, {"store", site}).data, count};
}

/// `count` elements of a store in device memory, for a list's commands.
template <class T>
DeviceSpan<T> device_store(const Domain& domain, std::size_t rank, LocalAddress address, std::size_t count,
                           detail::Site site = {}) {
  return detail::Access::make<DeviceSpan<T>>(
      detail::view_at<T>(domain, domain.effective(rank, address, site), count, false, {"device_store", site}));
}

/// `count` elements of any store or mapping that the host can touch. `T` is const for memory that may not be written.
template <class T>
std::span<T> direct(const Domain& domain, EffectiveAddress address, std::size_t count, detail::Site site = {}) {
  return {detail::view_at<T>(domain, address, count, true, {"direct", site}).data, count};
}

}  // namespace dma
}  // namespace hetero
