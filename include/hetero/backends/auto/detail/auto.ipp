// Opens the backends that Auto is made of.
#pragma once

#include <cstddef>
#include <hetero/backends/auto/auto.hpp>
#include <hetero/backends/cpu/detail/port.hpp>
#include <hetero/backends/cuda/detail/all.hpp>
#include <hetero/backends/gpu/fallback.hpp>
#include <hetero/checked.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/core/choice.hpp>
#include <memory>
#include <utility>
#include <vector>

#if __has_include(<level_zero/ze_api.h>)
#include <hetero/level_zero.hpp>
#endif

namespace hetero::detail {
namespace automatic {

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
  explicit PortBesideGpus(const DevicePort& cpu) : Port{cpu.properties()} { beside_gpus = true; }

  std::unique_ptr<Engine> open_engine(const ListOptions& /*options*/, const Call& /*call*/) override {
    return std::make_unique<EngineBesideGpus>(threads);
  }
};

/// The GPUs among some drivers' devices.
class Gpus {
 public:
  void add(const DriverPort& driver) {
    discrete_.push_back({driver.name, {}});
    integrated_.push_back({driver.name, {}});
    for (const std::shared_ptr<DevicePort>& device : driver.devices) {
      if (device->properties().type == DeviceType::gpu) {
        (static_cast<gpu::Device&>(*device).integrated ? integrated_ : discrete_).back().devices.push_back(device);
      }
    }
  }

  /// The discrete ones first, so a driver that has both kinds is listed twice.
  std::vector<DriverPort> in_order() const {
    std::vector<DriverPort> drivers = discrete_;
    drivers.insert(drivers.end(), integrated_.begin(), integrated_.end());
    std::erase_if(drivers, [](const DriverPort& driver) { return driver.devices.empty(); });
    return drivers;
  }

 private:
  std::vector<DriverPort> discrete_;
  std::vector<DriverPort> integrated_;
};

/// Hidden, as it looks at the modules of its own binary.
class [[gnu::visibility("hidden")]] Opener {
 public:
  Opener(const Auto::Options& options, Runtime& runtime, const Call& call) noexcept
      : options_{options}, runtime_{runtime}, call_{call}, request_{options, call} {}

  std::vector<DriverPort> open() {
    if (request_.names("checked")) {
      return open<Checked>();
    }
    if (request_.names("cpu")) {
      return open<Cpu>();
    }
    if (request_.names("cuda")) {
      return open<Cuda>();
    }
#if __has_include(<level_zero/ze_api.h>)
    if (request_.names("level_zero")) {
      return open<LevelZero>();
    }
#endif
    request_.refuse_if_named(absent_level_zero);
    request_.refuse_any_name({"cpu", "cuda", "level_zero", "checked"});
    add_gpus<Cuda>(CodeFormat::ptx);
#if __has_include(<level_zero/ze_api.h>)
    add_gpus<LevelZero>(CodeFormat::spirv);
#endif
    std::vector<DriverPort> drivers = with_code_.in_order();
    const std::vector<DriverPort> last = without_code_.in_order();
    DriverPort cpu = open<Cpu>().front();
    for (std::shared_ptr<DevicePort>& device : cpu.devices) {
      device = drivers.empty() && last.empty() ? device : std::make_shared<PortBesideGpus>(*device);
    }
    drivers.push_back(std::move(cpu));
    drivers.insert(drivers.end(), last.begin(), last.end());
    return drivers;
  }

 private:
  template <Backend B>
  std::vector<DriverPort> open() const {
    return InternalsOf<B>::open(options_for<B>(options_), runtime_, call_);
  }

  template <Backend B>
  void add_gpus(CodeFormat format) try {
    if (EmbeddedModules::tools_were_missing(format)) {
      return;
    }
    Gpus& gpus = EmbeddedModules::cover_launches(format) ? with_code_ : without_code_;
    for (const DriverPort& driver : open<B>()) {
      gpus.add(driver);
    }
  } catch (const Error& error) {
    if (error.code() != Errc::no_device) {
      throw;
    }
  }

  const Auto::Options& options_;
  Runtime& runtime_;
  Call call_;
  Request request_;
  Gpus with_code_;
  Gpus without_code_;
};

}  // namespace automatic

HETERO_DETAIL_INLINE std::vector<DriverPort> InternalsOf<Auto>::open(const Auto::Options& options, Runtime& runtime,
                                                                     const Call& call) {
  return automatic::Opener{options, runtime, call}.open();
}

}  // namespace hetero::detail

#if defined(HETERO_DETAIL_SOURCE)
template hetero::Manager<hetero::Auto>::Manager(const Options&, detail::Site);
#endif
