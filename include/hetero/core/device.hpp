#pragma once

#include <concepts>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/access.hpp>
#include <hetero/core/any_device.hpp>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/core/command_list.hpp>
#include <hetero/detail/core/manager_state.hpp>
#include <hetero/core/recording.hpp>
#include <memory>
#include <utility>

namespace hetero {

/// Adds to `AnyDevice` what depends on the backend: lists and recordings.
template <Backend B>
class Device : public AnyDevice {
 public:
  Device() = default;

  [[nodiscard]] CommandList<B> create_command_list(const ListOptions& options = {}, detail::Site site = {}) const {
    const detail::Call call{"create_command_list", site};
    detail::DeviceState& device = *state(call);
    return detail::Access::make<CommandList<B>>(device.manager->open_list(device, options, call));
  }

  /// Calls `function` once, now. The commands that it appends run at each `replay`.
  template <std::invocable<Recorder<B>&> Function>
  [[nodiscard]] Recording<B> record(Function&& function, detail::Site site = {}) const {
    auto tape = detail::make_ref<detail::RecordingState>(state({"record", site}));
    auto recorder = detail::Access::make<Recorder<B>>(tape);
    std::forward<Function>(function)(recorder);
    return detail::Access::make<Recording<B>>(std::move(tape));
  }

 private:
  friend detail::Access;
  explicit Device(std::shared_ptr<detail::DeviceState> device) noexcept : AnyDevice{std::move(device)} {}
};

}  // namespace hetero
