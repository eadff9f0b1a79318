// A host and its ranks, each with a local store, in one space of effective addresses.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/core/any_device.hpp>
#include <hetero/detail/memory/view.hpp>
#include <hetero/dma/endpoint.hpp>
#include <hetero/dma/mapping.hpp>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

namespace hetero::dma {

/// For the constructor of `Domain`.
struct DomainOptions {
  /// Up to 65,536. 0 means one for each device.
  std::size_t ranks = 0;
  std::size_t store_bytes = 256 * detail::kib;
  /// Otherwise the stores are in pinned host memory, where a rank's code can touch them.
  bool device_stores = false;
};

/// A copyable handle, safe from any thread. Its endpoints and mappings keep it alive. Stores start as zeros. The calls
/// of an empty handle throw `invalid_state`.
class Domain {
 public:
  Domain() = default;

  /// Throws `invalid_argument` for too many ranks, and `out_of_memory` if their stores do not fit.
  explicit Domain(const AnyDevice& device, const DomainOptions& options = {}, detail::Site site = {}) {
    open({device}, options, {"Domain", site});
  }

  /// Rank r's store is on device r, and round again if there are more ranks. Also throws `invalid_argument` unless
  /// there are devices, and all are of one Manager.
  template <std::ranges::input_range Devices>
    requires std::derived_from<std::ranges::range_value_t<Devices>, AnyDevice>
  explicit Domain(const Devices& devices, const DomainOptions& options = {}, detail::Site site = {}) {
    std::vector<AnyDevice> erased;
    for (const AnyDevice& device : devices) {
      erased.push_back(device);  // NOLINT(performance-inefficient-vector-operation): the range may have no size
    }
    open(erased, options, {"Domain", site});
  }

  /// False if it is empty or has been moved from.
  explicit operator bool() const noexcept { return state_ != nullptr; }
  /// Whether both are handles to one domain.
  friend bool operator==(const Domain&, const Domain&) = default;

  /// At least 1.
  std::size_t ranks(detail::Site site = {}) const;

  /// Of each rank's store.
  std::size_t store_bytes(detail::Site site = {}) const;

  /// Each thread that transfers needs one of its own.
  [[nodiscard]] Endpoint create_endpoint(detail::Site site = {}) const {
    return detail::Access::make<Endpoint>(state({"create_endpoint", site}));
  }

  /// `address` may be the store's end, for a transfer of no bytes. Throws `out_of_range` beyond that, or for `rank`.
  EffectiveAddress effective(std::size_t rank, LocalAddress address, detail::Site site = {}) const;

  /// Throws `out_of_range` unless `pointer` is in a store.
  template <class T>
  EffectiveAddress effective(const T* pointer, detail::Site site = {}) const {
    return locate(pointer, {"effective", site});
  }

  /// Throws `out_of_range` unless `address` is in the store of `rank`.
  LocalAddress local(EffectiveAddress address, std::size_t rank, detail::Site site = {}) const;

  /// Gives effective addresses to any range that a list can copy. Throws `invalid_argument` for another Manager's
  /// memory, and `out_of_memory` beyond 1,048,576 stores and mappings.
  template <detail::Memory R>
  [[nodiscard]] Mapping map(R&& memory, const MappingOptions& options = {}, detail::Site site = {}) const {
    const detail::Call call{"map", site};
    const bool write = options.write && !std::is_const_v<detail::ElementOf<R>>;
    return map_bytes(detail::Operand{detail::view_of<R>(memory, call)}, {options.read, write}, call);
  }

 private:
  friend detail::Access;
  explicit Domain(std::shared_ptr<detail::DomainState> domain) noexcept : state_{std::move(domain)} {}

  void open(const std::vector<AnyDevice>& devices, const DomainOptions& options, const detail::Call& call);
  const std::shared_ptr<detail::DomainState>& state(const detail::Call& call) const;
  EffectiveAddress locate(const void* pointer, const detail::Call& call) const;
  Mapping map_bytes(const detail::Operand& memory, MappingOptions options, const detail::Call& call) const;

  std::shared_ptr<detail::DomainState> state_;
};

}  // namespace hetero::dma
