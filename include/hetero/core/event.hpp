// One thing that will finish, and waiting for several.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <hetero/detail/base/access.hpp>
#include <hetero/detail/list/point.hpp>
#include <initializer_list>
#include <span>
#include <utility>

namespace hetero {

/// A point in a list, a transfer, or a counter reaching a value. Once finished it stays so, well or badly.
/// A default `Event` has finished well. Dropping an event does not wait. A copyable handle, safe from any thread.
/// A call throws `invalid_state` on a moved-from event, in a forked child, and if it would wait inside queued work.
class Event {
 public:
  /// An event that has finished well.
  Event() = default;
  ///@{
  /// A copy finishes with the original.
  Event(const Event&) = default;
  Event& operator=(const Event&) = default;
  ///@}
  ///@{
  /// `other` becomes unusable: if it passed for finished, an ordering would be dropped in silence.
  Event(Event&& other) noexcept : point_{std::exchange(other.point_, {.position = detail::endless})} {}
  Event& operator=(Event&& other) noexcept {
    point_ = std::exchange(other.point_, {.position = detail::endless});
    return *this;
  }
  ///@}
  ~Event() = default;

  /// Whether it has finished, well or badly. Never waits.
  [[nodiscard]] bool ready(detail::Site site = {}) const;

  /// Waits, and rethrows the failure if there is one. May run the awaited work on this thread.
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

  const detail::Point& state(const detail::Call& call) const;
  bool wait_until(detail::Clock::time_point deadline, const detail::Call& call) const;

  detail::Point point_;
};

/// Waits until every event has finished, and only then rethrows the first one's failure.
void wait_all(std::span<const Event> events, detail::Site site = {});

/// Waits until some event has finished. Returns the index of the first that has, or rethrows its failure.
/// Throws `invalid_argument` if there are none.
std::size_t wait_any(std::span<const Event> events, detail::Site site = {});

/// `wait_all` for events in braces.
inline void wait_all(std::initializer_list<Event> events, detail::Site site = {}) {
  wait_all(std::span<const Event>{events.begin(), events.size()}, site);
}

/// `wait_any` for events in braces.
inline std::size_t wait_any(std::initializer_list<Event> events, detail::Site site = {}) {
  return wait_any(std::span<const Event>{events.begin(), events.size()}, site);
}

}  // namespace hetero
