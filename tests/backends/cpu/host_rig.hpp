// The rest of a rig whose `Backend` runs kernels on the host.
#pragma once

#include "backends/cpu/kernels.hpp"

namespace test {

inline hetero::Manager<Backend> open(const Setup& setup) {
  return hetero::Manager<Backend>{{.devices = setup.devices,
                                   .memory_limit = setup.memory_limit,
                                   .cache_limit = setup.cache_limit,
                                   .workers = setup.workers,
                                   .on_failure = setup.on_failure}};
}

inline Kernels kernels(const hetero::Device<Backend>& /*device*/) { return {}; }

}  // namespace test
