// The bodies of Manager, AnyDevice and what only a CommandList does.
#pragma once

#include <cstddef>
#include <hetero/core/any_device.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/core/manager_state.hpp>
#include <hetero/detail/observe/tracer.hpp>
#include <memory>
#include <source_location>
#include <string>
#include <utility>
#include <vector>

namespace hetero {

namespace detail {

HETERO_DETAIL_INLINE bool is_name_of(const BackendEntry& entry, std::string_view given) noexcept {
  // NOLINTNEXTLINE(modernize-use-ranges): that form is slower to compile
  return std::equal(given.begin(), given.end(), entry.name.begin(), entry.name.end(), [](char letter, char lower) {
    return (letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter) == lower;
  });
}

[[gnu::cold]] HETERO_DETAIL_INLINE std::vector<DriverPort> open_backend(const BackendEntry& entry,
                                                                        const ManagerOptions& options, Runtime& runtime,
                                                                        const Call& call) {
  std::vector<DriverPort> drivers = entry.open(options, runtime, call);
  for (const DriverPort& driver : drivers) {
    for (const std::shared_ptr<DevicePort>& device : driver.devices) {
      if (!entry.name.empty()) {
        device->backend = entry.name;
        device->format = entry.format;
      }
    }
  }
  return drivers;
}

[[gnu::cold]] HETERO_DETAIL_INLINE std::vector<OpenDriver> open_manager(BackendEntry entry,
                                                                        const ManagerOptions& options,
                                                                        const Call& call) {
  if (!entry.name.empty() && !options.backend.empty() && !is_name_of(entry, options.backend)) {
    call.fail(Errc::invalid_argument, "the option backend is \"", one_line(options.backend),
              "\", but this Manager's type opens ", entry.name);
  }
  const std::string trace{options.trace.empty() ? environment("HETERO_TRACE") : options.trace};
  const auto manager = ManagerState::create(options, call);
  const std::vector<DriverPort> ports = open_backend(entry, options, *manager->runtime(), call);
  if (!trace.empty()) {
    manager->runtime()->host.add(make_ref<Tracer>(trace, call));
  }
  std::vector<OpenDriver> drivers(ports.size());
  for (std::size_t index = 0; index < ports.size(); ++index) {
    drivers[index].name = ports[index].name;
    for (const auto& port : ports[index].devices) {
      drivers[index].backend = port->backend;
      drivers[index].devices.push_back(manager->add_device(port, options));
    }
  }
  return drivers;
}

HETERO_DETAIL_INLINE void synchronize_all(const DeviceState& device, const Call& call) {
  device.manager->synchronize(nullptr, call);
}

HETERO_DETAIL_INLINE const std::shared_ptr<DeviceState>& usable(const std::shared_ptr<DeviceState>& device,
                                                                const Call& call) {
  call.require(device, "device");
  device->runtime().process.check(call);
  return device;  // NOLINT(bugprone-return-const-ref-from-parameter): callers pass members
}

HETERO_DETAIL_INLINE OwnedSink open_list(DeviceState& device, const ListOptions& options, const Call& call) {
  return device.manager->open_list(device, options, call);
}

HETERO_DETAIL_INLINE OwnedSink open_list_on(DeviceState& device, std::unique_ptr<Engine> engine, const Call& call) {
  return device.manager->open_list_on(device, std::move(engine), call);
}

HETERO_DETAIL_INLINE Point end_of(Sink& list, std::source_location site) { return ListState::of(list).end(site); }

HETERO_DETAIL_INLINE void require_free_to_wait(const Call& call) { refuse_wait_inside_work(call); }

HETERO_DETAIL_INLINE void synchronize(Sink& list, const Call& call) { ListState::of(list).synchronize(call); }

HETERO_DETAIL_INLINE std::shared_ptr<DeviceState> device_of(const Sink& list) {
  return {list.device()->manager->shared_from_this(), list.device().get()};
}

}  // namespace detail

HETERO_DETAIL_INLINE std::size_t AnyDevice::index(detail::Site site) const { return state({"index", site})->index; }

HETERO_DETAIL_INLINE const DeviceProperties& AnyDevice::properties(detail::Site site) const {
  return state({"properties", site})->properties;
}

HETERO_DETAIL_INLINE void AnyDevice::synchronize(detail::Site site) const {
  const detail::Call call{"synchronize", site};
  state(call)->manager->synchronize(state_.get(), call);
}

HETERO_DETAIL_INLINE MemoryStats AnyDevice::memory_stats(detail::Site site) const {
  return state({"memory_stats", site})->memory->stats();
}

HETERO_DETAIL_INLINE MemoryStats AnyDevice::pinned_stats(detail::Site site) const {
  return state({"pinned_stats", site})->pinned->stats();
}

HETERO_DETAIL_INLINE void AnyDevice::trim(std::size_t keep, detail::Site site) const {
  state({"trim", site})->memory->trim(keep);
  state_->pinned->trim(keep);
  state_->port().finish_frees();
}

}  // namespace hetero
