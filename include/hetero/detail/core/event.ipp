// The bodies of Event, Counter and Timestamp.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <hetero/core/counter.hpp>
#include <hetero/core/timestamp.hpp>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/detail/list/list_state.hpp>
#include <hetero/detail/sync/polling_code.hpp>
#include <span>
#include <vector>

namespace hetero {

HETERO_DETAIL_INLINE const detail::Point& Event::state(const detail::Call& call) const {
  if (point_.timeline) {
    point_.timeline->runtime().process.check(call);
  } else if (point_.position != 0) {
    call.fail(Errc::invalid_state, "the event has been moved from");
  }
  return point_;
}

HETERO_DETAIL_INLINE bool Event::ready(detail::Site site) const {
  const detail::Point& point = state({"ready", site});
  detail::PollingCode::polled();
  return point.poll() || (point.timeline->runtime().caller_polls.run() && point.poll());
}

HETERO_DETAIL_INLINE bool Event::wait_until(detail::Clock::time_point deadline, const detail::Call& call) const {
  if (!detail::await(state(call), deadline, call)) {
    return false;
  }
  point_.rethrow_failure();
  return true;
}

HETERO_DETAIL_INLINE void wait_all(std::span<const Event> events, detail::Site site) {
  const detail::Call call{"wait_all", site};
  for (const Event& event : events) {
    if (const detail::Point& point = detail::Access::state(event, call); point.timeline) {
      point.timeline->want(point.position);
    }
  }
  for (const Event& event : events) {
    detail::await(detail::Access::state(event, call), detail::never, call);
  }
  for (const Event& event : events) {
    detail::Access::state(event, call).acknowledge();  // all of them, though the first may throw
  }
  for (const Event& event : events) {
    detail::Access::state(event, call).rethrow_failure();
  }
}

HETERO_DETAIL_INLINE std::size_t wait_any(std::span<const Event> events, detail::Site site) {
  const detail::Call call{"wait_any", site};
  if (events.empty()) {
    call.fail(Errc::invalid_argument, "0 events were given, so none can finish");
  }
  const auto point = [&](std::size_t index) -> const auto& { return detail::Access::state(events[index], call); };
  std::size_t first = 0;
  const auto any_finished = [&] {
    for (first = 0; first < events.size() && !point(first).reached(); ++first) {
    }
    return first < events.size();
  };
  if (!any_finished()) {
    detail::refuse_wait_inside_work(call);
    const detail::SleepingWait listed{point(0)};
    if (detail::Scheduler* scheduler = point(0).timeline->runtime().scheduler) [[unlikely]] {
      std::vector<detail::Point> points(events.size());
      for (std::size_t index = 0; index < events.size(); ++index) {
        points[index] = point(index);
      }
      scheduler->wait({points.data(), points.size()}, detail::never, &call);
    }
    if (!detail::spin_until(any_finished, point(0).timeline->runtime().workers.spin_budget())) {
      detail::Parker parker;
      std::vector<detail::Sleeper> sleepers(events.size(), detail::Sleeper{parker});
      for (std::size_t index = 0; index < events.size(); ++index) {
        point(index).timeline->subscribe(sleepers[index], point(index).position);
      }
      while (!any_finished()) {
        point(0).timeline->runtime().caller_polls.park(parker, detail::never);
      }
      for (std::size_t index = 0; index < events.size(); ++index) {
        point(index).timeline->unsubscribe(sleepers[index]);
      }
    }
  }
  point(first).rethrow_failure();
  return first;
}

HETERO_DETAIL_INLINE Counter::Counter(const AnyDevice& device, std::uint64_t value, detail::Site site)
    : owner_{detail::make_ref<detail::CounterOwner>(detail::make_ref<detail::CounterState>(
          detail::Ref{&detail::Access::state(device, detail::Call{"Counter", site})->runtime()}, value, site))} {}

HETERO_DETAIL_INLINE const detail::Ref<detail::CounterOwner>& Counter::state(const detail::Call& call) const {
  call.require(owner_, "counter");
  owner_->counter().runtime().process.check(call);
  return owner_;
}

HETERO_DETAIL_INLINE std::uint64_t Counter::value(detail::Site site) const {
  const detail::Call call{"value", site};
  detail::PollingCode::polled();
  return state(call)->counter().poll(call);
}

HETERO_DETAIL_INLINE void Counter::update(detail::Change change, std::uint64_t operand,
                                          const detail::Call& call) const {
  state(call)->counter().update(change, operand);
}

HETERO_DETAIL_INLINE Event Counter::when(const detail::Condition& condition, const detail::Call& call) const {
  return detail::Access::make<Event>(state(call)->counter().when(condition));
}

HETERO_DETAIL_INLINE Timestamp::Timestamp(detail::Sink& list, detail::Site site)
    : state_{detail::make_ref<detail::ClockReading>(), list.device()->memory} {
  list.append<detail::MarkCommand>(site, state_.reading);
  event_ = detail::Access::make<Event>(detail::ListState::of(list).last_command());
}

HETERO_DETAIL_INLINE std::chrono::nanoseconds elapsed(const Timestamp& start, const Timestamp& end, detail::Site site) {
  const detail::Call call{"elapsed", site};
  const auto& first = detail::Access::state(start, call);
  const auto& last = detail::Access::state(end, call);
  if (first.clock.get() != last.clock.get()) {
    call.fail(Errc::invalid_argument, "the timestamps are from two devices, whose clocks differ");
  }
  wait_all({start.event(), end.event()}, site);
  const detail::Tick from = first.reading->time;
  const std::uint64_t forward = (last.reading->time.count - from.count) & from.mask;
  const std::uint64_t backward = (from.count - last.reading->time.count) & from.mask;
  const double ticks = forward <= backward ? static_cast<double>(forward) : -static_cast<double>(backward);
  return std::chrono::nanoseconds{static_cast<std::int64_t>(ticks * from.nanoseconds_each)};
}

}  // namespace hetero
