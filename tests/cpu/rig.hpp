// The CPU backend, for the conformance suite.
#pragma once

#include <hetero/hetero.hpp>

#include "cpu/kernels.hpp"

namespace test {

using Backend = hetero::Cpu;

inline hetero::Manager<Backend> open(const Setup& setup) {
  return hetero::Manager<Backend>{{.devices = setup.devices,
                                   .memory_limit = setup.memory_limit,
                                   .cache_limit = setup.cache_limit,
                                   .workers = setup.workers,
                                   .on_failure = setup.on_failure}};
}

inline Kernels kernels(const hetero::Device<Backend>& /*device*/) { return {}; }

}  // namespace test
