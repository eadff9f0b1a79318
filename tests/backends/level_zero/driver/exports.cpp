// The exports through which the loader finds the driver.
#include <type_traits>

#include "tables.hpp"

namespace {

template <class Table>
ze_result_t fill_table(ze_api_version_t requested, Table* table) {
  const auto version = static_cast<std::uint32_t>(requested);
  if (version >> 16U != 1) {
    return ZE_RESULT_ERROR_UNSUPPORTED_VERSION;
  }
  if constexpr (!std::is_void_v<Table>) {
    soft_ze::install(*table, version);
  }
  return ZE_RESULT_SUCCESS;
}

}  // namespace

// The symbol is named by a label, so that it needs no declaration from the headers, which differ between versions.
#define SOFT_ZE_TABLE(name, Table)                                                          \
  ze_result_t name(ze_api_version_t, std::add_pointer_t<Table>) asm(#name "ProcAddrTable"); \
  ze_result_t name(ze_api_version_t version, std::add_pointer_t<Table> table) { return fill_table(version, table); }

// NOLINTBEGIN(misc-use-internal-linkage,readability-identifier-naming): the loader looks these names up
SOFT_ZE_TABLE(zeGetGlobal, ze_global_dditable_t)
SOFT_ZE_TABLE(zeGetDriver, ze_driver_dditable_t)
SOFT_ZE_TABLE(zeGetDevice, ze_device_dditable_t)
SOFT_ZE_TABLE(zeGetContext, ze_context_dditable_t)
SOFT_ZE_TABLE(zeGetMem, ze_mem_dditable_t)
SOFT_ZE_TABLE(zeGetCommandQueue, ze_command_queue_dditable_t)
SOFT_ZE_TABLE(zeGetCommandList, ze_command_list_dditable_t)
SOFT_ZE_TABLE(zeGetFence, ze_fence_dditable_t)
SOFT_ZE_TABLE(zeGetEventPool, ze_event_pool_dditable_t)
SOFT_ZE_TABLE(zeGetEvent, ze_event_dditable_t)
SOFT_ZE_TABLE(zeGetModule, ze_module_dditable_t)
SOFT_ZE_TABLE(zeGetModuleBuildLog, ze_module_build_log_dditable_t)
SOFT_ZE_TABLE(zeGetKernel, ze_kernel_dditable_t)

// The loader refuses a driver that lacks one of these, though they may stay empty.
SOFT_ZE_TABLE(zeGetDeviceExp, void)
SOFT_ZE_TABLE(zeGetImage, void)
SOFT_ZE_TABLE(zeGetImageExp, void)
SOFT_ZE_TABLE(zeGetEventExp, void)
SOFT_ZE_TABLE(zeGetKernelExp, void)
SOFT_ZE_TABLE(zeGetSampler, void)
SOFT_ZE_TABLE(zeGetPhysicalMem, void)
SOFT_ZE_TABLE(zeGetVirtualMem, void)
SOFT_ZE_TABLE(zeGetFabricVertexExp, void)
SOFT_ZE_TABLE(zeGetFabricEdgeExp, void)
SOFT_ZE_TABLE(zesGetDriver, void)
SOFT_ZE_TABLE(zesGetDevice, void)
SOFT_ZE_TABLE(zesGetScheduler, void)
SOFT_ZE_TABLE(zesGetPerformanceFactor, void)
SOFT_ZE_TABLE(zesGetPower, void)
SOFT_ZE_TABLE(zesGetFrequency, void)
SOFT_ZE_TABLE(zesGetEngine, void)
SOFT_ZE_TABLE(zesGetStandby, void)
SOFT_ZE_TABLE(zesGetFirmware, void)
SOFT_ZE_TABLE(zesGetMemory, void)
SOFT_ZE_TABLE(zesGetFabricPort, void)
SOFT_ZE_TABLE(zesGetTemperature, void)
SOFT_ZE_TABLE(zesGetPsu, void)
SOFT_ZE_TABLE(zesGetFan, void)
SOFT_ZE_TABLE(zesGetLed, void)
SOFT_ZE_TABLE(zesGetRas, void)
SOFT_ZE_TABLE(zesGetDiagnostics, void)
SOFT_ZE_TABLE(zetGetDevice, void)
SOFT_ZE_TABLE(zetGetContext, void)
SOFT_ZE_TABLE(zetGetCommandList, void)
SOFT_ZE_TABLE(zetGetModule, void)
SOFT_ZE_TABLE(zetGetKernel, void)
SOFT_ZE_TABLE(zetGetMetricGroup, void)
SOFT_ZE_TABLE(zetGetMetricGroupExp, void)
SOFT_ZE_TABLE(zetGetMetric, void)
SOFT_ZE_TABLE(zetGetMetricStreamer, void)
SOFT_ZE_TABLE(zetGetMetricQueryPool, void)
SOFT_ZE_TABLE(zetGetMetricQuery, void)
SOFT_ZE_TABLE(zetGetTracerExp, void)
SOFT_ZE_TABLE(zetGetDebug, void)
// NOLINTEND(misc-use-internal-linkage,readability-identifier-naming)
