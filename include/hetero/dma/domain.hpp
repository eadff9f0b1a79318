// A host and its ranks, each with a local store, in one space of effective addresses.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/detail/base/access.hpp>
#include <hetero/core/any_device.hpp>
#include <hetero/detail/memory/view.hpp>
#include <hetero/dma/address.hpp>
#include <hetero/dma/detail/domain_state.hpp>
#include <hetero/dma/endpoint.hpp>
#include <hetero/dma/mapping.hpp>
#include <memory>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace hetero::dma {

struct DomainOptions {
  /// Up to 65,536. 0 means one for each device.
  std::size_t ranks = 0;
  std::size_t store_bytes = 256 * detail::kib;
  /// Otherwise the stores are in pinned host memory, where a rank's code can touch them.
  bool device_stores = false;
};

/// A copyable handle, safe from any thread. Its endpoints and mappings keep it alive. Stores start as zeros.
class Domain {
 public:
  Domain() = default;

  explicit Domain(const AnyDevice& device, const DomainOptions& options = {}, detail::Site site = {})
      : Domain{std::span{&device, 1}, options, site} {}

  /// Rank r's store is on device r, and round again if there are more ranks. The devices are of one Manager.
  template <std::ranges::input_range Devices>
    requires std::derived_from<std::ranges::range_value_t<Devices>, AnyDevice>
  explicit Domain(const Devices& devices, const DomainOptions& options = {}, detail::Site site = {}) {
    const detail::Call call{"Domain", site};
    std::vector<std::shared_ptr<detail::DeviceState>> states;
    for (const AnyDevice& device : devices) {
      if (states.emplace_back(detail::Access::state(device, call))->manager != states.front()->manager) {
        call.fail(Errc::invalid_argument, "device ", states.size() - 1, " of those given belongs to another Manager");
      }
    }
    const std::size_t count = options.ranks != 0 ? options.ranks : states.size();
    if (states.empty() || count > detail::DomainState::max_ranks) {
      call.fail(Errc::invalid_argument, count, " ranks on ", states.size(),
                " devices were asked for; the range is 1 to ", detail::DomainState::max_ranks,
                " ranks, on at least one device");
    }
    const auto kind = options.device_stores ? detail::MemoryKind::device : detail::MemoryKind::pinned;
    const std::size_t on_each = detail::divide_up(count, states.size());
    const std::size_t room =
        (options.device_stores ? states.front()->memory : states.front()->pinned)->stats().capacity;
    if (detail::checked_product(on_each, options.store_bytes, call) > room) {
      call.fail(Errc::out_of_memory, on_each, " stores of ", options.store_bytes, " bytes do not fit in ", room);
    }
    state_ = detail::make_domain(states.front(), detail::AddressSpace::fresh_serial(), std::uint16_t{0});
    for (std::size_t rank = 0; rank < count; ++rank) {
      state_->add_store(*states[rank % states.size()], options.store_bytes, kind, call);
    }
  }

  explicit operator bool() const noexcept { return state_ != nullptr; }
  friend bool operator==(const Domain&, const Domain&) = default;

  std::size_t ranks(detail::Site site = {}) const { return state({"ranks", site})->space.stores().size(); }

  std::size_t store_bytes(detail::Site site = {}) const {
    return state({"store_bytes", site})->space.stores().front().place.bytes;
  }

  [[nodiscard]] Endpoint create_endpoint(detail::Site site = {}) const {
    return detail::Access::make<Endpoint>(state({"create_endpoint", site}));
  }

  /// `address` may be the store's end, for a transfer of no bytes.
  EffectiveAddress effective(std::size_t rank, LocalAddress address, detail::Site site = {}) const {
    const detail::Call call{"effective", site};
    const detail::AreaOffset at{state(call)->store(rank, call).id, address.offset};
    state_->space.resolve(at, 0, detail::Use::none, call);
    return detail::Access::make<EffectiveAddress>(at);
  }

  /// From a pointer into a store.
  template <class T>
  EffectiveAddress effective(const T* pointer, detail::Site site = {}) const {
    const detail::Call call{"effective", site};
    return detail::Access::make<EffectiveAddress>(state(call)->locate(pointer, call));
  }

  /// `address` is in the store of `rank`.
  LocalAddress local(EffectiveAddress address, std::size_t rank, detail::Site site = {}) const {
    const detail::Call call{"local", site};
    const detail::AreaOffset& at = detail::Access::state(address);
    const auto& store = state(call)->store(rank, call);
    state_->space.resolve(at, 0, detail::Use::none, call);
    if (at.area != store.id) {
      call.fail(Errc::out_of_range, "offset ", at.offset, " of ", state_->space.name_of(at.area), " is not in rank ",
                rank, "'s store of [0, ", store.place.bytes, ")");
    }
    return {at.offset};
  }

  /// Gives effective addresses to any range that a list can copy.
  template <detail::Memory R>
  [[nodiscard]] Mapping map(R&& memory, const MappingOptions& options = {}, detail::Site site = {}) const {
    const detail::Call call{"map", site};
    const bool write = options.write && !std::is_const_v<detail::ElementOf<R>>;
    const auto allowed = static_cast<detail::Use>((options.read ? 1 : 0) + (write ? 2 : 0));
    const detail::Location place = state(call)->hold(detail::Operand{detail::view_of<R>(memory, call)}, call);
    return detail::Access::make<Mapping>(state_, place, allowed, call);
  }

 private:
  friend detail::Access;
  explicit Domain(std::shared_ptr<detail::DomainState> domain) noexcept : state_{std::move(domain)} {}

  const std::shared_ptr<detail::DomainState>& state(const detail::Call& call) const {
    call.require(state_, "domain");
    state_->runtime().process.check(call);
    return state_;
  }

  std::shared_ptr<detail::DomainState> state_;
};

}  // namespace hetero::dma
