// Auto, for the conformance suite: on the software drivers under CTest, and otherwise on real devices.
#pragma once

#include <hetero/auto.hpp>

#include "backends/auto/kernels.hpp"

namespace test {

using Backend = hetero::Auto;

/// Where the machine has too few GPUs, CPUs make up the number.
inline hetero::Manager<> open(const Setup& setup) {
  return hetero::Manager{{.devices = setup.devices,
                          .memory_limit = setup.memory_limit,
                          .cache_limit = setup.cache_limit,
                          .workers = setup.workers,
                          .on_failure = setup.on_failure}};
}

inline portable::Kernels kernels(const hetero::Device<>& /*device*/) { return {}; }

}  // namespace test
