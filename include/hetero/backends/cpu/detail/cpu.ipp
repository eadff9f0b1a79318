// The CPU backend's devices.
#pragma once

#include <cstddef>
#include <hetero/backends/cpu/cpu.hpp>
#include <hetero/backends/cpu/detail/port.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/sync/runtime.hpp>
#include <memory>
#include <vector>

namespace hetero::detail {

HETERO_DETAIL_INLINE std::vector<DriverPort> InternalsOf<Cpu>::open(const ManagerOptions& options, Runtime& runtime,
                                                                    const Call& call) {
  constexpr std::size_t max_devices = 1024;
  if (options.devices == 0 || options.devices > max_devices) {
    call.fail(Errc::invalid_argument, options.devices, " devices were asked for; the range is 1 to ", max_devices);
  }
  const std::size_t bits = options.vector_bits;
  if (bits != 128 && bits != 256 && bits != 512) {
    call.fail(Errc::invalid_argument, "vector_bits is ", bits, ", and not 128, 256 or 512");
  }
  const DeviceProperties properties{.name = processor_name(),
                                    .type = DeviceType::cpu,
                                    .compute_units = runtime.workers.count(),
                                    .memory = physical_memory(),
                                    .max_allocation = physical_memory(),
                                    .fp64 = true};
  DriverPort driver{.name = "cpu", .devices = {}};
  for (std::size_t index = 0; index < options.devices; ++index) {
    driver.devices.push_back(std::make_shared<cpu::Port>(properties));
    driver.devices.back()->vector_level = vector_level(bits);
  }
  return {driver};
}

}  // namespace hetero::detail

#if defined(HETERO_DETAIL_SOURCE)
template hetero::Manager<hetero::Cpu>::Manager(detail::Access, std::vector<detail::OpenDriver>);
#endif
