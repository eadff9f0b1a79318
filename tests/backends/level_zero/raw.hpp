// A context used through the raw API, with the software driver posing as a test asks.
#pragma once

#include <dlfcn.h>
#include <level_zero/ze_api.h>
#include <level_zero/ze_ddi.h>

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "backends/level_zero/driver/control.hpp"
#include "backends/level_zero/spirv_files.hpp"
#include "support/catch.hpp"

namespace raw {

inline void ok(ze_result_t result) { REQUIRE(result == ZE_RESULT_SUCCESS); }

/// Whether the driver has reported `rule`, and nothing else, since it was last asked.
inline bool caught(soft_ze::Rule rule) {
  const auto violations = soft_ze::take_violations();
  for (const auto& violation : violations) {
    if (violation.rule != rule) {
      return false;
    }
  }
  return !violations.empty();
}

/// The loader stands in the way of some mistakes, so those go straight to the driver's table.
template <class Function, class Table>
Function* driver_slot(const char* getter, std::size_t index) {
  std::array<Function*, 128> slots{};
  void* driver = dlopen("libsoft_ze_exports.so", RTLD_NOW | RTLD_NOLOAD);
  auto* get = reinterpret_cast<ze_result_t (*)(ze_api_version_t, Table*)>(dlsym(driver, getter));
  ok(get(static_cast<ze_api_version_t>(ZE_MAKE_VERSION(1, 10)), reinterpret_cast<Table*>(slots.data())));
  return slots[index];
}

/// Owns whatever it creates. Work that is still pending at the end is dropped.
class Machine {
 public:
  std::vector<ze_driver_handle_t> drivers;
  std::vector<ze_device_handle_t> devices;  ///< Of the first driver.
  ze_context_handle_t context = nullptr;

  explicit Machine(const soft_ze::Pose& pose = {.pace = soft_ze::Pace::on_demand}) {
    soft_ze::pose(pose);
    ok(zeInit(0));
    std::uint32_t count = 0;
    ok(zeDriverGet(&count, nullptr));
    drivers.resize(count);
    ok(zeDriverGet(&count, drivers.data()));
    count = 0;
    ok(zeDeviceGet(drivers[0], &count, nullptr));
    devices.resize(count);
    ok(zeDeviceGet(drivers[0], &count, devices.data()));
    context = new_context();
  }
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  ~Machine() {
    soft_ze::lose_device();
    for (; !undo_.empty(); undo_.pop_back()) {
      undo_.back()();
    }
    CHECK(soft_ze::take_violations().empty());
    CHECK(soft_ze::live_objects().empty());
  }

