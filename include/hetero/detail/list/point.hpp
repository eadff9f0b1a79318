// What events, counters and their updates hold. The bodies are with `Timeline` and `CounterState`.
#pragma once

#include <cstdint>
#include <hetero/detail/observe/probe.hpp>

namespace hetero::detail {

class CounterOwner;
class Failure;
class Timeline;

/// On a list's timeline, how many commands have finished. A single piece of work goes from 0 to 1.
using Position = std::uint64_t;
inline constexpr Position endless = ~Position{0};

/// What an event stands for. Without a timeline it has finished.
struct Point {
  inline bool reached() const noexcept;

  inline Ref<Failure> failure() const noexcept;
  /// Ends a wait of the program for it, and so may also throw what a tool has found.
  inline void rethrow_failure() const;
  /// `reached`, for the program to act on: it lets a scheduler go on, and tells the tools.
  inline bool poll() const noexcept;
  /// What tools are told of it, by work that follows it.
  inline Edge edge() const noexcept;

  /// Tells the tools that the host knows it to be reached.
  void acknowledge() const noexcept { probe.seen(); }

  /// `waiter` goes on after it. If their tools differ, the host has to carry that order.
  void pass_to(const Probe& waiter) const noexcept {
    if (probe && !waiter.shares_tools(probe)) [[unlikely]] {
      acknowledge();
    }
  }

  Ref<Timeline> timeline = {};
  Position position = 0;
  Probe probe = {};
};

struct Condition {
  enum class Test { at_least, greater_than, not_equal };

  Test test;
  std::uint64_t operand;
  std::uint64_t mask = ~std::uint64_t{0};

  bool met_by(std::uint64_t value) const noexcept {
    value &= mask;
    return test == Test::at_least ? value >= operand : test == Test::greater_than ? value > operand : value != operand;
  }
};

enum class Change { none, set, add };

struct Update {
  /// Makes the change, or passes on the failure of the work that it was to report. An empty `author` is the host.
  inline void settle(const Ref<Failure>& failure, const Probe& author = {}) const noexcept;

  Ref<CounterOwner> owner;
  Change change = Change::none;
  std::uint64_t operand = 0;
};

}  // namespace hetero::detail
