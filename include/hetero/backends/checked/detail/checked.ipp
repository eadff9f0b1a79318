// The non-template code of the checked backend: its devices, and how it opens.
#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <hetero/backends/checked/checked.hpp>
#include <hetero/backends/checked/detail/checker.hpp>
#include <hetero/backends/cpu/cpu.hpp>
#include <hetero/backends/cpu/detail/port.hpp>
#include <hetero/detail/base/json.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/memory/device_state.hpp>
#include <memory>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

namespace hetero::detail {

namespace checked {

class CheckedEngine final : public cpu::HostEngine {
 public:
  CheckedEngine(std::size_t threads, Checker& checker) noexcept : HostEngine{threads}, checker_{checker} {}

 private:
  HostWork work_for(const Command& command, Scratch scratch) override { return checker_.plan(command, scratch); }

  Checker& checker_;
};

class Port final : public cpu::Port {
 public:
  Port(const DevicePort& cpu, Ref<Checker> checker) : cpu::Port{cpu.properties()}, checker_{std::move(checker)} {
    properties_.name = "Checked " + properties_.name;
    inspects = true;
  }

  void* allocate(MemoryKind kind, std::size_t bytes, std::size_t alignment, const Call& /*call*/) override {
    const std::lock_guard lock{checker_->inspector.mutex};
    return checker_->inspector.memory.map(kind, bytes, alignment);
  }

  void free(void* memory, MemoryKind /*kind*/, std::size_t /*bytes*/, std::size_t /*alignment*/) noexcept override {
    const std::lock_guard lock{checker_->inspector.mutex};
    checker_->inspector.memory.unmap(memory);
  }

  std::unique_ptr<PreparedLaunch> prepare(const LaunchRequest& request) override {
    return std::make_unique<DescribedLaunch>(request);
  }

  std::unique_ptr<Engine> open_engine(const DeviceState& /*owner*/, const ListOptions& /*options*/,
                                      const Call& /*call*/) override {
    return std::make_unique<CheckedEngine>(threads, *checker_);
  }

 private:
  Ref<Checker> checker_;
};

[[gnu::cold]] inline std::uint64_t seed_from_environment(const Call& call) {
  const std::string_view text = environment("HETERO_SEED");
  std::uint64_t seed = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), seed);
  if (!text.empty() && (error != std::errc{} || end != text.data() + text.size())) {
    call.fail(Errc::invalid_argument, "HETERO_SEED is ", json_string(text), ", not a whole number from 0 to ",
              ~std::uint64_t{0});
  }
  return seed;
}

}  // namespace checked

[[gnu::cold]] HETERO_DETAIL_INLINE std::vector<DriverPort> InternalsOf<Checked>::open(const Checked::Options& options,
                                                                                      Runtime& runtime,
                                                                                      const Call& call) {
  if (!(options.deadlock_timeout.count() > 0)) {
    call.fail(Errc::invalid_argument, "deadlock_timeout must be above 0");
  }
  DriverPort driver = InternalsOf<Cpu>::open(options, runtime, call).front();
  driver.name = "checked";
  const auto checker =
      make_ref<checked::Checker>(options, options.seed ? *options.seed : checked::seed_from_environment(call), runtime);
  for (std::shared_ptr<DevicePort>& device : driver.devices) {
    device = std::make_shared<checked::Port>(*device, checker);
  }
  runtime.host.add(checker);
  runtime.run_blocking([scheduler = &checker->scheduler] { scheduler->serve(); });
  runtime.scheduler = &checker->scheduler;
  return {driver};
}

}  // namespace hetero::detail