  ze_context_handle_t new_context() {
    const ze_context_desc_t desc{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    return own(zeContextDestroy, zeContextCreate, drivers[0], &desc);
  }

  ze_command_list_handle_t immediate(std::uint32_t ordinal = 0, std::uint32_t flags = 0) {
    const ze_command_queue_desc_t desc{ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, nullptr, ordinal, 0, flags};
    return own(zeCommandListDestroy, zeCommandListCreateImmediate, context, devices[0], &desc);
  }

  ze_command_list_handle_t regular(std::uint32_t ordinal = 0) {
    const ze_command_list_desc_t desc{ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC, nullptr, ordinal};
    return own(zeCommandListDestroy, zeCommandListCreate, context, devices[0], &desc);
  }

  ze_command_queue_handle_t queue() {
    const ze_command_queue_desc_t desc{ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC};
    return own(zeCommandQueueDestroy, zeCommandQueueCreate, context, devices[0], &desc);
  }

  ze_fence_handle_t fence(ze_command_queue_handle_t queue) {
    const ze_fence_desc_t desc{ZE_STRUCTURE_TYPE_FENCE_DESC};
    return own(zeFenceDestroy, zeFenceCreate, queue, &desc);
  }

  ze_event_handle_t event(ze_event_scope_flags_t scope = ZE_EVENT_SCOPE_FLAG_HOST,
                          ze_event_pool_flags_t flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE) {
    const ze_event_pool_desc_t pool_desc{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr, flags, 1};
    auto* pool = own(zeEventPoolDestroy, zeEventPoolCreate, context, &pool_desc, 0U, nullptr);
    const ze_event_desc_t desc{ZE_STRUCTURE_TYPE_EVENT_DESC, nullptr, 0, scope, scope};
    return own(zeEventDestroy, zeEventCreate, pool, &desc);
  }

  int* device_ints(std::size_t count, std::size_t device = 0, const void* extension = nullptr) {
    const ze_device_mem_alloc_desc_t desc{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, extension};
    void* pointer = nullptr;
    ok(zeMemAllocDevice(context, &desc, count * sizeof(int), 0, devices[device], &pointer));
    return own_memory(pointer);
  }

  int* host_ints(std::size_t count) {
    const ze_host_mem_alloc_desc_t desc{ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    void* pointer = nullptr;
    ok(zeMemAllocHost(context, &desc, count * sizeof(int), 0, &pointer));
    return own_memory(pointer);
  }

  ze_result_t build(const std::string& file, ze_module_handle_t* module, ze_module_build_log_handle_t* log) {
    const auto spirv = read_spirv(file);
    const ze_module_desc_t desc{ZE_STRUCTURE_TYPE_MODULE_DESC, nullptr, ZE_MODULE_FORMAT_IL_SPIRV, spirv.size(),
                                spirv.data()};
    return zeModuleCreate(context, devices[0], &desc, module, log);
  }

  /// A kernel of basic.cl, with groups of `group_size` unless that is 0.
  ze_kernel_handle_t kernel(const char* name, std::uint32_t group_size = 1) {
    ze_module_handle_t module = nullptr;
    ok(build("basic", &module, nullptr));
    undo_.emplace_back([module] { zeModuleDestroy(module); });
    const ze_kernel_desc_t desc{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, name};
    auto* kernel = own(zeKernelDestroy, zeKernelCreate, module, &desc);
    if (group_size != 0) {
      ok(zeKernelSetGroupSize(kernel, group_size, 1, 1));
    }
    return kernel;
  }

  void finish(ze_command_list_handle_t list) {
    auto* done = event();
    ok(zeCommandListAppendBarrier(list, done, 0, nullptr));
    ok(zeEventHostSynchronize(done, UINT64_MAX));
  }

 private:
  template <class Handle, class Create, class... Args>
  Handle own(ze_result_t (*destroy)(Handle), Create create, Args... args) {
    Handle handle = nullptr;
    ok(create(args..., &handle));
    undo_.emplace_back([=] { destroy(handle); });
    return handle;
  }

  int* own_memory(void* pointer) {
    undo_.emplace_back([owner = context, pointer] { zeMemFree(owner, pointer); });
    return static_cast<int*>(pointer);
  }

  std::vector<std::function<void()>> undo_;
};

inline ze_result_t copy(ze_command_list_handle_t list, int* to, const int* from, std::size_t count = 1,
                        ze_event_handle_t signal = nullptr) {
  return zeCommandListAppendMemoryCopy(list, to, from, count * sizeof(int), signal, 0, nullptr);
}

inline ze_result_t fill(ze_command_list_handle_t list, int* to, int value, std::size_t count = 1) {
  return zeCommandListAppendMemoryFill(list, to, &value, sizeof value, count * sizeof(int), nullptr, 0, nullptr);
}

inline void barrier(ze_command_list_handle_t list) { ok(zeCommandListAppendBarrier(list, nullptr, 0, nullptr)); }

template <class T>
ze_result_t set(ze_kernel_handle_t kernel, std::uint32_t index, T value) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion): T may be a pointer
  return zeKernelSetArgumentValue(kernel, index, sizeof(T), &value);
}

inline ze_result_t launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel, std::uint32_t groups = 1) {
  const ze_group_count_t count{groups, 1, 1};
  return zeCommandListAppendLaunchKernel(list, kernel, &count, nullptr, 0, nullptr);
}

}  // namespace raw
