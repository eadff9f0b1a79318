// A module as the driver has built it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/backends/level_zero/detail/device.hpp>
#include <hetero/backends/level_zero/detail/spirv.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hetero::detail::ze {

/// It keeps the driver's objects alive but not the Manager's threads, so a command may drop the last reference.
struct Program : Immovable {
  Program(const DeviceState& owner, std::span<const std::byte> spirv, const std::string& flags, const Call& call)
      : memory{owner.memory},
        device{Device::of(owner)},
        index{owner.index},
        declarations{SpirvReader::read(spirv, call)} {
    if (device.modules.spirvVersionSupported == 0 || !device.compute_group.computes) {
      call.fail(Errc::unsupported, "device ", index, " (", owner.properties.name, ") does not run SPIR-V");
    }
    const bool large_buffers = owner.properties.max_allocation > 4 * gib;
    const std::string all_flags = large_buffers ? "-ze-opt-greater-than-4GB-buffer-required " + flags : flags;
    auto desc = blank<ze_module_desc_t>(ZE_STRUCTURE_TYPE_MODULE_DESC);
    desc.format = ZE_MODULE_FORMAT_IL_SPIRV;
    desc.inputSize = spirv.size();
    desc.pInputModule = reinterpret_cast<const std::uint8_t*>(spirv.data());
    desc.pBuildFlags = all_flags.c_str();

    const Api& api = device.api();
    ze_module_handle_t built = nullptr;
    ze_module_build_log_handle_t log = nullptr;
    const ze_result_t result = api.zeModuleCreate.raw(device.driver->context, device.handle, &desc, &built, &log);
    handle = {result == ZE_RESULT_SUCCESS ? built : nullptr, {&api, api.zeModuleDestroy.raw}};
    read_log({log, {&api, api.zeModuleBuildLogDestroy.raw}}, call);
    if (result != ZE_RESULT_SUCCESS) {
      const std::string lack = missing_feature();
      api.zeModuleCreate.fail(result, lack.empty() ? code_of(result) : Errc::unsupported, call,
                              concat(lack, "; the build log says: ", build_log));
    }
  }

  const std::vector<Parameter>& parameters_of(std::string_view kernel, const Call& call) const {
    if (const auto found = declarations.kernels.find(kernel); found != declarations.kernels.end()) {
      return found->second;
    }
    std::string names;
    for (const auto& other : declarations.kernels) {
      names += concat(names.empty() ? "" : ", ", other.first);
    }
    call.fail(Errc::invalid_argument, "the module has no kernel \"", kernel, "\"; it has ",
              names.empty() ? "none" : names);
  }

  const Ref<Pool> memory;  // owns `device`
  const Device& device;
  const std::size_t index;
  const Declarations declarations;
  std::string build_log;
  Owned<ze_module_handle_t> handle;

 private:
  void read_log(const Owned<ze_module_build_log_handle_t>& log, const Call& call) {
    if (std::size_t size = 0; log) {
      device.api().zeModuleBuildLogGetString(call, log.get(), &size, nullptr);
      build_log.resize(size);
      device.api().zeModuleBuildLogGetString(call, log.get(), &size, build_log.data());
      build_log.erase(build_log.find_last_not_of(std::string_view{"\n\0", 2}) + 1);
    }
  }

  const char* missing_feature() const noexcept {
    if (declarations.needs_fp64 && (device.modules.flags & ZE_DEVICE_MODULE_FLAG_FP64) == 0) {
      return "; the module uses double precision, which the device lacks";
    }
    if (declarations.needs_int64_atomics && (device.modules.flags & ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS) == 0) {
      return "; the module uses 64-bit atomics, which the device lacks";
    }
    return "";
  }
};

}  // namespace hetero::detail::ze
