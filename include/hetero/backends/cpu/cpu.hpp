// The CPU backend: devices whose memory is the host's, and whose commands run on the Manager's workers.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/os/machine.hpp>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/backend/command.hpp>
#include <hetero/backends/cpu/detail/copy.hpp>
#include <hetero/backends/cpu/detail/fill.hpp>
#include <hetero/backends/cpu/detail/launch.hpp>
#include <hetero/detail/os/pages.hpp>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace hetero {
namespace detail::cpu {

struct Options {
  /// From 1 to 1,024. Each has its own pool and limit; all share the workers.
  std::size_t devices = 1;
  /// Bytes of device and shared memory that each device may hold. 0 means all that it has.
  std::size_t memory_limit = 0;
  /// Bytes of idle blocks that each pool may keep.
  std::size_t cache_limit = default_cache_limit;
  /// Up to 8,192. 0 means one for each core that the affinity mask and the cgroup quota allow.
  std::size_t workers = 0;
  /// By default, one line on stderr.
  FailureHandler on_failure = nullptr;
  /// A file to write the timeline to. If empty, HETERO_TRACE may name one.
  std::string trace = {};
};

inline Loop plan(const Command& command) {
  switch (command.kind) {
    case Command::Kind::copy:
      return plan_copy(command.as<CopyCommand>());
    case Command::Kind::fill:
      return plan_fill(command.as<FillCommand>());
    default:
      return command.as<LaunchCommand>().plan();
  }
}

class Port final : public DevicePort {
 public:
  explicit Port(DeviceProperties properties) : properties_{std::move(properties)} {}

  DeviceProperties properties() const override { return properties_; }

  void* allocate(MemoryKind /*kind*/, std::size_t bytes, std::size_t alignment, const Call& /*call*/) override {
    return allocate_pages(bytes, alignment);
  }

  void free(void* memory, MemoryKind /*kind*/, std::size_t bytes, std::size_t /*alignment*/) noexcept override {
    free_pages(memory, bytes);
  }

  Engine open_engine(const ListOptions& /*options*/, const Call& /*call*/) override { return {.planner = plan}; }

 private:
  DeviceProperties properties_;
};

struct Internals {
  static constexpr bool host_kernels = true;
  static constexpr std::size_t max_devices = 1024;

  template <AnyIndex I, class Kernel, class... Args>
    requires std::invocable<const Kernel&, I, const Args&...>
  using Launch = cpu::Launch<I, Kernel, Args...>;

  static std::vector<DriverPort> open(const Options& options, std::size_t workers, const Call& call) {
    if (options.devices == 0 || options.devices > max_devices) {
      call.fail(Errc::invalid_argument, options.devices, " devices were asked for; the range is 1 to ", max_devices);
    }
    const DeviceProperties properties{.name = processor_name(),
                                      .type = DeviceType::cpu,
                                      .compute_units = workers,
                                      .memory = physical_memory(),
                                      .max_allocation = physical_memory(),
                                      .fp64 = true};
    DriverPort driver{.name = "cpu", .devices = {}};
    for (std::size_t index = 0; index < options.devices; ++index) {
      driver.devices.push_back(std::make_shared<Port>(properties));
    }
    return {driver};
  }
};

}  // namespace detail::cpu

struct Cpu {
  using Options = detail::cpu::Options;
};

template <>
struct detail::InternalsOf<Cpu> : detail::cpu::Internals {};

static_assert(Backend<Cpu>);

}  // namespace hetero
