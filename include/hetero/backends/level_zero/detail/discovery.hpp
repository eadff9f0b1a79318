// Finding the drivers and their devices.
#pragma once

#include <algorithm>
#include <concepts>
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

/// The options of a Manager, in the driver's types.
struct Options {
  explicit Options(const ManagerOptions& given)
      : loader{given.loader.empty() ? "libze_loader.so.1" : given.loader},
        driver{static_cast<ze_driver_handle_t>(given.driver)},
        context{static_cast<ze_context_handle_t>(given.context)} {
    for (const auto& device : given.native_devices) {
      native_devices.push_back(static_cast<ze_device_handle_t>(device.handle));
    }
  }

  std::string loader;
  ze_driver_handle_t driver;
  ze_context_handle_t context;
  std::vector<ze_device_handle_t> native_devices;
};

/// Gathers the devices that work. One that fails does not take the others down.
class Discovery {
 public:
  Discovery(const Options& options, const Api& api, const Call& call) noexcept
      : options_{options}, api_{api}, call_{call} {}

  void add_driver(ze_driver_handle_t handle) {
    std::vector<ze_device_handle_t> devices = options_.native_devices;
    if (devices.empty()) {
      attempt(nullptr, [&] { devices = enumerate(api_.zeDeviceGet, ze_device_handle_t{}, call_, handle); });
    }
    std::shared_ptr<const DriverContext> driver;
    const auto open = [&] {
      driver = std::make_shared<DriverContext>(options_.loader, handle, options_.context, call_);
    };
    if (devices.empty() || !attempt(devices[0], open)) {
      return;
    }
    const std::string name = concat("Level Zero ", driver->version >> 16U, ".", driver->version & 0xFFFFU);
    gpus_.push_back({name, {}});
    others_.push_back({name, {}});
    for (ze_device_handle_t device : devices) {
      attempt(device, [&] {
        auto port = std::make_shared<Device>(driver, device, call_);
        (port->is_gpu() ? gpus_ : others_).back().devices.push_back(std::move(port));
      });
    }
  }

  /// GPUs come first, so a driver that has other devices too is listed twice. If no GPU works, a broken one is an
  /// error.
  std::vector<DriverPort> finish() {
    const auto empty = [](const DriverPort& driver) { return driver.devices.empty(); };
    if (gpu_error_ && std::ranges::all_of(gpus_, empty)) {
      std::rethrow_exception(gpu_error_);
    }
    gpus_.insert(gpus_.end(), others_.begin(), others_.end());
    std::erase_if(gpus_, empty);
    return std::move(gpus_);
  }

 private:
  /// `device` is the one that `step` is about, or null. The user wants every device that the options name.
  template <std::invocable Step>
  bool attempt(ze_device_handle_t device, const Step& step) try {
    step();
    return true;
  } catch (const Error&) {
    if (!options_.native_devices.empty()) {
      throw;
    }
    auto facts = blank<ze_device_properties_t>(ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
    if (!gpu_error_ && (device == nullptr || api_.zeDeviceGetProperties.raw(device, &facts) != ZE_RESULT_SUCCESS ||
                        facts.type == ZE_DEVICE_TYPE_GPU)) {
      gpu_error_ = std::current_exception();
    }
    return false;
  }

  const Options& options_;
  const Api& api_;
  Call call_;
  std::vector<DriverPort> gpus_;
  std::vector<DriverPort> others_;
  std::exception_ptr gpu_error_;
};

inline std::vector<DriverPort> find_devices(const Options& options, const Call& call) {
  if (options.driver == nullptr && (options.context != nullptr || !options.native_devices.empty())) {
    call.fail(Errc::invalid_argument, "a context or devices were given without their driver");
  }
  const Api api{options.loader, call};
  const auto handles = options.driver != nullptr ? std::vector{options.driver} : find_drivers(api, call);
  Discovery discovery{options, api, call};
  for (ze_driver_handle_t handle : handles) {
    discovery.add_driver(handle);
  }
  std::vector<DriverPort> drivers = discovery.finish();
  if (drivers.empty()) {
    call.fail(Errc::no_device, "no Level Zero device: ", handles.size(), " drivers were found, and none has one");
  }
  return drivers;
}

}  // namespace hetero::detail::ze
