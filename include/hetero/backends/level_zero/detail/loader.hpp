// The Level Zero loader, opened at run time, and its results as errors.
#pragma once

#include <level_zero/ze_api.h>
#include <cstdint>
#include <hetero/backends/gpu/driver_function.hpp>
#include <string>

namespace hetero::detail::ze {

inline Errc code_of(ze_result_t result) noexcept {
  switch (result) {
    case ZE_RESULT_ERROR_DEVICE_LOST:
      return Errc::device_lost;
    case ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY:
    case ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY:
      return Errc::out_of_memory;
    case ZE_RESULT_ERROR_UNSUPPORTED_FEATURE:
    case ZE_RESULT_ERROR_UNSUPPORTED_SIZE:
    case ZE_RESULT_ERROR_UNSUPPORTED_VERSION:
      return Errc::unsupported;
    case ZE_RESULT_ERROR_INVALID_ARGUMENT:
    case ZE_RESULT_ERROR_MODULE_BUILD_FAILURE:
    case ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED:
      return Errc::invalid_argument;
    default:
      return Errc::system;
  }
}

}  // namespace hetero::detail::ze

template <>
struct hetero::detail::gpu::ResultTraits<ze_result_t> {
  static Errc code(ze_result_t result) noexcept { return ze::code_of(result); }
  static Hex text(ze_result_t result) noexcept { return Hex{result}; }
};

namespace hetero::detail::ze {

using gpu::Function;

// From later versions of the specification than the oldest headers that we build with.
struct InitDriversDesc {
  std::uint32_t stype = 0x00020021;
  const void* next = nullptr;
  std::uint32_t driver_types = UINT32_MAX;
};
inline constexpr ze_command_queue_flags_t in_order_queue = 1U << 1U;

/// The API version 1.`minor`, as a driver reports it.
constexpr std::uint32_t api_version(std::uint32_t minor) noexcept { return (1U << 16U) | minor; }

/// The loader, as opened by this process.
struct Api : gpu::DriverLibrary {
  Api(const std::string& path, const Call& call) : DriverLibrary{path, "Level Zero loader", call} {}

  /// A forked child must leave its parent's objects alone, and a static destructor may come after the loader's.
  bool may_destroy() const noexcept {
    return !process.forked() && (tearing_down.raw == nullptr || !tearing_down.raw());
  }

  // Older loaders lack these three.
  Function<bool()> tearing_down = optional("zelCheckIsLoaderInTearDown");
  Function<ze_result_t(std::uint32_t*, ze_driver_handle_t*, InitDriversDesc*)> zeInitDrivers =
      optional("zeInitDrivers");
  Function<ze_result_t(ze_command_list_handle_t, std::uint64_t)> zeCommandListHostSynchronize =
      optional("zeCommandListHostSynchronize");

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name to declare
#define HETERO_DETAIL_ZE(name) Function<decltype(::name)> name = required(#name)
  HETERO_DETAIL_ZE(zeInit);
  HETERO_DETAIL_ZE(zeDriverGet);
  HETERO_DETAIL_ZE(zeDriverGetApiVersion);
  HETERO_DETAIL_ZE(zeDriverGetExtensionProperties);
  HETERO_DETAIL_ZE(zeDeviceGet);
  HETERO_DETAIL_ZE(zeDeviceGetProperties);
  HETERO_DETAIL_ZE(zeDeviceGetComputeProperties);
  HETERO_DETAIL_ZE(zeDeviceGetModuleProperties);
  HETERO_DETAIL_ZE(zeDeviceGetMemoryProperties);
  HETERO_DETAIL_ZE(zeDeviceGetMemoryAccessProperties);
  HETERO_DETAIL_ZE(zeDeviceGetCommandQueueGroupProperties);
  HETERO_DETAIL_ZE(zeDeviceCanAccessPeer);
  HETERO_DETAIL_ZE(zeDeviceGetStatus);
  HETERO_DETAIL_ZE(zeContextCreate);
  HETERO_DETAIL_ZE(zeContextDestroy);
  HETERO_DETAIL_ZE(zeMemAllocDevice);
  HETERO_DETAIL_ZE(zeMemAllocHost);
  HETERO_DETAIL_ZE(zeMemAllocShared);
  HETERO_DETAIL_ZE(zeMemFree);
  HETERO_DETAIL_ZE(zeMemGetAddressRange);
  HETERO_DETAIL_ZE(zeMemGetAllocProperties);
  HETERO_DETAIL_ZE(zeCommandQueueCreate);
  HETERO_DETAIL_ZE(zeCommandQueueDestroy);
  HETERO_DETAIL_ZE(zeCommandQueueExecuteCommandLists);
  HETERO_DETAIL_ZE(zeCommandQueueSynchronize);
  HETERO_DETAIL_ZE(zeCommandListCreate);
  HETERO_DETAIL_ZE(zeCommandListCreateImmediate);
  HETERO_DETAIL_ZE(zeCommandListDestroy);
  HETERO_DETAIL_ZE(zeCommandListClose);
  HETERO_DETAIL_ZE(zeCommandListReset);
  HETERO_DETAIL_ZE(zeCommandListAppendBarrier);
  HETERO_DETAIL_ZE(zeCommandListAppendWaitOnEvents);
  HETERO_DETAIL_ZE(zeCommandListAppendMemoryCopy);
  HETERO_DETAIL_ZE(zeCommandListAppendMemoryCopyRegion);
  HETERO_DETAIL_ZE(zeCommandListAppendMemoryFill);
  HETERO_DETAIL_ZE(zeCommandListAppendWriteGlobalTimestamp);
  HETERO_DETAIL_ZE(zeCommandListAppendLaunchKernel);
  HETERO_DETAIL_ZE(zeEventPoolCreate);
  HETERO_DETAIL_ZE(zeEventPoolDestroy);
  HETERO_DETAIL_ZE(zeEventCreate);
  HETERO_DETAIL_ZE(zeEventDestroy);
  HETERO_DETAIL_ZE(zeEventQueryStatus);
  HETERO_DETAIL_ZE(zeEventHostSynchronize);
  HETERO_DETAIL_ZE(zeEventHostReset);
  HETERO_DETAIL_ZE(zeModuleCreate);
  HETERO_DETAIL_ZE(zeModuleDestroy);
  HETERO_DETAIL_ZE(zeModuleBuildLogGetString);
  HETERO_DETAIL_ZE(zeModuleBuildLogDestroy);
  HETERO_DETAIL_ZE(zeKernelCreate);
  HETERO_DETAIL_ZE(zeKernelDestroy);
  HETERO_DETAIL_ZE(zeKernelGetProperties);
  HETERO_DETAIL_ZE(zeKernelSetArgumentValue);
  HETERO_DETAIL_ZE(zeKernelSetGroupSize);
  HETERO_DETAIL_ZE(zeKernelSetIndirectAccess);
  HETERO_DETAIL_ZE(zeKernelSuggestGroupSize);
#undef HETERO_DETAIL_ZE
};

}  // namespace hetero::detail::ze
