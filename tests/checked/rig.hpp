// The checked backend, for the conformance suite. A finding fails the test, whether or not a wait throws it.
#pragma once

#include <hetero/checked.hpp>

#include "cpu/kernels.hpp"

namespace test {

using Backend = hetero::Checked;

inline hetero::Manager<Backend> open(const Setup& setup) {
  return hetero::Manager<Backend>{{.devices = setup.devices,
                                   .memory_limit = setup.memory_limit,
                                   .cache_limit = setup.cache_limit,
                                   .workers = setup.workers,
                                   .on_failure = setup.on_failure}};
}

inline Kernels kernels(const hetero::Device<Backend>& /*device*/) { return {}; }

}  // namespace test
