// Where commands go: a list, which runs them, or a recorder, which keeps them.
#pragma once

#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/access.hpp>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/core/command_list.hpp>
#include <hetero/core/event.hpp>
#include <hetero/core/timestamp.hpp>
#include <memory>
#include <string_view>
#include <utility>

namespace hetero {

template <Backend B>
class Device;

/// Runs its commands in order, starting each as it is appended. One thread at a time uses a list.
/// Destroying it cancels what still waits for a counter, and waits for the rest.
template <Backend B>
class CommandList : public detail::Commands<B, detail::ListState> {
 public:
  CommandList() = default;
  CommandList(CommandList&&) noexcept = default;

  CommandList& operator=(CommandList&& other) noexcept {
    CommandList replaced{std::move(other)};
    std::swap(this->sink_, replaced.sink_);
    return *this;
  }

  ~CommandList() {
    if (this->sink_) {
      this->sink_->close();
    }
  }

  explicit operator bool() const noexcept { return static_cast<bool>(this->sink_); }

  [[nodiscard]] Device<B> device(detail::Site site = {}) const {
    detail::DeviceState& state = *this->state({"device", site}).device();
    return detail::Access::make<Device<B>>(
        std::shared_ptr<detail::DeviceState>{state.manager->shared_from_this(), &state});
  }

  /// Finishes when the commands so far have.
  [[nodiscard]] Event record_event(detail::Site site = {}) {
    return detail::Access::make<Event>(this->state({"record_event", site}).end(site));
  }

  /// Takes the time when the commands so far have finished.
  [[nodiscard]] Timestamp record_time(detail::Site site = {}) {
    detail::ListState& stream = this->state({"record_time", site});
    auto stamp = detail::make_ref<detail::ClockReading>();
    stream.append<detail::MarkCommand>(site, stamp);
    return detail::Access::make<Timestamp>(detail::Access::make<Event>(stream.last_command()), std::move(stamp),
                                           stream.device()->memory);
  }

  /// Names, on the timeline, the commands that are appended from now on. An empty label ends that.
  void set_label(std::string_view label, detail::Site site = {}) {
    const detail::ListState& stream = this->state({"set_label", site});
    if (detail::ToolData* note = stream.note()) {
      stream.runtime().observer->labelled(*note, label);
    }
  }

  /// Waits for the commands so far. If one has failed, rethrows that, and the list works again.
  void synchronize(detail::Site site = {}) {
    const detail::Call call{"synchronize", site};
    this->state(call).synchronize(call);
  }

 private:
  friend detail::Access;
  explicit CommandList(detail::Ref<detail::ListState> stream) noexcept
      : detail::Commands<B, detail::ListState>{std::move(stream)} {}
};

/// What `Device::record` passes to its function.
template <Backend B>
class Recorder : public detail::Commands<B, detail::RecordingState>, detail::Immovable {
 private:
  friend detail::Access;
  explicit Recorder(detail::Ref<detail::RecordingState> tape) noexcept : detail::Commands<B, detail::RecordingState>{std::move(tape)} {}
};

}  // namespace hetero
