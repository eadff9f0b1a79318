#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/base/error.hpp>
#include <hetero/core/access.hpp>
#include <hetero/core/backend.hpp>
#include <hetero/core/command_list.hpp>
#include <hetero/core/context.hpp>
#include <hetero/core/properties.hpp>
#include <hetero/core/recording.hpp>
#include <memory>
#include <utility>

namespace hetero {

/// A copyable handle, safe from any thread. It keeps its Manager's state alive.
template <Backend B>
class Device : public detail::DeviceHandle {
 public:
  Device() = default;

  /// What `Manager::device` takes.
  std::size_t index(detail::Site site = {}) const { return state({"index", site})->index; }

  const DeviceProperties& properties(detail::Site site = {}) const { return state({"properties", site})->properties; }

  [[nodiscard]] CommandList<B> create_command_list(const ListOptions& options = {}, detail::Site site = {}) const {
    const detail::Call call{"create_command_list", site};
    detail::DeviceState& device = *state(call);
    return detail::Access::make<CommandList<B>>(device.context->open_stream(device, options, call));
  }

  /// Calls `function` once, now. The commands that it appends run at each `replay`.
  template <std::invocable<Recorder<B>&> Function>
  [[nodiscard]] Recording<B> record(Function&& function, detail::Site site = {}) const {
    auto tape = detail::make_ref<detail::Tape>(state({"record", site}));
    auto recorder = detail::Access::make<Recorder<B>>(tape);
    std::forward<Function>(function)(recorder);
    return detail::Access::make<Recording<B>>(std::move(tape));
  }

  /// Synchronizes every list of this device, and then rethrows the first failure.
  void synchronize(detail::Site site = {}) const {
    const detail::Call call{"synchronize", site};
    const detail::DeviceState& device = *state(call);
    device.context->synchronize(&device, call);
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

 private:
  friend detail::Access;
  explicit Device(std::shared_ptr<detail::DeviceState> device) noexcept : DeviceHandle{std::move(device)} {}
};

}  // namespace hetero
