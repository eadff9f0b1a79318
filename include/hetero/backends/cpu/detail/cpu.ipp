// The CPU backend's devices.
#pragma once

#include <cstddef>
#include <hetero/backends/cpu/cpu.hpp>
#include <hetero/backends/cpu/detail/plan.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/os/pages.hpp>
#include <hetero/detail/sync/runtime.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hetero::detail::cpu {

class Port final : public DevicePort, private Planner {
 public:
  explicit Port(DeviceProperties properties) : properties_{std::move(properties)} {}

  DeviceProperties properties() const override { return properties_; }

  void* allocate(MemoryKind /*kind*/, std::size_t bytes, std::size_t alignment, const Call& /*call*/) override {
    return allocate_pages(bytes, alignment);
  }

  void free(void* memory, MemoryKind /*kind*/, std::size_t bytes, std::size_t /*alignment*/) noexcept override {
    free_pages(memory, bytes);
  }

  Engine open_engine(const ListOptions& /*options*/, const Call& /*call*/) override { return {.planner = this}; }

 private:
  HostWork plan(const Command& command, Scratch scratch) override { return cpu::plan(command, {scratch}); }

  DeviceProperties properties_;
};

HETERO_DETAIL_INLINE std::vector<DriverPort> Internals::open(const Options& options, Runtime& runtime,
                                                             const Call& call) {
  constexpr std::size_t max_devices = 1024;
  if (options.devices == 0 || options.devices > max_devices) {
    call.fail(Errc::invalid_argument, options.devices, " devices were asked for; the range is 1 to ", max_devices);
  }
  const DeviceProperties properties{.name = processor_name(),
                                    .type = DeviceType::cpu,
                                    .compute_units = runtime.workers.count(),
                                    .memory = physical_memory(),
                                    .max_allocation = physical_memory(),
                                    .fp64 = true};
  DriverPort driver{.name = "cpu", .devices = {}};
  for (std::size_t index = 0; index < options.devices; ++index) {
    driver.devices.push_back(std::make_shared<Port>(properties));
  }
  return {driver};
}

}  // namespace hetero::detail::cpu

#if defined(HETERO_DETAIL_SOURCE)
template hetero::Manager<hetero::Cpu>::Manager(const Options&, detail::Site);
#endif
