// Finding the drivers and their devices.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <hetero/backends/level_zero/detail/device.hpp>
#include <hetero/backends/level_zero/level_zero.hpp>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace hetero::detail::ze {

/// Using both ways in one process is undefined. `zeInitDrivers` also finds the drivers that an earlier caller's flags
/// to `zeInit` have hidden, but none that is older than itself; so it is used only if it has a GPU's.
inline std::vector<ze_driver_handle_t> find_drivers(const Api& api, const Call& call) {
  InitDriversDesc gpus{.driver_types = ZE_INIT_FLAG_GPU_ONLY};
  if (std::uint32_t count = 0; api.zeInitDrivers.raw != nullptr &&
                               api.zeInitDrivers.raw(&count, nullptr, &gpus) == ZE_RESULT_SUCCESS && count != 0) {
    InitDriversDesc all;
    count = 0;
    api.zeInitDrivers(call, &count, nullptr, &all);
    std::vector<ze_driver_handle_t> drivers(count);
    api.zeInitDrivers(call, &count, drivers.data(), &all);
    drivers.resize(count);
    return drivers;
  }
  const ze_result_t result = api.zeInit.raw(0);
  auto drivers = result == ZE_RESULT_SUCCESS ? enumerate(api.zeDriverGet, ze_driver_handle_t{}, call)
                                             : std::vector<ze_driver_handle_t>{};
  if (drivers.empty()) {
    throw call.error(Errc::no_device, concat("no Level Zero driver: zeInit returned ", Hex{result}), result);
  }
  return drivers;
}

/// Whether a device that could not be opened, which is null if its driver could not even list it, may be a GPU.
inline bool may_be_gpu(const Api& api, ze_device_handle_t device) noexcept {
  auto facts = blank<ze_device_properties_t>(ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
  return device == nullptr || api.zeDeviceGetProperties.raw(device, &facts) != ZE_RESULT_SUCCESS ||
         facts.type == ZE_DEVICE_TYPE_GPU;
}

/// The devices that work. GPUs come first, so a driver that has other devices too is listed twice. A device that fails
/// is left out, unless the options name it, or it may be a GPU and no other GPU works.
inline std::vector<DriverPort> find_devices(const ManagerOptions& options, const Call& call) {
  if (options.driver == nullptr && (options.context != nullptr || !options.native_devices.empty())) {
    call.fail(Errc::invalid_argument, "a context or devices were given without their driver");
  }
  const std::string loader = options.loader.empty() ? "libze_loader.so.1" : options.loader;
  const Api api{loader, call};
  auto* const given = static_cast<ze_driver_handle_t>(options.driver);
  const auto handles = given != nullptr ? std::vector{given} : find_drivers(api, call);

  std::exception_ptr gpu_error;
  const auto attempt = [&](ze_device_handle_t device, const auto& step) {
    try {
      step();
    } catch (const Error&) {
      if (!options.native_devices.empty()) {
        throw;
      }
      if (!gpu_error && may_be_gpu(api, device)) {
        gpu_error = std::current_exception();
      }
    }
  };
  std::vector<DriverPort> drivers(2 * handles.size());  // each with its GPUs, and then each with its other devices
  for (std::size_t index = 0; index < handles.size(); ++index) {
    std::vector<ze_device_handle_t> devices;
    for (const auto& named : options.native_devices) {
      if (named.handle == nullptr) {
        call.fail(Errc::invalid_argument, "native_devices must be Level Zero's handles, and not null");
      }
      devices.push_back(static_cast<ze_device_handle_t>(named.handle));
    }
    if (devices.empty()) {
      attempt(nullptr, [&] { devices = enumerate(api.zeDeviceGet, ze_device_handle_t{}, call, handles[index]); });
    }
    std::shared_ptr<const DriverContext> driver;
    if (auto* const context = static_cast<ze_context_handle_t>(options.context); !devices.empty()) {
      attempt(devices[0], [&] { driver = std::make_shared<DriverContext>(loader, handles[index], context, call); });
    }
    for (std::size_t next = 0; driver && next < devices.size(); ++next) {
      attempt(devices[next], [&] {
        auto device = std::make_shared<Device>(driver, devices[next], call);
        DriverPort& port = drivers[device->is_gpu() ? index : handles.size() + index];
        port.name = concat("Level Zero ", driver->version >> 16U, ".", driver->version & 0xFFFFU);
        port.devices.push_back(std::move(device));
      });
    }
  }
  std::erase_if(drivers, [](const DriverPort& driver) { return driver.devices.empty(); });
  if (gpu_error && (drivers.empty() || drivers[0].devices[0]->properties().type != DeviceType::gpu)) {
    std::rethrow_exception(gpu_error);
  }
  if (drivers.empty()) {
    call.fail(Errc::no_device, "no Level Zero device: ", handles.size(), " drivers were found, and none has one");
  }
  return drivers;
}

}  // namespace hetero::detail::ze
