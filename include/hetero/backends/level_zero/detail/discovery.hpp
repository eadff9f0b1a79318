// Finding the drivers and their devices.
#pragma once

#include <algorithm>
#include <cstdint>
#include <hetero/backends/level_zero/detail/device.hpp>
#include <hetero/backends/level_zero/level_zero.hpp>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hetero::detail::ze {

/// `zeInitDrivers` finds the drivers that an earlier caller's flags to `zeInit` have hidden, and `zeInit` those that
/// are older than `zeInitDrivers`.
inline std::vector<ze_driver_handle_t> find_drivers(const Api& api, const Call& call) {
  std::vector<ze_driver_handle_t> drivers;
  const ze_result_t result = api.zeInit.raw(0);
  if (result == ZE_RESULT_SUCCESS) {
    drivers = enumerate(api.zeDriverGet, ze_driver_handle_t{}, call);
  }
  InitDriversDesc desc;
  if (std::uint32_t count = 0; api.zeInitDrivers.raw != nullptr &&
                               api.zeInitDrivers.raw(&count, nullptr, &desc) == ZE_RESULT_SUCCESS && count != 0) {
    std::vector<ze_driver_handle_t> newer(count);
    api.zeInitDrivers(call, &count, newer.data(), &desc);
    for (ze_driver_handle_t driver : std::span{newer}.first(count)) {
      if (std::ranges::find(drivers, driver) == drivers.end()) {
        drivers.push_back(driver);
      }
    }
  }
  if (drivers.empty()) {
    throw call.error(Errc::no_device, concat("no Level Zero driver: zeInit returned ", Hex{result}), result);
  }
  return drivers;
}

/// GPUs come first, so a driver that has other devices too is listed twice.
inline std::vector<DriverPort> find_devices(const LevelZero::Options& options, const Call& call) {
  if (options.driver == nullptr && (options.context != nullptr || !options.native_devices.empty())) {
    call.fail(Errc::invalid_argument, "a context or devices were given without their driver");
  }
  const Api api{options.loader, call};
  const auto handles = options.driver != nullptr ? std::vector{options.driver} : find_drivers(api, call);
  std::vector<DriverPort> gpus;
  std::vector<DriverPort> others;
  for (ze_driver_handle_t handle : handles) {
    const auto devices = !options.native_devices.empty()
                             ? options.native_devices
                             : enumerate(api.zeDeviceGet, ze_device_handle_t{}, call, handle);
    if (devices.empty()) {
      continue;
    }
    const auto driver = std::make_shared<const DriverContext>(options.loader, handle, options.context, call);
    const auto signals = make_ref<SignalPool>(driver);
    const std::string name = concat("Level Zero ", driver->version >> 16U, ".", driver->version & 0xFFFFU);
    gpus.push_back({name, {}});
    others.push_back({name, {}});
    for (ze_device_handle_t device : devices) {
      auto port = std::make_shared<Device>(driver, signals, device, devices, call);
      (port->is_gpu() ? gpus : others).back().devices.push_back(std::move(port));
    }
  }
  gpus.insert(gpus.end(), others.begin(), others.end());
  std::erase_if(gpus, [](const DriverPort& driver) { return driver.devices.empty(); });
  if (gpus.empty()) {
    call.fail(Errc::no_device, "no Level Zero device: ", handles.size(), " drivers were found, and none has one");
  }
  return gpus;
}

}  // namespace hetero::detail::ze
