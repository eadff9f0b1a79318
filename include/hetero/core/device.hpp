// A device of one backend.
#pragma once

#include <concepts>
#include <hetero/core/any_device.hpp>
#include <hetero/core/recorder.hpp>
#include <memory>
#include <utility>

namespace hetero {

/// Adds to `AnyDevice` what depends on the backend: lists and recordings.
template <Backend B>
class Device : public AnyDevice {
 public:
  /// An empty handle.
  Device() = default;

  /// A new, idle list. Throws the driver's error if it cannot make a queue.
  [[nodiscard]] CommandList<B> create_command_list(const ListOptions& options = {}, detail::Site site = {}) const {
    const detail::Call call{"create_command_list", site};
    return detail::Access::make<CommandList<B>>(detail::open_list(*state(call), options, call));
  }

  /// Calls `function` once, now. The commands that it appends run at each `replay`. If it throws, nothing is kept.
  template <std::invocable<Recorder<B>&> Function>
  [[nodiscard]] Recording<B> record(Function&& function, detail::Site site = {}) const {
    auto recorder = detail::Access::make<Recorder<B>>(detail::open_recording(state({"record", site})));
    std::forward<Function>(function)(recorder);
    return detail::Access::make<Recording<B>>(std::move(recorder.sink_));
  }

 private:
  friend detail::Access;
  explicit Device(std::shared_ptr<detail::DeviceState> device) noexcept : AnyDevice{std::move(device)} {}
};

}  // namespace hetero
