// The core library on Level Zero devices. It needs the Level Zero headers to build, and opens the loader when it runs.
#pragma once

#include <hetero/backends/level_zero/kernel.hpp>
#include <hetero/backends/level_zero/level_zero.hpp>
#include <hetero/backends/level_zero/module.hpp>
#include <hetero/backends/level_zero/native.hpp>
#include <hetero/hetero.hpp>

namespace hetero::detail {

std::vector<DriverPort> find_level_zero_devices(const ManagerOptions& options, const Call& call);

// Defined here also for users of hetero::compiled, as a weak reference alone would take nothing from that archive.
inline std::vector<DriverPort> open_level_zero(const ManagerOptions& options, const Call& call) {
  return find_level_zero_devices(options, call);
}

}  // namespace hetero::detail

#if !defined(HETERO_COMPILED)
#include <hetero/backends/gpu/gpu.ipp>
#endif
#if !defined(HETERO_COMPILED_LEVEL_ZERO)
#include <hetero/backends/level_zero/detail/level_zero.ipp>
#endif
