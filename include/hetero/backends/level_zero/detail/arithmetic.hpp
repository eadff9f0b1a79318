// Whether a device's floating-point arithmetic gives the host's bits.
#pragma once

#include <hetero/backends/level_zero/detail/device.hpp>
#include <hetero/backends/level_zero/detail/spirv.hpp>

namespace hetero::detail::ze {

/// Intel's driver sets the flag only for hardware that rounds so. Its compiler does it in software on the rest.
inline bool rounds_divide_and_sqrt(const Device& device, ze_device_fp_flags_t flags) noexcept {
  return (flags & ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT) != 0 || device.is_intel_gpu();
}

/// Throws `unsupported` if a kernel that declares `module` could get other results than on the host.
inline void require_exact_arithmetic(const Device& device, const Declarations& module, const Call& call) {
  const auto check = [&](const char* type, const FloatUse& use, ze_device_fp_flags_t flags) {
    const auto require = [&](bool present, const char* feature) {
      if (!present) {
        call.fail(Errc::unsupported, "the kernel uses ", type, ", for which the device lacks ", feature);
      }
    };
    if (use.any) {
      require((flags & ZE_DEVICE_FP_FLAG_DENORM) != 0, "subnormal numbers");
      require((flags & ZE_DEVICE_FP_FLAG_INF_NAN) != 0, "infinities and NaNs");
      require((flags & ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST) != 0, "rounding to nearest");
      require(!use.divides_or_roots || rounds_divide_and_sqrt(device, flags), "correctly rounded division and sqrt");
    }
  };
  // A device that has no SPIR-V, or no double precision, is refused when the module is built.
  if (device.modules.spirvVersionSupported != 0) {
    check("float", module.fp32, device.modules.fp32flags);
  }
  if ((device.modules.flags & ZE_DEVICE_MODULE_FLAG_FP64) != 0) {
    check("double", module.fp64, device.modules.fp64flags);
  }
}

}  // namespace hetero::detail::ze
