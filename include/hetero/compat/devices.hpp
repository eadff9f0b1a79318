// The drivers, devices and modules of the L0Manager interface.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <hetero/compat/commands.hpp>
#include <hetero/compat/exception.hpp>
#include <hetero/backends/level_zero/module.hpp>
#include <hetero/backends/level_zero/native.hpp>
#include <memory>
#include <span>
#include <utility>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): the names are those that existing code calls
namespace l0 {

class L0Module {
 public:
  explicit L0Module(hetero::level_zero::Module module) noexcept : module_{std::move(module)} {}

  ze_module_handle_t handle() const { return hetero::level_zero::native(module_); }

  /// The numbers are the group size.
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

class L0Device {
  using Site = hetero::detail::Site;

 public:
  explicit L0Device(const hetero::Device<hetero::LevelZero>& device, Site site = {})
      : on_{device}, queue_{std::make_shared<L0CommandQueue>(device, site)} {}

  ze_device_handle_t device() const noexcept { return on_.hardware->handle; }
  ze_context_handle_t ctx() const noexcept { return on_.hardware->driver->manager; }
  std::uint32_t maxGroupCount() const noexcept { return on_.hardware->compute.maxGroupCountX; }
  std::uint32_t maxGroupSize() const noexcept { return on_.hardware->compute.maxGroupSizeX; }
  std::uint32_t maxSharedLocalMemory() const noexcept { return on_.hardware->compute.maxSharedLocalMemory; }

  std::shared_ptr<L0CommandQueue> command_queue() const noexcept { return queue_; }

  std::unique_ptr<L0CommandList> create_command_list(Site site = {}) const {
    return hetero::detail::compat::translating_errors(
        [&] { return std::make_unique<L0CommandList>(on_.device, site); });
  }

  /// `log` prints the build log on stderr. If the build fails, the exception holds it either way.
  std::shared_ptr<L0Module> create_module(const std::uint8_t* spirv, std::size_t bytes, bool log = false,
                                          Site site = {}) const {
    return hetero::detail::compat::translating_errors([&] {
      hetero::level_zero::Module module{
          on_.device, std::as_bytes(std::span{spirv, spirv != nullptr ? bytes : 0}), {}, site};
      if (log && !module.build_log().empty()) {
        std::fprintf(stderr, "%s\n", module.build_log().c_str());
      }
      return std::make_shared<L0Module>(std::move(module));
    });
  }

 private:
  friend class L0Manager;
  friend void* allocate_device_mem(std::size_t bytes, L0Device& device, hetero::detail::Site site);

  hetero::detail::compat::DeviceRef on_;
  std::shared_ptr<L0CommandQueue> queue_;
};

class L0Driver {
 public:
  L0Driver(ze_driver_handle_t handle, ze_context_handle_t context) noexcept : driver_{handle}, context_{context} {}

  ze_context_handle_t ctx() const noexcept { return context_; }
  ze_driver_handle_t driver() const noexcept { return driver_; }
  const std::vector<std::shared_ptr<L0Device>>& devices() const noexcept { return devices_; }

 private:
  friend class L0Manager;

  ze_driver_handle_t driver_;
  ze_context_handle_t context_;
  std::vector<std::shared_ptr<L0Device>> devices_;
};

/// Straight from the driver, so free it with `zeMemFree` or with `freeDeviceMem`. 0 bytes give null.
inline void* allocate_device_mem(std::size_t bytes, L0Device& device, hetero::detail::Site site = {}) {
  return hetero::detail::compat::translating_errors([&]() -> void* {
    if (bytes == 0) {
      return nullptr;
    }
    const hetero::detail::Call call{"allocate_device_mem", site};
    const auto attempt = [&] {
      return device.on_.hardware->allocate_unaligned(hetero::detail::MemoryKind::device, bytes, call);
    };
    if (void* memory = attempt()) {
      return memory;
    }
    device.on_.device.trim();
    if (void* memory = attempt()) {
      return memory;
    }
    call.fail(hetero::Errc::out_of_memory, "device ", device.on_.device.index(), " has no room for ", bytes, " bytes");
  });
}

}  // namespace l0
// NOLINTEND(readability-identifier-naming)
