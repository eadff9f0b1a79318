// The memory calls of L0Manager, over any backend.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <hetero/compat/detail/memory_calls.hpp>
#include <hetero/hetero.hpp>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): the names are those that existing code calls
namespace l0 {

/// Safe from any thread. Each device runs its copies and fills in the order of the calls. Devices that are neither a
/// GPU nor a CPU are left out, and memory that was never freed goes with the manager.
///
/// Every error is an `L0Exception`. A call that takes a device's index throws `out_of_range` if there is no such
/// device. A copy or a fill throws `out_of_range` if it leaves its allocation, and `invalid_argument` for a null
/// pointer unless it has 0 bytes. One that blocks also throws any failure of the device's earlier work.
template <hetero::Backend B>
class BasicManager {
  using Site = hetero::detail::Site;
  using Call = hetero::detail::Call;
  using List = hetero::CommandList<B>;

 public:
  /// Throws what `hetero::Manager<B>` does, and `no_device` if no device is left.
  BasicManager(Site site = {}) : BasicManager{typename B::Options{}, site} {}

  /// The same, with options.
  explicit BasicManager(const typename B::Options& options, Site site = {}) try
      : calls_{hetero::Manager<B>{options, site}, {"L0Manager", site}} {
  } catch (const hetero::Error& error) {
    throw L0Exception{error};
  }

  BasicManager(const BasicManager&) = delete;
  BasicManager& operator=(const BasicManager&) = delete;
  virtual ~BasicManager() = default;

  /// At least 1.
  int getDeviceCount() const noexcept { return static_cast<int>(devices().size()); }

  /// In bytes, after `memory_limit`.
  std::size_t getTotalMem(int device, Site site = {}) const {
    return calls_.at(device, {"getTotalMem", site}).memory_stats().capacity;
  }

  /// In bytes, for an empty device.
  std::size_t getMaxAllocationSize(int device, Site site = {}) const {
    const auto& chosen = calls_.at(device, {"getMaxAllocationSize", site});
    return std::min(chosen.properties().max_allocation, chosen.memory_stats().capacity);
  }

  /// The unit in which callers lay out their buffers, and to which allocations are aligned.
  std::size_t getPageSize(int device, Site site = {}) const {
    calls_.at(device, {"getPageSize", site});
    return hetero::detail::compat::allocation_alignment;
  }

  /// Only checks the index: no device is ever current.
  void setContext(int device, Site site = {}) const { calls_.at(device, {"setContext", site}); }

  /// From the device's pool. 0 bytes give null. Throws `out_of_memory`.
  std::int8_t* allocateDeviceMem(std::size_t bytes, int device, Site site = {}) {
    return calls_.template allocate<hetero::Buffer>(calls_.at(device, {"allocateDeviceMem", site}), bytes, site);
  }

  /// The same, from the pinned pool of device 0.
  std::int8_t* allocatePinnedHostMem(std::size_t bytes, Site site = {}) {
    return calls_.template allocate<hetero::HostBuffer>(devices()[0], bytes, site);
  }

  /// Null is ignored, and any other pointer that does not start a live device allocation is `invalid_argument`. A copy
  /// that is still running keeps the memory until it ends.
  void freeDeviceMem(std::int8_t* memory, Site site = {}) {
    if (!calls_.template free<hetero::Buffer>(memory) && !free_foreign(memory, {"freeDeviceMem", site})) {
      hetero::detail::compat::fail_to_free(memory, {"freeDeviceMem", site});
    }
  }

  /// The same, for pinned memory.
  void freePinnedHostMem(std::int8_t* memory, Site site = {}) {
    if (!calls_.template free<hetero::HostBuffer>(memory)) {
      hetero::detail::compat::fail_to_free(memory, {"freePinnedHostMem", site});
    }
  }

  /// `source` must stay as it is until `synchronizeStream`, or a blocking call on the same device, has returned.
  void copyHostToDeviceAsync(std::int8_t* destination, const std::int8_t* source, std::size_t bytes, int device,
                             Site site = {}) {
    const Call call{"copyHostToDeviceAsync", site};
    calls_.append(device, call, [&](List& list) {
      list.copy(calls_.span_at(destination, bytes, device, call),
                hetero::detail::compat::host_span(source, bytes, call), site);
    });
  }

  /// Blocks.
  void copyHostToDevice(std::int8_t* destination, const std::int8_t* source, std::size_t bytes, int device,
                        Site site = {}) {
    const Call call{"copyHostToDevice", site};
    calls_.run(device, call, [&](List& list) {
      list.copy(calls_.span_at(destination, bytes, device, call),
                hetero::detail::compat::host_span(source, bytes, call), site);
    });
  }

  /// Blocks.
  void copyDeviceToHost(std::int8_t* destination, const std::int8_t* source, std::size_t bytes, int device,
                        Site site = {}) {
    const Call call{"copyDeviceToHost", site};
    calls_.run(device, call, [&](List& list) {
      list.copy(hetero::detail::compat::host_span(destination, bytes, call),
                calls_.span_at(source, bytes, device, call), site);
    });
  }

  /// Blocks, and follows the earlier work of both devices. Throws `overlap` if the ranges do.
  void copyDeviceToDevice(std::int8_t* destination, const std::int8_t* source, std::size_t bytes,
                          int destination_device, int source_device, Site site = {}) {
    const Call call{"copyDeviceToDevice", site};
    synchronizeStream(source_device, site);
    calls_.run(destination_device, call, [&](List& list) {
      list.copy(calls_.span_at(destination, bytes, destination_device, call),
                calls_.span_at(source, bytes, source_device, call), site);
    });
  }

  /// Blocks.
  void setDeviceMem(std::int8_t* memory, unsigned char value, std::size_t bytes, int device, Site site = {}) {
    const Call call{"setDeviceMem", site};
    calls_.run(device, call, [&](List& list) {
      list.fill(calls_.span_at(memory, bytes, device, call), static_cast<std::int8_t>(value), site);
    });
  }

  /// Blocks.
  void zeroDeviceMem(std::int8_t* memory, std::size_t bytes, int device, Site site = {}) {
    setDeviceMem(memory, 0, bytes, device, site);
  }

  /// Waits for the device's copies, and throws their failure.
  void synchronizeStream(int device, Site site = {}) const {
    calls_.run(device, {"synchronizeStream", site}, [](List& /*list*/) {});
  }

  /// The same for every device. An `L0Manager` also waits for each device's `command_queue()`.
  void synchronizeDevices(Site site = {}) const {
    for (int device = 0; device < getDeviceCount(); ++device) {
      synchronizeStream(device, site);
    }
    synchronize_queues({"synchronizeDevices", site});
  }

 protected:
  const std::vector<hetero::Device<B>>& devices() const noexcept { return calls_.devices; }

  /// For device memory that this class did not allocate. Returns whether it was freed.
  virtual bool free_foreign(std::int8_t* /*memory*/, const Call& /*call*/) { return false; }

  /// For work that did not come through this class.
  virtual void synchronize_queues(const Call& /*call*/) const {}

 private:
  mutable hetero::detail::compat::MemoryCalls<B> calls_;
};

}  // namespace l0
// NOLINTEND(readability-identifier-naming)
