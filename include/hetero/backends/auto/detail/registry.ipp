// Chooses among the backends of the registry, by an option, the environment or the machine.
#pragma once

#include <array>
#include <hetero/backends/auto/auto.hpp>
#include <hetero/backends/auto/detail/beside_gpus.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/os/machine.hpp>

namespace hetero::detail {

template <Backend... B>
consteval std::array<BackendEntry, sizeof...(B)> entries_of(Types<B...> /*backends*/) noexcept {
  return {InternalsOf<B>::entry...};
}

/// Empty if neither the options nor the environment name a backend.
[[gnu::cold, gnu::visibility("hidden")]] inline std::vector<DriverPort> open_named(const ManagerOptions& options,
                                                                                   Runtime& runtime, const Call& call) {
  if (options.backend.empty() && (!options.loader.empty() || options.driver != nullptr || options.context != nullptr ||
                                  !options.native_devices.empty())) {
    call.fail(Errc::invalid_argument,
              "loader, driver, context and native_devices are for one backend; name it in the option backend");
  }
  const std::string name{options.backend.empty() ? environment("HETERO_BACKEND") : options.backend};
  if (name.empty()) {
    return {};
  }
  std::string names;
  for (const BackendEntry& entry : entries_of(Registry{})) {
    if (is_name_of(entry, name)) {
      return open_backend(entry, options, runtime, call);
    }
    names.append(names.empty() ? "" : ", ").append(entry.name);
  }
  call.fail(Errc::invalid_argument, options.backend.empty() ? "HETERO_BACKEND" : "the option backend", " is \"",
            one_line(name), "\"; the backends are ", names);
}

/// Empty for a backend of the host, and for one that finds no device.
[[gnu::cold, gnu::visibility("hidden")]] inline std::vector<DriverPort> open_unasked(const BackendEntry& entry,
                                                                                     const ManagerOptions& options,
                                                                                     Runtime& runtime,
                                                                                     const Call& call) try {
  if (entry.format == CodeFormat::host) {
    return {};
  }
  return open_backend(entry, options, runtime, call);
} catch (const Error& error) {
  if (error.code() != Errc::no_device) {
    throw;
  }
  return {};
}

[[gnu::cold]] HETERO_DETAIL_INLINE std::vector<DriverPort> open_one_backend(const ManagerOptions& options,
                                                                            Runtime& runtime, const Call& call) {
  if (std::vector<DriverPort> named = open_named(options, runtime, call); !named.empty()) {
    return named;
  }
  for (const BackendEntry& entry : entries_of(Registry{})) {
    if (Embedded::covers_launches(entry.format)) {
      std::vector<DriverPort> drivers = open_unasked(entry, options, runtime, call);
      if (!drivers.empty() && drivers.front().devices.front()->properties().type == DeviceType::gpu) {
        return drivers;
      }
    }
  }
  return open_backend(InternalsOf<Cpu>::entry, options, runtime, call);
}

/// Adds the GPUs among `drivers` to `all`. The discrete ones come first, so a driver that has both kinds is listed
/// twice.
[[gnu::cold]] inline void add_gpus(std::vector<DriverPort>& all, const std::vector<DriverPort>& drivers) {
  for (const bool integrated : {false, true}) {
    for (const DriverPort& driver : drivers) {
      DriverPort gpus{driver.name, {}};
      for (const std::shared_ptr<DevicePort>& device : driver.devices) {
        if (device->properties().type == DeviceType::gpu && device->integrated == integrated) {
          gpus.devices.push_back(device);
        }
      }
      if (!gpus.devices.empty()) {
        all.push_back(std::move(gpus));
      }
    }
  }
}

[[gnu::cold]] HETERO_DETAIL_INLINE std::vector<DriverPort> open_every_backend(const ManagerOptions& options,
                                                                              Runtime& runtime, const Call& call) {
  std::vector<DriverPort> all = open_named(options, runtime, call);
  if (!all.empty()) {
    return all;
  }
  std::vector<DriverPort> with_code;
  std::vector<DriverPort> without_code;
  for (const BackendEntry& entry : entries_of(Registry{})) {
    for (DriverPort& driver : open_unasked(entry, options, runtime, call)) {
      (Embedded::covers_launches(entry.format) ? with_code : without_code).push_back(std::move(driver));
    }
  }
  add_gpus(all, with_code);
  const std::size_t host = all.size();
  all.push_back(open_backend(InternalsOf<Cpu>::entry, options, runtime, call).front());
  add_gpus(all, without_code);
  for (std::shared_ptr<DevicePort>& device : all[host].devices) {
    device = all.size() > 1 ? std::make_shared<PortBesideGpus>(*device) : device;
  }
  return all;
}

}  // namespace hetero::detail

#if defined(HETERO_DETAIL_SOURCE)
template hetero::Manager<hetero::Auto>::Manager(detail::Access, std::vector<detail::OpenDriver>);
#endif
