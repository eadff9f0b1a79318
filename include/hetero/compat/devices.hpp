// The drivers, devices and modules of the L0Manager interface.
#pragma once

#include <cstdio>
#include <hetero/compat/commands.hpp>
#include <memory>
#include <span>

// NOLINTBEGIN(readability-identifier-naming): the names are those that existing code calls
namespace l0 {

/// Compiled SPIR-V. Safe from any thread.
class L0Module {
 public:
  /// Usually made by `L0Device::create_module`.
  explicit L0Module(hetero::level_zero::Module module) noexcept : module_{std::move(module)} {}

  /// It stays ours.
  ze_module_handle_t handle() const { return hetero::level_zero::native(module_); }

  /// The numbers are the group size. Throws `invalid_argument` if there is no such kernel or all three are 0, and
  /// `out_of_range` if the device allows no such group.
  std::shared_ptr<L0Kernel> create_kernel(const char* name, std::uint32_t x, std::uint32_t y, std::uint32_t z,
                                          hetero::detail::Site site = {}) const try {
    const hetero::detail::Call call{"create_kernel", site};
    if (name == nullptr || (x | y | z) == 0) {
      call.fail(hetero::Errc::invalid_argument, "the name is null, or the group empty");
    }
    return std::make_shared<L0Kernel>(module_.kernel(name, {.group_size = {x, y, z}}, site), ze_group_count_t{x, y, z});
  } catch (const hetero::Error& error) {
    throw L0Exception{error};
  }

 private:
  hetero::level_zero::Module module_;
};

/// One GPU. Safe from any thread.
class L0Device {
  using Site = hetero::detail::Site;

 public:
  /// Usually `L0Driver::devices` gives one. Throws what `L0CommandQueue` does.
  explicit L0Device(const hetero::Device<hetero::LevelZero>& device, Site site = {})
      : device_{device}, queue_{std::make_shared<L0CommandQueue>(device, site)} {}

  ///@{
  /// The two handles stay ours.
  ze_device_handle_t device() const noexcept { return device_->handle; }
  ze_context_handle_t ctx() const noexcept { return device_->driver->context; }
  ///@}

  /// The groups that fill the device: one for each sub-slice. HDK launches so many; it is no limit.
  std::uint32_t maxGroupCount() const noexcept {
    return device_->general.numSlices * device_->general.numSubslicesPerSlice;
  }

  ///@{
  /// Items in a group, along x; and bytes of local memory in a group.
  std::uint32_t maxGroupSize() const noexcept { return device_->compute.maxGroupSizeX; }
  std::uint32_t maxSharedLocalMemory() const noexcept { return device_->compute.maxSharedLocalMemory; }
  ///@}

  /// The same one each time.
  std::shared_ptr<L0CommandQueue> command_queue() const noexcept { return queue_; }

  /// Throws the driver's error.
  std::unique_ptr<L0CommandList> create_command_list(Site site = {}) const try {
    return std::make_unique<L0CommandList>(device_.device, site);
  } catch (const hetero::Error& error) {
    throw L0Exception{error};
  }

  /// Throws as `hetero::level_zero::Module` does: `invalid_argument` for what is not SPIR-V. `log` prints the build log
  /// on stderr. If the build fails, the exception holds it either way.
  std::shared_ptr<L0Module> create_module(const std::uint8_t* spirv, std::size_t bytes, bool log = false,
                                          Site site = {}) const try {
    const auto code = std::as_bytes(std::span{spirv, spirv != nullptr ? bytes : 0});
    hetero::level_zero::Module module{device_.device, code, {}, site};
    if (log && !module.build_log().empty()) {
      std::fprintf(stderr, "%s\n", module.build_log().c_str());
    }
    return std::make_shared<L0Module>(std::move(module));
  } catch (const hetero::Error& error) {
    throw L0Exception{error};
  }

 private:
  friend class L0Manager;
  friend void* allocate_device_mem(std::size_t bytes, L0Device& device, hetero::detail::Site site);

  std::uint32_t execution_units() const { return static_cast<std::uint32_t>(device_->properties().compute_units); }

  std::uint32_t smallest_sub_group() const {
    const auto sizes = std::span{device_->compute.subGroupSizes}.first(device_->compute.numSubGroupSizes);
    return sizes.empty() ? 1U : std::ranges::min(sizes);
  }

  /// Returns false unless `memory` starts one of the driver's allocations on this device, which no pool holds.
  bool free(void* memory, const hetero::detail::Call& call) const {
    const auto& driver = *device_->driver;
    if (hetero::detail::Access::state(device_.device, call)->memory->addresses().covers(memory) ||
        driver.place_of(memory, call).device != device()) {
      return false;
    }
    void* start = nullptr;
    driver.api.zeMemGetAddressRange(call, ctx(), memory, &start, nullptr);
    if (start == memory) {
      driver.api.zeMemFree(call, ctx(), memory);
    }
    return start == memory;
  }

  hetero::detail::ze::DeviceRef device_;
  std::shared_ptr<L0CommandQueue> queue_;
};

/// The GPUs that share a driver. It never changes, and owns neither handle.
class L0Driver {
 public:
  /// With no devices. Usually `L0Manager::drivers` gives one.
  L0Driver(ze_driver_handle_t handle, ze_context_handle_t context) noexcept : driver_{handle}, context_{context} {}

  ///@{
  /// The handles and the devices live as long as the manager.
  ze_context_handle_t ctx() const noexcept { return context_; }
  ze_driver_handle_t driver() const noexcept { return driver_; }
  const std::vector<std::shared_ptr<L0Device>>& devices() const noexcept { return devices_; }
  ///@}

 private:
  friend class L0Manager;

  ze_driver_handle_t driver_;
  ze_context_handle_t context_;
  std::vector<std::shared_ptr<L0Device>> devices_;
};

/// Straight from the driver, so free it with `zeMemFree` or with `freeDeviceMem`. 0 bytes give null. Throws
/// `out_of_memory`. Safe from any thread.
inline void* allocate_device_mem(std::size_t bytes, L0Device& device, hetero::detail::Site site = {}) try {
  if (bytes == 0) {
    return nullptr;
  }
  const hetero::detail::Call call{"allocate_device_mem", site};
  const auto& [gpu, native] = device.device_;
  void* memory = native->allocate_unaligned(hetero::detail::MemoryKind::device, bytes, call);
  if (memory == nullptr) {
    gpu.trim();  // the pool's idle blocks may be in the way
    memory = native->allocate_unaligned(hetero::detail::MemoryKind::device, bytes, call);
  }
  if (memory == nullptr) {
    call.fail(hetero::Errc::out_of_memory, "device ", gpu.index(), " has no room for ", bytes, " bytes");
  }
  return memory;
} catch (const hetero::Error& error) {
  throw L0Exception{error};
}

}  // namespace l0
// NOLINTEND(readability-identifier-naming)
