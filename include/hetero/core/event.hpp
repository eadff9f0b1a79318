// One thing that will finish, and waiting for several.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/access.hpp>
#include <hetero/detail/list/timeline.hpp>
#include <initializer_list>
#include <span>
#include <utility>
#include <vector>

namespace hetero {
namespace detail {

inline void refuse_wait_inside_work(const Call& call) {
  if (WorkScope::active()) {
    call.fail(Errc::invalid_state, "a kernel, handler or host function must not wait for other queued work");
  }
}

/// Returns whether `point` was reached in time, well or badly.
inline bool await(Timeline& timeline, Position point, Clock::time_point deadline, const Call& call) {
  if (timeline.reached(point)) {
    return true;
  }
  if (deadline == Clock::time_point::min()) {
    timeline.poll_scheduler(point);
    return timeline.reached(point);
  }
  refuse_wait_inside_work(call);
  return timeline.wait(point, deadline, &call);
}

inline bool await(const Point& point, Clock::time_point deadline, const Call& call) {
  return !point.timeline || await(*point.timeline, point.position, deadline, call);
}

}  // namespace detail

/// A point in a list, a transfer, or a counter reaching a value. Once finished it stays so, well or badly.
/// A default `Event` has finished well. Dropping an event does not wait.
class Event {
 public:
  Event() = default;
  Event(const Event&) = default;
  Event& operator=(const Event&) = default;
  // A moved-from event must not pass for finished: that would drop an ordering in silence.
  Event(Event&& other) noexcept : point_{std::exchange(other.point_, {.position = detail::endless})} {}
  Event& operator=(Event&& other) noexcept {
    point_ = std::exchange(other.point_, {.position = detail::endless});
    return *this;
  }
  ~Event() = default;

  /// Whether it has finished, well or badly.
  [[nodiscard]] bool ready(detail::Site site = {}) const {
    const detail::Point& point = state({"ready", site});
    return point.poll() || (point.timeline->runtime().caller_polls.run() && point.poll());
  }

  /// Rethrows the failure, if there is one. May run the awaited work on this thread.
  void wait(detail::Site site = {}) const { wait_until(detail::never, {"wait", site}); }

  /// Returns whether it finished in time, and rethrows the failure if it did so badly. Runs no user code.
  template <class Rep, class Period>
  bool wait_for(std::chrono::duration<Rep, Period> timeout, detail::Site site = {}) const {
    constexpr auto last_timed = detail::never - std::chrono::hours{1};
    return wait_until(std::min(detail::deadline_after(timeout), last_timed), {"wait_for", site});
  }

 private:
  friend detail::Access;
  explicit Event(detail::Point point) noexcept : point_{std::move(point)} {}

  const detail::Point& state(const detail::Call& call) const {
    if (point_.timeline) {
      point_.timeline->runtime().process.check(call);
    } else if (point_.position != 0) {
      call.fail(Errc::invalid_state, "the event has been moved from");
    }
    return point_;
  }

  bool wait_until(detail::Clock::time_point deadline, const detail::Call& call) const {
    if (!detail::await(state(call), deadline, call)) {
      return false;
    }
    point_.rethrow_failure();
    return true;
  }

  detail::Point point_;
};

/// Waits until every event has finished, and only then rethrows the first one's failure.
inline void wait_all(std::span<const Event> events, detail::Site site = {}) {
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

/// Waits until some event has finished. Returns the index of the first that has, or rethrows its failure.
inline std::size_t wait_any(std::span<const Event> events, detail::Site site = {}) {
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

inline void wait_all(std::initializer_list<Event> events, detail::Site site = {}) {
  wait_all(std::span<const Event>{events.begin(), events.size()}, site);
}

inline std::size_t wait_any(std::initializer_list<Event> events, detail::Site site = {}) {
  return wait_any(std::span<const Event>{events.begin(), events.size()}, site);
}

}  // namespace hetero
