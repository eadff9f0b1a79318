// One device: what its driver says about it, and its memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hetero/backends/gpu/device.hpp>
#include <hetero/backends/level_zero/detail/signals.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <memory>

namespace hetero::detail::ze {

struct QueueGroup {
  std::uint32_t ordinal = 0;
  std::size_t max_pattern = 0;
  bool computes = false;
};

class Device final : public gpu::Device {
 public:
  Device(const std::shared_ptr<const DriverContext>& context, ze_device_handle_t device, const Call& call)
      : gpu::Device{context.get()}, driver{context}, handle{device} {
    // The newer structure gives the timer's rate in ticks a second; the older rounds it to whole nanoseconds.
    if (driver->version >= api_version(2)) {
      general.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
    }
    api().zeDeviceGetProperties(call, handle, &general);
    // A device that runs no kernels, such as an NPU, leaves these blank.
    const auto ask = [&](const auto& function, auto& properties) {
      if (const ze_result_t result = function.raw(handle, &properties); code_of(result) != Errc::unsupported) {
        function.check(result, call);
      }
    };
    ask(api().zeDeviceGetComputeProperties, compute);
    ask(api().zeDeviceGetModuleProperties, modules);
    auto access = blank<ze_device_memory_access_properties_t>(ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES);
    ask(api().zeDeviceGetMemoryAccessProperties, access);
    host_atomics = (access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC) != 0;
    const auto no_memory = blank<ze_device_memory_properties_t>(ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
    std::size_t memory = 0;
    for (const auto& part : enumerate(api().zeDeviceGetMemoryProperties, no_memory, call, handle)) {
      memory += part.totalSize;
    }
    memory = std::max<std::size_t>(memory, general.maxMemAllocSize);
    properties_ = {
        .name = general.name,
        .type = is_gpu() ? DeviceType::gpu : DeviceType::other,
        .compute_units = std::size_t{general.numSlices} * general.numSubslicesPerSlice * general.numEUsPerSubslice,
        .memory = memory,
        .max_allocation = driver->relaxed_limits ? memory : general.maxMemAllocSize,
        .fp64 = (modules.flags & ZE_DEVICE_MODULE_FLAG_FP64) != 0};
    limits = {.grid = {{compute.maxGroupSizeX, compute.maxGroupSizeY, compute.maxGroupSizeZ},
                       {compute.maxGroupCountX, compute.maxGroupCountY, compute.maxGroupCountZ}},
              .group_items = compute.maxTotalGroupSize,
              .local_bytes = compute.maxSharedLocalMemory};
    integrated = (general.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED) != 0;
    choose_groups(call);
  }

  static Device& of(const DeviceState& device) noexcept { return static_cast<Device&>(device.port()); }

  const Api& api() const noexcept { return driver->api; }
  bool is_gpu() const noexcept { return general.type == ZE_DEVICE_TYPE_GPU; }
  bool is_intel_gpu() const noexcept { return is_gpu() && general.vendorId == 0x8086; }

  /// Intel's GPU driver has them before the specification does.
  bool has_in_order_lists() const noexcept { return driver->version >= api_version(is_intel_gpu() ? 5 : 7); }

  /// Whether its commands can use the memory of `device`, which has the same driver. Null stands for the host.
  bool reaches(ze_device_handle_t device) const noexcept {
    return device == handle || device == nullptr || peers_.reaches(device, [&] {
      ze_bool_t reachable = 0;
      return api().zeDeviceCanAccessPeer.raw(handle, device, &reachable) == ZE_RESULT_SUCCESS && reachable != 0;
    });
  }

  Location locate(const void* pointer, const Call& call) const override {
    const auto place = driver->place_of(pointer, call);
    if (place.device == nullptr || !place.known) {
      return place.known ? Location::pinned : Location::unknown;
    }
    return reaches(place.device) ? Location::reachable : Location::other_device;
  }

  Tick clock() const noexcept {
    const std::uint32_t bits = general.timestampValidBits;
    const auto resolution = static_cast<double>(general.timerResolution);
    return {.mask = bits == 0 || bits >= 64 ? UINT64_MAX : (std::uint64_t{1} << bits) - 1,
            .nanoseconds_each = general.stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES || resolution == 0
                                    ? resolution
                                    : 1e9 / resolution};
  }

  void release(void* memory, MemoryKind /*kind*/) const noexcept override { driver->free(memory); }
  std::unique_ptr<gpu::Stream> open_stream(bool copy_engine, const Call& call) const override;

  std::byte* allocate_unaligned(MemoryKind kind, std::size_t bytes, const Call& call) const override {
    auto relaxed = blank<ze_relaxed_allocation_limits_exp_desc_t>(ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC);
    relaxed.flags = ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE;
    auto on_device = blank<ze_device_mem_alloc_desc_t>(ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
    auto on_host = blank<ze_host_mem_alloc_desc_t>(ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
    // The limit on pinned memory is that of some device of the driver, not always this one.
    if (driver->relaxed_limits && (kind == MemoryKind::pinned || bytes > general.maxMemAllocSize)) {
      (kind == MemoryKind::pinned ? on_host.pNext : on_device.pNext) = &relaxed;
    }
    void* memory = nullptr;
    const auto attempt = [&](const auto& function, auto... args) -> std::byte* {
      const ze_result_t result = function.raw(driver->context, args..., &memory);
      if (code_of(result) == Errc::out_of_memory || result == ZE_RESULT_ERROR_UNSUPPORTED_SIZE) {
        return nullptr;
      }
      function.check(result, call);
      return static_cast<std::byte*>(memory);
    };
    return kind == MemoryKind::device ? attempt(api().zeMemAllocDevice, &on_device, bytes, cache_line, handle)
           : kind == MemoryKind::pinned
               ? attempt(api().zeMemAllocHost, &on_host, bytes, cache_line)
               : attempt(api().zeMemAllocShared, &on_device, &on_host, bytes, cache_line, handle);
  }

  const std::shared_ptr<const DriverContext> driver;
  const Ref<SignalPool> signal_pool = make_ref<SignalPool>(driver);
  ze_device_handle_t handle;
  ze_device_properties_t general = blank<ze_device_properties_t>(ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
  ze_device_compute_properties_t compute =
      blank<ze_device_compute_properties_t>(ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES);
  ze_device_module_properties_t modules =
      blank<ze_device_module_properties_t>(ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES);
  /// The first group that computes, and the first that only copies. Each stands in for the other if that is missing.
  QueueGroup compute_group;
  QueueGroup copy_group;

 private:
  std::shared_ptr<const gpu::EntryPoint> build(const DeviceState& owner, const KernelCode& code,
                                               const Call& call) const override;
  std::string mover_module(unsigned unit) const override;

  bool can_address_remote(const Allocation& block) const noexcept override {
    return block.kind == MemoryKind::pinned || reaches(static_cast<const Device&>(gpu::Device::of(block)).handle);
  }

  void choose_groups(const Call& call) {
    constexpr ze_command_queue_group_property_flags_t copies = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
    constexpr ze_command_queue_group_property_flags_t computes = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
    const auto none = blank<ze_command_queue_group_properties_t>(ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES);
    const auto groups = enumerate(api().zeDeviceGetCommandQueueGroupProperties, none, call, handle);
    const auto first_with = [&](ze_command_queue_group_property_flags_t wanted, QueueGroup otherwise) {
      for (std::uint32_t ordinal = 0; ordinal < groups.size(); ++ordinal) {
        if ((groups[ordinal].flags & (wanted | computes)) == wanted) {
          return QueueGroup{ordinal, groups[ordinal].maxMemoryFillPatternSize, wanted == computes};
        }
      }
      return otherwise;
    };
    compute_group = first_with(computes, first_with(copies, {}));
    copy_group = first_with(copies, compute_group);
    has_copy_engine = copy_group.computes != compute_group.computes;
  }
};

}  // namespace hetero::detail::ze
