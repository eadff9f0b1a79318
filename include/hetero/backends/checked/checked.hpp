// The checked backend: the CPU's commands, run as the least forgiving device would, and watched.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/backends/checked/detail/checker.hpp>
#include <hetero/backends/checked/detail/launch.hpp>
#include <hetero/backends/checked/detail/memory.hpp>
#include <hetero/backends/checked/detail/options.hpp>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/backends/cpu/cpu.hpp>
#include <memory>
#include <utility>
#include <vector>

namespace hetero {
namespace detail::checked {

class Port final : public DevicePort {
 public:
  Port(DeviceProperties properties, std::shared_ptr<Memory> memory)
      : properties_{std::move(properties)}, memory_{std::move(memory)} {
    properties_.name = "Checked " + properties_.name;
  }

  DeviceProperties properties() const override { return properties_; }

  void* allocate(MemoryKind kind, std::size_t bytes, std::size_t alignment, const Call& /*call*/) override {
    return memory_->map(kind, bytes, alignment);
  }

  void free(void* memory, MemoryKind /*kind*/, std::size_t /*bytes*/, std::size_t /*alignment*/) noexcept override {
    memory_->unmap(memory);
  }

  Engine open_engine(const ListOptions& /*options*/, const Call& /*call*/) override { return {.planner = cpu::plan}; }

 private:
  DeviceProperties properties_;
  std::shared_ptr<Memory> memory_;
};

struct Internals {
  static constexpr bool host_kernels = true;

  template <AnyIndex I, class Kernel, class... Args>
    requires std::invocable<const Kernel&, I, const Args&...>
  using Launch = checked::Launch<I, Kernel, Args...>;

  static std::vector<DriverPort> open(const Options& options, std::size_t workers, const Call& call) {
    if (!(options.deadlock_timeout.count() > 0)) {
      call.fail(Errc::invalid_argument, "deadlock_timeout must be above 0");
    }
    const auto memory = std::make_shared<Memory>();
    DriverPort driver = cpu::Internals::open({.devices = options.devices}, workers, call).front();
    for (std::shared_ptr<DevicePort>& device : driver.devices) {
      device = std::make_shared<Port>(device->properties(), memory);
    }
    driver.name = "checked";
    driver.conductor = make_ref<Checker>(options, seed_of(options, call), memory);
    return {driver};
  }
};

}  // namespace detail::checked

struct Checked {
  using Options = detail::checked::Options;
};

template <>
struct detail::InternalsOf<Checked> : detail::checked::Internals {};

static_assert(Backend<Checked>);

}  // namespace hetero
