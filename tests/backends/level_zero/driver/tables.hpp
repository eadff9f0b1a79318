// Each fills in the slots that the driver implements, for a loader of the given API version.
#pragma once

#include <level_zero/ze_ddi.h>

#include <cstdint>

#pragma GCC visibility push(default)
namespace soft_ze {

void install(ze_global_dditable_t& table, std::uint32_t version);
void install(ze_driver_dditable_t& table, std::uint32_t version);
void install(ze_device_dditable_t& table, std::uint32_t version);
void install(ze_context_dditable_t& table, std::uint32_t version);
void install(ze_mem_dditable_t& table, std::uint32_t version);
void install(ze_command_queue_dditable_t& table, std::uint32_t version);
void install(ze_command_list_dditable_t& table, std::uint32_t version);
void install(ze_fence_dditable_t& table, std::uint32_t version);
void install(ze_event_pool_dditable_t& table, std::uint32_t version);
void install(ze_event_dditable_t& table, std::uint32_t version);
void install(ze_module_dditable_t& table, std::uint32_t version);
void install(ze_module_build_log_dditable_t& table, std::uint32_t version);
void install(ze_kernel_dditable_t& table, std::uint32_t version);

}  // namespace soft_ze
#pragma GCC visibility pop
