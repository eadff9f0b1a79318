// The Level Zero backend: finding the drivers and their devices.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/memory/pool.hpp>
#include <hetero/backends/level_zero/detail/device.hpp>
#include <hetero/backends/level_zero/kernel.hpp>
#include <hetero/backends/gpu/queue.hpp>
#include <hetero/backends/gpu/source_launch.hpp>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace hetero {
namespace detail::ze {

struct Options {
  /// Bytes of device and shared memory that each device may hold. 0 means all that it has.
  std::size_t memory_limit = 0;
  /// Bytes of idle blocks that each pool may keep.
  std::size_t cache_limit = default_cache_limit;
  /// Host threads, up to 8,192. 0 means one for each core that the affinity mask and the cgroup quota allow.
  std::size_t workers = 0;
  /// By default, one line on stderr.
  FailureHandler on_failure = nullptr;
  /// A file to write the timeline to. If empty, HETERO_TRACE may name one.
  std::string trace = {};
  /// What `dlopen` is given.
  std::string loader = "libze_loader.so.1";
  /// If set, the only driver to use.
  ze_driver_handle_t driver = nullptr;
  /// If set, a context of `driver` to use in place of a new one. It must outlive everything made from the Manager.
  ze_context_handle_t context = nullptr;
  /// If not empty, the devices or sub-devices of `driver` to use.
  std::vector<ze_device_handle_t> native_devices = {};
};

class Port final : public Device {
 public:
  using Device::Device;

  Engine open_engine(const ListOptions& options, const Call& call) override {
    return {.queue = std::make_unique<Queue>(*this, options.copy_engine ? copy_group : compute_group, call)};
  }
};

/// `zeInitDrivers` finds the drivers that an earlier caller's flags to `zeInit` have hidden, and `zeInit` those that
/// are older than `zeInitDrivers`.
inline std::vector<ze_driver_handle_t> find_drivers(const Loader& api, const Call& call) {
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

struct Internals {
  static constexpr bool host_kernels = false;

  template <AnyIndex I, class Kernel, class... Args>
  using Launch = typename CommandFor<I, Kernel, Args...>::Type;

  static std::vector<DriverPort> open(const Options& options, std::size_t /*workers*/, const Call& call) {
    if (options.driver == nullptr && (options.context != nullptr || !options.native_devices.empty())) {
      call.fail(Errc::invalid_argument, "a context or devices were given without their driver");
    }
    const Loader api{options.loader, call};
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
        auto port = std::make_shared<Port>(driver, signals, device, devices, call);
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
};

}  // namespace detail::ze

/// Intel GPUs, and whatever else has a Level Zero driver. GPUs come first.
struct LevelZero {
  using Options = detail::ze::Options;
};

template <>
struct detail::InternalsOf<LevelZero> : detail::ze::Internals {};

static_assert(Backend<LevelZero>);

}  // namespace hetero
