// L0Manager, as HeavyDB and Intel's HDK know it.
#pragma once

#include <hetero/compat/basic_manager.hpp>
#include <hetero/compat/devices.hpp>

namespace hetero::detail::ze {

inline void check_safe_call(ze_result_t result, const char* expression, Site site = {}) {
  if (result != ZE_RESULT_SUCCESS) {
    throw l0::L0Exception{Call{expression, site}.error(code_of(result), concat("returned ", Hex{result}), result)};
  }
}

}  // namespace hetero::detail::ze

/// Throws `l0::L0Exception` if a Level Zero call fails, with its result as the native status.
#define L0_SAFE_CALL(call) ::hetero::detail::ze::check_safe_call((call), #call)

// NOLINTBEGIN(readability-identifier-naming): the names are those that existing code calls
namespace l0 {

/// The GPUs of every driver, numbered across the drivers. Safe from any thread.
class L0Manager : public BasicManager<hetero::LevelZero> {
 public:
  /// Throws as `BasicManager` does, and the driver's error if it cannot make a queue.
  L0Manager(hetero::detail::Site site = {}) : L0Manager{hetero::LevelZero::Options{}, site} {}

  /// The same, with options.
  explicit L0Manager(const hetero::LevelZero::Options& options, hetero::detail::Site site = {}) try
      : BasicManager{options, site} {
    for (const auto& device : devices()) {
      const auto handles = hetero::level_zero::native(device);
      if (drivers_.empty() || drivers_.back()->ctx() != handles.context) {
        drivers_.push_back(std::make_shared<L0Driver>(handles.driver, handles.context));
      }
      drivers_.back()->devices_.push_back(all_.emplace_back(std::make_shared<L0Device>(device, site)));
    }
  } catch (const hetero::Error& error) {
    throw L0Exception{error};
  }

  /// Those that have a GPU.
  const std::vector<std::shared_ptr<L0Driver>>& drivers() const noexcept { return drivers_; }

  /// This and the next four are the least over all devices. Items in a group, along x.
  std::uint32_t getMaxBlockSize() const { return least(&L0Device::maxGroupSize); }

  /// The groups that fill a device.
  std::uint32_t getGridSize() const { return least(&L0Device::maxGroupCount); }

  /// Execution units.
  std::uint32_t getMinEUNumForAllDevices() const { return least(&L0Device::execution_units); }

  /// Bytes of local memory in a group.
  std::size_t getMinSharedMemoryPerBlockForAllDevices() const { return least(&L0Device::maxSharedLocalMemory); }

  /// Items in the smallest sub-group.
  std::int8_t getSubGroupSize() const { return static_cast<std::int8_t>(least(&L0Device::smallest_sub_group)); }

  /// True, as every GPU of Level Zero has atomics on a group's local memory.
  static bool hasSharedMemoryAtomicsSupport() noexcept { return true; }

  /// Whether every device has it.
  bool hasFP64Support() const {
    return std::ranges::all_of(devices(), [](const auto& device) { return device.properties().fp64; });
  }

 private:
  std::uint32_t least(std::uint32_t (L0Device::*property)() const) const {
    std::uint32_t result = UINT32_MAX;
    for (const auto& device : all_) {
      result = std::min(result, (*device.*property)());
    }
    return result;
  }

  /// Takes what came from `allocate_device_mem`, and nothing that the pools hold.
  bool free_foreign(std::int8_t* memory, const hetero::detail::Call& call) override {
    return std::ranges::any_of(all_, [&](const auto& device) { return device->free(memory, call); });
  }

  void synchronize_queues(const hetero::detail::Call& call) const override try {
    for (const auto& device : all_) {
      device->queue_->run(nullptr, call);
    }
  } catch (const hetero::Error& error) {
    throw L0Exception{error};
  }

  std::vector<std::shared_ptr<L0Driver>> drivers_;
  std::vector<std::shared_ptr<L0Device>> all_;
};

}  // namespace l0
// NOLINTEND(readability-identifier-naming)
