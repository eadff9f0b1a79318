// One driver and the context that all of a Manager's objects on it share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hetero/backends/level_zero/detail/handle.hpp>
#include <hetero/detail/base/ref.hpp>
#include <memory>
#include <string>
#include <string_view>

namespace hetero::detail::ze {

class DriverContext : Immovable {
 public:
  /// Creates a context, unless the user has given one.
  DriverContext(const std::string& loader, ze_driver_handle_t handle, ze_context_handle_t adopted, const Call& call)
      : api{loader, call}, driver{handle}, context{adopted} {
    ze_api_version_t reported{};
    api.zeDriverGetApiVersion(call, driver, &reported);
    version = static_cast<std::uint32_t>(reported);
    const auto extensions =
        enumerate(api.zeDriverGetExtensionProperties, ze_driver_extension_properties_t{}, call, driver);
    relaxed_limits = std::ranges::any_of(extensions, [](const auto& extension) {
      return std::string_view{extension.name} == ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME;
    });
    if (adopted == nullptr) {
      const auto desc = blank<ze_context_desc_t>(ZE_STRUCTURE_TYPE_CONTEXT_DESC);
      own_context_ = create(api, api.zeContextCreate, api.zeContextDestroy, call, driver, &desc);
      context = own_context_.get();
    }
  }

  /// Where an address is, as far as this driver knows.
  struct Place {
    bool known = false;
    /// Null for host memory.
    ze_device_handle_t device = nullptr;
  };

  Place place_of(const void* pointer, const Call& call) const {
    auto properties = blank<ze_memory_allocation_properties_t>(ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES);
    ze_device_handle_t device = nullptr;
    api.zeMemGetAllocProperties(call, context, pointer, &properties, &device);
    return {properties.type != ZE_MEMORY_TYPE_UNKNOWN, properties.type == ZE_MEMORY_TYPE_HOST ? nullptr : device};
  }

  /// Pinned memory for timestamps, which must not outlive this.
  std::shared_ptr<std::uint64_t[]> allocate_ticks(std::size_t count, const Call& call) const {
    const auto desc = blank<ze_host_mem_alloc_desc_t>(ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
    void* memory = nullptr;
    api.zeMemAllocHost(call, context, &desc, count * sizeof(std::uint64_t), alignof(std::uint64_t), &memory);
    return {static_cast<std::uint64_t*>(memory), [this](std::uint64_t* start) { free(start); }};
  }

  /// Frees the allocation that `memory` is in.
  void free(void* memory) const noexcept {
    if (void* start = nullptr; api.may_destroy()) {
      const bool found = api.zeMemGetAddressRange.raw(context, memory, &start, nullptr) == ZE_RESULT_SUCCESS;
      api.zeMemFree.raw(context, found ? start : memory);
    }
  }

  const Api api;
  ze_driver_handle_t driver;
  ze_context_handle_t context;
  std::uint32_t version = 0;
  /// Whether an allocation may be larger than a device's `maxMemAllocSize`.
  bool relaxed_limits = false;

 private:
  Owned<ze_context_handle_t> own_context_;
};

}  // namespace hetero::detail::ze
