// What a device offers whatever its backend.
#pragma once

#include <cstddef>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/access.hpp>
#include <hetero/detail/core/manager_state.hpp>
#include <hetero/core/properties.hpp>
#include <memory>
#include <utility>

namespace hetero {

/// Every `Device<B>` is one. Buffers, counters and the layers need no more, so code that uses only them need not be a
/// template. A copyable handle, safe from any thread; it keeps its Manager's state alive.
class AnyDevice {
 public:
  AnyDevice() = default;

  explicit operator bool() const noexcept { return state_ != nullptr; }
  friend bool operator==(const AnyDevice&, const AnyDevice&) = default;

  /// What `Manager::device` takes.
  std::size_t index(detail::Site site = {}) const { return state({"index", site})->index; }

  const DeviceProperties& properties(detail::Site site = {}) const { return state({"properties", site})->properties; }

  /// Synchronizes every list of this device, and then rethrows the first failure.
  void synchronize(detail::Site site = {}) const {
    const detail::Call call{"synchronize", site};
    const detail::DeviceState& device = *state(call);
    device.manager->synchronize(&device, call);
  }

  /// Of device and shared buffers, which `memory_limit` applies to.
  MemoryStats memory_stats(detail::Site site = {}) const { return state({"memory_stats", site})->memory->stats(); }

  /// Of pinned host memory.
  MemoryStats pinned_stats(detail::Site site = {}) const { return state({"pinned_stats", site})->pinned->stats(); }

  /// Gives idle blocks back to the system, until each of the two pools caches at most `keep` bytes.
  void trim(std::size_t keep = 0, detail::Site site = {}) const {
    const detail::DeviceState& device = *state({"trim", site});
    device.memory->trim(keep);
    device.pinned->trim(keep);
  }

 protected:
  explicit AnyDevice(std::shared_ptr<detail::DeviceState> device) noexcept : state_{std::move(device)} {}

  const std::shared_ptr<detail::DeviceState>& state(const detail::Call& call) const { return usable(state_, call); }

 private:
  friend detail::Access;
  std::shared_ptr<detail::DeviceState> state_;
};

}  // namespace hetero
