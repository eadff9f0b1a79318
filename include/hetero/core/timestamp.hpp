// The time at which a list came to a point, by its device's clock.
#pragma once

#include <chrono>
#include <cstdint>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/access.hpp>
#include <hetero/detail/backend/command.hpp>
#include <hetero/core/event.hpp>
#include <utility>

namespace hetero {

/// A copyable handle, made by `CommandList::record_time`.
class Timestamp {
 public:
  Timestamp() = default;

  explicit operator bool() const noexcept { return static_cast<bool>(state_.stamp); }

  /// Finishes when the time has been taken.
  [[nodiscard]] const Event& event() const noexcept { return event_; }

 private:
  friend detail::Access;

  struct State {
    detail::Ref<detail::ClockReading> stamp;
    detail::Ref<detail::Pool> clock;  // stands for the device
  };

  Timestamp(Event event, detail::Ref<detail::ClockReading> stamp, detail::Ref<detail::Pool> clock) noexcept
      : event_{std::move(event)}, state_{std::move(stamp), std::move(clock)} {}

  const State& state(const detail::Call& call) const {
    call.require(state_.stamp, "timestamp");
    return state_;
  }

  Event event_;
  State state_;
};

/// Waits for two timestamps of one device, and gives the time between them: negative if `end` came first.
[[nodiscard]] inline std::chrono::nanoseconds elapsed(const Timestamp& start, const Timestamp& end,
                                                      detail::Site site = {}) {
  const detail::Call call{"elapsed", site};
  const auto& first = detail::Access::state(start, call);
  const auto& last = detail::Access::state(end, call);
  if (first.clock.get() != last.clock.get()) {
    call.fail(Errc::invalid_argument, "the timestamps are from two devices, whose clocks differ");
  }
  wait_all({start.event(), end.event()}, site);
  const detail::Tick from = first.stamp->time;
  const std::uint64_t forward = (last.stamp->time.count - from.count) & from.mask;
  const std::uint64_t backward = (from.count - last.stamp->time.count) & from.mask;
  const double ticks = forward <= backward ? static_cast<double>(forward) : -static_cast<double>(backward);
  return std::chrono::nanoseconds{static_cast<std::int64_t>(ticks * from.nanoseconds_each)};
}

}  // namespace hetero
