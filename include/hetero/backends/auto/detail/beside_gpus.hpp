// The CPU of a Manager that has GPUs too.
#pragma once

#include <hetero/backends/cpu/detail/port.hpp>
#include <hetero/backends/gpu/fallback.hpp>

namespace hetero::detail {

/// The engine of a CPU beside GPUs, which also copies and fills the memory of those.
class EngineBesideGpus final : public cpu::HostEngine {
 public:
  using HostEngine::HostEngine;

  bool takes(const Command& command) const noexcept override {
    if (command.kind == Command::Kind::copy) {
      const auto& copy = command.as<CopyCommand>();
      return host_can_touch(copy.to_block.get()) && host_can_touch(copy.from_block.get());
    }
    return command.kind != Command::Kind::fill || host_can_touch(command.as<FillCommand>().block.get());
  }

  void perform(const Command& command, Scratch scratch) override {
    fallback_.perform(command, scratch, command.call());
  }

 private:
  gpu::Fallback fallback_;
};

class PortBesideGpus final : public cpu::Port {
 public:
  explicit PortBesideGpus(const DevicePort& cpu) : Port{cpu.properties()} {
    backend = cpu.backend;
    beside_gpus = true;
  }

  std::unique_ptr<Engine> open_engine(const DeviceState& /*owner*/, const ListOptions& /*options*/,
                                      const Call& /*call*/) override {
    return std::make_unique<EngineBesideGpus>(threads);
  }
};

}  // namespace hetero::detail
