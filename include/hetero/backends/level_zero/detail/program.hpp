// A module as the driver has built it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/backends/level_zero/detail/device.hpp>
#include <hetero/backends/level_zero/detail/spirv.hpp>
#include <span>
#include <string>
#include <string_view>

namespace hetero::detail::ze {

struct Program : gpu::Program {
  Program(const DeviceState& owner, std::span<const std::byte> spirv, const std::string& flags, const Call& call)
      : gpu::Program{owner}, device{Device::of(owner)} {
    const Declarations module = SpirvReader::read(spirv, call);
    kernels = module.kernels;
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
    if (const Owned<ze_module_build_log_handle_t> owned_log{log, {&api, api.zeModuleBuildLogDestroy.raw}}) {
      std::size_t size = 0;
      api.zeModuleBuildLogGetString(call, log, &size, nullptr);
      build_log.resize(size);
      api.zeModuleBuildLogGetString(call, log, &size, build_log.data());
      build_log.erase(build_log.find_last_not_of(std::string_view{"\n\0", 2}) + 1);
    }
    if (result == ZE_RESULT_SUCCESS) {
      return;
    }
    const auto refuse_without = [&](bool needed, ze_device_module_flags_t flag, const char* feature) {
      if (needed && (device.modules.flags & flag) == 0) {
        api.zeModuleCreate.fail(
            result, Errc::unsupported, call,
            concat("; the module uses ", feature, ", which the device lacks; the build log says: ", build_log));
      }
    };
    refuse_without(module.needs_fp64, ZE_DEVICE_MODULE_FLAG_FP64, "double precision");
    refuse_without(module.needs_int64_atomics, ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS, "64-bit atomics");
    api.zeModuleCreate.fail(result, code_of(result), call, "; the build log says: " + build_log);
  }

  const gpu::Signature& signature(std::string_view name, const Call& call) const {
    if (find(name) == nullptr) {
      fail_unknown(name, call);
    }
    return *find(name);
  }

  const Device& device;
  Owned<ze_module_handle_t> handle;
};

}  // namespace hetero::detail::ze
