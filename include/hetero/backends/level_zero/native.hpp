// The driver's handles behind our objects. They stay ours: do not destroy them.
#pragma once

#include <hetero/detail/base/access.hpp>
#include <hetero/core/command_list.hpp>
#include <hetero/core/device.hpp>
#include <hetero/backends/level_zero/level_zero.hpp>
#include <hetero/backends/level_zero/module.hpp>

namespace hetero::level_zero {

struct NativeDevice {
  ze_driver_handle_t driver;
  ze_context_handle_t context;
  ze_device_handle_t device;
};

inline NativeDevice native(const Device<LevelZero>& device, detail::Site site = {}) {
  const auto& hardware = detail::ze::Device::of(*detail::Access::state(device, detail::Call{"native", site}));
  return {hardware.driver->driver, hardware.driver->context, hardware.handle};
}

/// An immediate list. Append to it only between `synchronize` and the next use of `list`, and wait for what you append.
inline ze_command_list_handle_t native(const CommandList<LevelZero>& list, detail::Site site = {}) {
  return static_cast<const detail::ze::Queue&>(detail::Access::state(list, detail::Call{"native", site}).queue())
      .handle();
}

inline ze_module_handle_t native(const Module& module, detail::Site site = {}) {
  return detail::Access::state(module, detail::Call{"native", site})->handle.get();
}

/// Each launch sets its arguments and group size. Use it only while no launch of it is queued.
inline ze_kernel_handle_t native(const Kernel& kernel, detail::Site site = {}) {
  return detail::Access::state(kernel, detail::Call{"native", site})->entry->handle();
}

}  // namespace hetero::level_zero
