// The time at which a list came to a point, by its device's clock.
#pragma once

#include <chrono>
#include <hetero/core/event.hpp>
#include <hetero/detail/list/sink.hpp>

namespace hetero {

/// A copyable handle, made by `CommandList::record_time`, and safe from any thread.
class Timestamp {
 public:
  /// An empty timestamp, which `elapsed` refuses.
  Timestamp() = default;

  /// False if default-constructed or moved from.
  explicit operator bool() const noexcept { return static_cast<bool>(state_.reading); }

  /// Finishes when the time has been taken.
  [[nodiscard]] const Event& event() const noexcept { return event_; }

 private:
  friend detail::Access;

  struct State {
    detail::Ref<detail::ClockReading> reading;
    detail::Ref<detail::Pool> clock;  // stands for the device
  };

  Timestamp(detail::Sink& list, detail::Site site);

  const State& state(const detail::Call& call) const {
    call.require(state_.reading, "timestamp");
    return state_;
  }

  Event event_;
  State state_;
};

/// Waits for two timestamps of one device, and gives the time between them: negative if `end` came first.
/// Throws `invalid_argument` if their devices differ, and otherwise as `wait_all` does.
[[nodiscard]] std::chrono::nanoseconds elapsed(const Timestamp& start, const Timestamp& end, detail::Site site = {});

}  // namespace hetero
