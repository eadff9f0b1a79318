// L0Manager, as HeavyDB and Intel's HDK know it.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/compat/basic_manager.hpp>
#include <hetero/compat/devices.hpp>
#include <hetero/compat/exception.hpp>
#include <hetero/backends/level_zero/level_zero.hpp>
#include <memory>
#include <source_location>
#include <span>
#include <vector>

namespace hetero::detail::compat {

inline void check_result(ze_result_t result, const char* expression,
                         std::source_location site = std::source_location::current()) {
  if (result != ZE_RESULT_SUCCESS) {
    throw l0::L0Exception{Call{expression, site}.error(ze::code_of(result), concat("returned ", Hex{result}), result)};
  }
}

}  // namespace hetero::detail::compat

/// Throws `l0::L0Exception` if a Level Zero call fails.
#define L0_SAFE_CALL(call) ::hetero::detail::compat::check_result((call), #call)

// NOLINTBEGIN(readability-identifier-naming): the names are those that existing code calls
namespace l0 {

/// The GPUs of every driver, numbered across the drivers. Safe from any thread.
class L0Manager : public BasicManager<hetero::LevelZero> {
  using Device = hetero::detail::ze::Device;

 public:
  L0Manager(hetero::detail::Site site = {}) : L0Manager{hetero::LevelZero::Options{}, site} {}

  explicit L0Manager(const hetero::LevelZero::Options& options, hetero::detail::Site site = {})
      : BasicManager{options, site} {
    hetero::detail::compat::translating_errors([&] {
      for (const auto& device : devices()) {
        const auto handles = hetero::level_zero::native(device);
        if (drivers_.empty() || drivers_.back()->ctx() != handles.context) {
          drivers_.push_back(std::make_shared<L0Driver>(handles.driver, handles.context));
        }
        drivers_.back()->devices_.push_back(all_.emplace_back(std::make_shared<L0Device>(device, site)));
      }
    });
  }

  const std::vector<std::shared_ptr<L0Driver>>& drivers() const noexcept { return drivers_; }

  // Each of these is the least over all devices.
  std::uint32_t getMaxBlockSize() const {
    return least([](const Device& device) { return device.compute.maxGroupSizeX; });
  }
  std::uint32_t getGridSize() const {
    return least([](const Device& device) { return device.compute.maxGroupCountX; });
  }

  std::uint32_t getMinEUNumForAllDevices() const {
    return least([](const Device& device) { return static_cast<std::uint32_t>(device.properties().compute_units); });
  }

  std::size_t getMinSharedMemoryPerBlockForAllDevices() const {
    return least([](const Device& device) { return device.compute.maxSharedLocalMemory; });
  }

  std::int8_t getSubGroupSize() const {
    return static_cast<std::int8_t>(least([](const Device& device) {
      const auto sizes = std::span{device.compute.subGroupSizes}.first(device.compute.numSubGroupSizes);
      return sizes.empty() ? 1U : std::ranges::min(sizes);
    }));
  }

  bool hasFP64Support() const {
    return std::ranges::all_of(devices(), [](const auto& device) { return device.properties().fp64; });
  }

 private:
  template <std::invocable<const Device&> Property>
  std::uint32_t least(Property property) const {
    std::uint32_t result = UINT32_MAX;
    for (const auto& device : all_) {
      result = std::min(result, property(*device->on_.hardware));
    }
    return result;
  }

  /// Takes what came from `allocate_device_mem`, and nothing that the pools hold.
  bool free_foreign(std::int8_t* memory, const hetero::detail::Call& call) override {
    return hetero::detail::compat::translating_errors([&] {
      for (const auto& device : all_) {
        const auto& driver = *device->on_.hardware->driver;
        if (hetero::detail::Access::state(device->on_.device, call)->memory->addresses().covers(memory)) {
          return false;
        }
        if (void* start = nullptr; driver.place_of(memory, call).device == device->device()) {
          driver.api.zeMemGetAddressRange(call, driver.context, memory, &start, nullptr);
          if (start == memory) {
            driver.api.zeMemFree(call, driver.context, memory);
          }
          return start == memory;
        }
      }
      return false;
    });
  }

  void synchronize_queues(const hetero::detail::Call& call) const override {
    hetero::detail::compat::translating_errors([&] {
      for (const auto& device : all_) {
        device->queue_->run(nullptr, call);
      }
    });
  }

  std::vector<std::shared_ptr<L0Driver>> drivers_;
  std::vector<std::shared_ptr<L0Device>> all_;
};

}  // namespace l0
// NOLINTEND(readability-identifier-naming)
