// Direct views of stores and mappings, for any thread. Each is valid while its domain or mapping lives. They throw
// `out_of_range` unless the elements lie in one store or mapping, `invalid_argument` if they are misaligned or the
// mapping does not allow their use, and `unsupported` for memory of the other kind or of another process.
#pragma once

#include <cstddef>
#include <hetero/core/span.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/dma/domain.hpp>
#include <span>
#include <type_traits>

namespace hetero::detail {
MemorySpan<std::byte> view_bytes(const dma::Domain& domain, dma::EffectiveAddress address, std::size_t bytes, Use use,
                                 bool on_host, const Call& call);

template <class T>
MemorySpan<T> view_at(const dma::Domain& domain, dma::EffectiveAddress address, std::size_t count, bool on_host,
                      const Call& call) {
  const Use use = std::is_const_v<T> ? Use::read : Use::write;
  return view_bytes(domain, address, checked_product(count, sizeof(T), call), use, on_host, call)
      .template cast<T>(call);
}
}  // namespace hetero::detail

namespace hetero::dma {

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

}  // namespace hetero::dma
