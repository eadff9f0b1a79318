// The drivers, devices and modules of the L0Manager interface.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <hetero/compat/commands.hpp>
#include <memory>
#include <span>
#include <utility>
#include <vector>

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
                                          hetero::detail::Site site = {}) const {
    return hetero::detail::compat::translating_errors([&] {
      if (name == nullptr || (x | y | z) == 0) {
        hetero::detail::Call{"create_kernel", site}.fail(hetero::Errc::invalid_argument,
                                                         "the name is null, or the group empty");
      }
      return std::make_shared<L0Kernel>(module_.kernel(name, {.group_size = {x, y, z}}, site));
    });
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

  ///@{
  /// Groups in a launch and items in a group, along x; and bytes of local memory in a group.
  std::uint32_t maxGroupCount() const noexcept { return device_->compute.maxGroupCountX; }
  std::uint32_t maxGroupSize() const noexcept { return device_->compute.maxGroupSizeX; }
  std::uint32_t maxSharedLocalMemory() const noexcept { return device_->compute.maxSharedLocalMemory; }
  ///@}

  /// The same one each time.
  std::shared_ptr<L0CommandQueue> command_queue() const noexcept { return queue_; }

  /// Throws the driver's error.
  std::unique_ptr<L0CommandList> create_command_list(Site site = {}) const {
    return hetero::detail::compat::translating_errors(
        [&] { return std::make_unique<L0CommandList>(device_.device, site); });
  }

  /// Throws as `hetero::level_zero::Module` does: `invalid_argument` for what is not SPIR-V. `log` prints the build log
  /// on stderr. If the build fails, the exception holds it either way.
  std::shared_ptr<L0Module> create_module(const std::uint8_t* spirv, std::size_t bytes, bool log = false,
                                          Site site = {}) const {
    return hetero::detail::compat::translating_errors([&] {
      hetero::level_zero::Module module{
          device_.device, std::as_bytes(std::span{spirv, spirv != nullptr ? bytes : 0}), {}, site};
      if (log && !module.build_log().empty()) {
        std::fprintf(stderr, "%s\n", module.build_log().c_str());
      }
      return std::make_shared<L0Module>(std::move(module));
    });
  }

 private:
  friend class L0Manager;
  friend void* allocate_device_mem(std::size_t bytes, L0Device& device, hetero::detail::Site site);

  hetero::detail::compat::DeviceRef device_;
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
inline void* allocate_device_mem(std::size_t bytes, L0Device& device, hetero::detail::Site site = {}) {
  return hetero::detail::compat::translating_errors(
      [&] { return bytes != 0 ? device.device_.allocate(bytes, {"allocate_device_mem", site}) : nullptr; });
}

}  // namespace l0
// NOLINTEND(readability-identifier-naming)
