// What a device offers whatever its backend.
#pragma once

#include <cstddef>
#include <hetero/detail/base/access.hpp>
#include <hetero/detail/core/handles.hpp>
#include <memory>
#include <utility>

namespace hetero {

/// Every `Device<B>` is one. Buffers, counters and the layers need no more, so code that uses only them need not be a
/// template. A copyable handle, safe from any thread; it keeps its Manager's state alive. A call on an empty handle, or
/// in a forked child, throws `invalid_state`.
class AnyDevice {
 public:
  /// An empty handle.
  AnyDevice() = default;

  /// False if default-constructed or moved from.
  explicit operator bool() const noexcept { return state_ != nullptr; }
  /// Whether both stand for one device of one Manager.
  friend bool operator==(const AnyDevice&, const AnyDevice&) = default;

  /// What `Manager::device` takes.
  std::size_t index(detail::Site site = {}) const;

  /// They never change, and live as long as the Manager's state.
  const DeviceProperties& properties(detail::Site site = {}) const;

  /// Waits for every list of this device, and then rethrows the first failure. Inside queued work it throws
  /// `invalid_state` if it would have to wait.
  void synchronize(detail::Site site = {}) const;

  /// Of device and shared buffers, which `memory_limit` applies to.
  MemoryStats memory_stats(detail::Site site = {}) const;

  /// Of pinned host memory.
  MemoryStats pinned_stats(detail::Site site = {}) const;

  /// Gives idle blocks back to the system, until each of the two pools caches at most `keep` bytes.
  void trim(std::size_t keep = 0, detail::Site site = {}) const;

 protected:
  explicit AnyDevice(std::shared_ptr<detail::DeviceState> device) noexcept : state_{std::move(device)} {}

  const std::shared_ptr<detail::DeviceState>& state(const detail::Call& call) const { return usable(state_, call); }

 private:
  friend detail::Access;
  std::shared_ptr<detail::DeviceState> state_;
};

}  // namespace hetero
