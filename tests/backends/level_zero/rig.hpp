// The Level Zero backend, for the conformance suite: on the software driver under CTest, and otherwise on real devices.
#pragma once

#include <hetero/level_zero.hpp>

#include "backends/level_zero/spirv_files.hpp"

namespace test {

using Backend = hetero::LevelZero;

/// Where the machine has too few GPUs, its first is listed as often as the test needs.
inline hetero::Manager<Backend> open(const Setup& setup) {
  Backend::Options options{.memory_limit = setup.memory_limit,
                           .cache_limit = setup.cache_limit,
                           .workers = setup.workers,
                           .on_failure = setup.on_failure};
  hetero::Manager<Backend> manager{options};
  if (manager.device_count() >= setup.devices &&
      manager.device(setup.devices - 1).properties().type == hetero::DeviceType::gpu) {
    return manager;
  }
  const auto first = hetero::level_zero::native(manager.device(0));
  options.driver = first.driver;
  options.native_devices.assign(setup.devices, first.device);
  return hetero::Manager<Backend>{options};
}

struct Kernels {
  hetero::level_zero::Kernel affine;
  hetero::level_zero::Kernel add;
  hetero::level_zero::Kernel number_2d;
  hetero::level_zero::Kernel number_3d;
};

inline Kernels kernels(const hetero::Device<Backend>& device) {
  const hetero::level_zero::Module module{device, spirv_path("conformance")};
  return {module.kernel("affine"), module.kernel("add"), module.kernel("number_2d"), module.kernel("number_3d")};
}

}  // namespace test
