// Start-up, drivers, devices and contexts.
#include "engine.hpp"
#include "entry.hpp"

namespace soft_ze {
namespace {

bool broken() { return state().pose.machine == "broken"; }

template <std::size_t Size>
void set_text(char (&out)[Size], const std::string& text) {
  out[text.copy(out, Size - 1)] = '\0';
}

ze_result_t init(ze_init_flags_t flags) {
  require(flags == 0, Rule::init, "flags here hide devices from the rest of the process");
  return broken() ? ZE_RESULT_ERROR_UNINITIALIZED : ZE_RESULT_SUCCESS;
}

void get_drivers(std::uint32_t* count, ze_driver_handle_t* out) {
  require(!broken(), Rule::init, "zeInit failed");
  state().found_by_get |= out != nullptr;
  enumerate(count, out, state().driver_count, [](auto& handle, std::size_t i) { give(&handle, state().drivers[i]); });
}

struct InitDesc {
  std::uint32_t stype;
  const void* next;
  std::uint32_t flags;
};

ze_result_t init_drivers(std::uint32_t* count, ze_driver_handle_t* out, InitDesc* desc) {
  require(desc->stype == 0x00020021 && desc->next == nullptr, Rule::structure, "wrong stype or pNext");
  std::vector<Driver*> found;
  for (Driver& driver : std::span{state().drivers}.first(state().driver_count)) {
    const std::uint32_t type = driver.devices[0].product.type == ZE_DEVICE_TYPE_VPU ? 2 : 1;
    if (driver.version >= api(10) && (desc->flags & type) != 0) {
      found.push_back(&driver);
    }
  }
  state().found_by_init |= out != nullptr && !found.empty();
  enumerate(count, out, found.size(), [&](auto& handle, std::size_t i) { give(&handle, *found[i]); });
  return found.empty() ? ZE_RESULT_ERROR_UNINITIALIZED : ZE_RESULT_SUCCESS;
}

void get_api_version(ze_driver_handle_t driver, ze_api_version_t* out) {
  *out = static_cast<ze_api_version_t>(find_driver(driver).version);
}

// No check of the stype: newer loaders make this call themselves, with a structure that they have not filled in.
void get_driver_properties(ze_driver_handle_t driver, ze_driver_properties_t* out) {
  out->driverVersion = find_driver(driver).version;
  out->uuid = {};
  out->uuid.id[0] = static_cast<std::uint8_t>(1 + (&find_driver(driver) - state().drivers.data()));
}

void get_extensions(ze_driver_handle_t driver, std::uint32_t* count, ze_driver_extension_properties_t* out) {
  enumerate(count, out, find_driver(driver).relaxed_limits ? 1 : 0, [](auto& extension, std::size_t) {
    set_text(extension.name, ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME);
    extension.version = api(0);
  });
}

void get_devices(ze_driver_handle_t handle, std::uint32_t* count, ze_device_handle_t* out) {
  Driver& driver = find_driver(handle);
  enumerate(count, out, driver.device_count, [&](auto& device, std::size_t i) { give(&device, driver.devices[i]); });
}

void get_device_properties(ze_device_handle_t device, ze_device_properties_t* properties) {
  const Product& product = find_device(device).product;
  const bool in_ticks = properties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
  require(!in_ticks || find_device(device).driver->version >= api(2), Rule::version, "the stype is too new");
  auto& out = checked(
      properties, in_ticks ? properties->stype : ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES) = {.stype = properties->stype};
  out.type = product.type;
  out.vendorId = product.vendor;
  out.flags = product.integrated ? std::uint32_t{ZE_DEVICE_PROPERTY_FLAG_INTEGRATED} : 0;
  out.maxMemAllocSize = product.max_allocation;
  out.numThreadsPerEU = 7;
  out.physicalEUSimdWidth = 8;
  out.numEUsPerSubslice = 16;
  out.numSubslicesPerSlice = 6;
  out.numSlices = static_cast<std::uint32_t>(product.groups.size());
  out.timerResolution = in_ticks ? ticks_per_microsecond * 1'000'000 : 1000 / ticks_per_microsecond;
  out.timestampValidBits = timestamp_bits;
  out.kernelTimestampValidBits = 32;
  set_text(out.name, "Software " + product.name);
}

void get_compute_properties(ze_device_handle_t device, ze_device_compute_properties_t* properties) {
  auto& out = checked(properties, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES) = {.stype = properties->stype};
  out.maxTotalGroupSize = out.maxGroupSizeX = out.maxGroupSizeY = out.maxGroupSizeZ = 512;
  out.maxGroupCountX = out.maxGroupCountY = out.maxGroupCountZ = UINT32_MAX;
  out.maxSharedLocalMemory = find_device(device).product.local_memory;
  out.numSubGroupSizes = 3;
  std::ranges::copy(std::array{8U, 16U, 32U}, out.subGroupSizes);
}

void get_module_properties(ze_device_handle_t device, ze_device_module_properties_t* properties) {
  const Product& product = find_device(device).product;
  if (product.type != ZE_DEVICE_TYPE_GPU) {
    throw Refusal{ZE_RESULT_ERROR_UNSUPPORTED_FEATURE};
  }
  auto& out = checked(properties, ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES) = {.stype = properties->stype};
  out.spirvVersionSupported = api(2);
  out.flags = ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS | (product.fp64 ? std::uint32_t{ZE_DEVICE_MODULE_FLAG_FP64} : 0);
  constexpr ze_device_fp_flags_t rounded = ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT;
  constexpr ze_device_fp_flags_t ieee =
      ZE_DEVICE_FP_FLAG_DENORM | ZE_DEVICE_FP_FLAG_INF_NAN | ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST;
  // Like Intel's driver, this one claims correct division only beside FP64.
  out.fp32flags = (product.fp64 ? ieee | rounded : ieee) & ~product.fp32_lacks;
  out.fp64flags = (product.fp64 ? ieee | rounded : 0) & ~product.fp64_lacks;
  out.maxArgumentsSize = 2048;
}

void get_groups(ze_device_handle_t device, std::uint32_t* count, ze_command_queue_group_properties_t* out) {
  const auto& groups = find_device(device).product.groups;
  enumerate(count, out, groups.size(), [&](auto& group, std::size_t i) {
    checked(&group, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES).flags = groups[i].flags;
    group.maxMemoryFillPatternSize = groups[i].max_pattern;
    group.numQueues = groups[i].queues;
  });
}

void get_memories(ze_device_handle_t device, std::uint32_t* count, ze_device_memory_properties_t* out) {
  enumerate(count, out, 1, [&](auto& memory, std::size_t) {
    checked(&memory, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES).totalSize = find_device(device).product.memory;
    set_text(memory.name, "DDR");
  });
}

void get_access(ze_device_handle_t device, ze_device_memory_access_properties_t* properties) {
  constexpr ze_memory_access_cap_flags_t plain = ZE_MEMORY_ACCESS_CAP_FLAG_RW;
  constexpr ze_memory_access_cap_flags_t atomic = plain | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
  auto& out = checked(properties, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES) = {.stype = properties->stype};
  out.hostAllocCapabilities = find_device(device).product.host_atomics ? atomic : plain;
  out.deviceAllocCapabilities = out.sharedSingleDeviceAllocCapabilities = atomic;
}

void can_access_peer(ze_device_handle_t device, ze_device_handle_t peer, ze_bool_t* out) {
  const Driver* driver = find_device(device).driver;
  require(driver == find_device(peer).driver, Rule::context, "the devices belong to two drivers");
  *out = static_cast<ze_bool_t>(device == peer || driver->peer_access);
}

void get_timestamps(ze_device_handle_t device, std::uint64_t* host, std::uint64_t* ticks) {
  find_device(device);
  *host = static_cast<std::uint64_t>(std::chrono::steady_clock::now().time_since_epoch().count());
  *ticks = device_ticks();
}

ze_result_t get_status(ze_device_handle_t device) {
  const Driver& driver = *find_device(device).driver;
  if (driver.version <= api(3)) {
    return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;  // as release 22.43 does
  }
  if (driver.hung) {
    lose(driver);
  }
  return driver.hung ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_SUCCESS;
}

void create_context(ze_driver_handle_t handle, const ze_context_desc_t* desc, ze_context_handle_t* out) {
  checked(desc, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
  require(!state().found_by_get || !state().found_by_init, Rule::init, "zeDriverGet and zeInitDrivers were both used");
  Driver& driver = find_driver(handle);
  auto& context = create<Context>(nullptr);
  context.driver = &driver;
  give(out, context);
}

void destroy_context(ze_context_handle_t context) { destroy(find<Context>(context), Rule::children_first); }
void get_context_status(ze_context_handle_t context) { require_alive(find<Context>(context)); }

}  // namespace

void install(ze_global_dditable_t& table, std::uint32_t version) {
  serve<"zeInit", init>(table.pfnInit);
  if (version >= api(10)) {
    serve<"zeInitDrivers", init_drivers>(later_slot<std::uint32_t*, ze_driver_handle_t*, InitDesc*>(&table, 1));
  }
}

void install(ze_driver_dditable_t& table, std::uint32_t /*version*/) {
  serve<"zeDriverGet", get_drivers>(table.pfnGet);
  serve<"zeDriverGetApiVersion", get_api_version>(table.pfnGetApiVersion);
  serve<"zeDriverGetProperties", get_driver_properties>(table.pfnGetProperties);
  serve<"zeDriverGetExtensionProperties", get_extensions>(table.pfnGetExtensionProperties);
}

void install(ze_device_dditable_t& table, std::uint32_t /*version*/) {
  serve<"zeDeviceGet", get_devices>(table.pfnGet);
  serve<"zeDeviceGetProperties", get_device_properties>(table.pfnGetProperties);
  serve<"zeDeviceGetComputeProperties", get_compute_properties>(table.pfnGetComputeProperties);
  serve<"zeDeviceGetModuleProperties", get_module_properties>(table.pfnGetModuleProperties);
  serve<"zeDeviceGetCommandQueueGroupProperties", get_groups>(table.pfnGetCommandQueueGroupProperties);
  serve<"zeDeviceGetMemoryProperties", get_memories>(table.pfnGetMemoryProperties);
  serve<"zeDeviceGetMemoryAccessProperties", get_access>(table.pfnGetMemoryAccessProperties);
  serve<"zeDeviceCanAccessPeer", can_access_peer>(table.pfnCanAccessPeer);
  serve<"zeDeviceGetStatus", get_status>(table.pfnGetStatus);
  serve<"zeDeviceGetGlobalTimestamps", get_timestamps>(table.pfnGetGlobalTimestamps);
}

void install(ze_context_dditable_t& table, std::uint32_t /*version*/) {
  serve<"zeContextCreate", create_context>(table.pfnCreate);
  serve<"zeContextDestroy", destroy_context>(table.pfnDestroy);
  serve<"zeContextGetStatus", get_context_status>(table.pfnGetStatus);
}

}  // namespace soft_ze
