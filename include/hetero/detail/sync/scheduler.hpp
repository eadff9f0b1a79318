// What a backend implements to decide when everything happens, as the checked one does.
#pragma once

#include <cstdint>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/clock.hpp>
#include <hetero/detail/base/ref.hpp>
#include <span>

namespace hetero::detail {

class Activity;
class ListState;
class Timeline;
struct Point;

/// Takes every step of lists and activities, when it chooses and on a thread of its own. Lists then use no worker, and
/// waits do not help. All but `poll` and `wait` may be called under a timeline's lock.
class Scheduler : Immovable {
 public:
  /// The list has been opened, or closed. One that is `always_wanted` is a layer's own.
  virtual void add(ListState& list, bool always_wanted) = 0;
  virtual void remove(const ListState& list) noexcept = 0;

  /// It may be able to take a step.
  virtual void post(ListState& list) noexcept = 0;
  virtual void post(Activity& activity) noexcept = 0;

  /// Somebody needs `timeline` to reach `position`.
  virtual void want(const Timeline& timeline, std::uint64_t position) noexcept = 0;
  /// Whether the caller is inside a step, so that no other step can be taken until it returns.
  virtual bool on_own_thread() const noexcept = 0;
  /// Somebody is looking for progress, without waiting.
  virtual void poll() noexcept = 0;
  /// Waits until one of `points` is reached, or the deadline. With a `call`, throws if that can never be.
  virtual void wait(std::span<const Point> points, Clock::time_point deadline, const Call* call) = 0;

 protected:
  Scheduler() = default;
  ~Scheduler() = default;
};

}  // namespace hetero::detail
