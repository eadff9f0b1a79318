// What a context knows of each thing that lives in it.
#pragma once

#include <atomic>
#include <cstdint>
#include <hetero/detail/base/intrusive_list.hpp>
#include <hetero/detail/list/timeline.hpp>

namespace hetero::detail {

class ContextState;

/// A launch, a thread or a queue. Any thread may call it, more than once.
class ContextMember : private Closable {
 public:
  inline ContextState& context() const noexcept;

  /// The context has failed. `at_once` says not to wait for user code that is running, as that may never return.
  virtual void abort(const Ref<Failure>& /*failure*/, bool /*at_once*/) noexcept {}

  /// Its last handle or its context is going. Cancels what is parked, and returns whether nothing runs any more.
  virtual bool try_close(const Ref<Failure>& /*cancellation*/) noexcept { return true; }

  /// Moves its transfers on, on a thread that has nothing better to do. Returns whether one is still on its way.
  virtual bool progress() noexcept { return false; }

  /// The end of a launch; nothing for the others.
  virtual Point launch_end() noexcept { return {}; }

  /// For the watchdog.
  virtual Call name() const noexcept { return {}; }
  std::atomic<Clock::time_point> running_since{never};

 protected:
  inline explicit ContextMember(ContextState& context) noexcept;
  ~ContextMember() = default;

  const Ref<ContextState> context_;

 private:
  friend ContextState;

  /// Its place among the members that are in flight.
  struct InFlightLink : ListNode {
    ContextMember* member;
  };

  /// Its last handle has gone.
  inline bool attempt_close(Clock::duration timeout) noexcept final;

  // The context sets these when it adds the member.
  const RefCounted* counted_ = nullptr;
  std::uint64_t serial_ = 0;
  InFlightLink in_flight_{{}, this};
};

}  // namespace hetero::detail
