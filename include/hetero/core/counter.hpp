// A 64-bit value that anything can set, add to and wait for.
#pragma once

#include <cstdint>
#include <hetero/core/any_device.hpp>
#include <hetero/core/event.hpp>
#include <utility>

namespace hetero {

/// A copyable handle, safe from any thread and from kernels that run on the host. Whoever sees an update sees what
/// was written before it. Sums wrap at 2^64.
///
/// An event watches from the call that made it, and stays finished if the value moves back. It fails with
/// `Errc::cancelled` when no handle and no pending update is left. A call on an empty handle, or in a forked child,
/// throws `invalid_state`.
class Counter {
 public:
  /// An empty handle.
  Counter() = default;
  /// A new counter, which any list or layer may use, of any Manager.
  explicit Counter(const AnyDevice& device, std::uint64_t value = 0, detail::Site site = {});

  /// False if default-constructed or moved from.
  explicit operator bool() const noexcept { return static_cast<bool>(owner_); }

  /// The present value. Never waits for queued work.
  [[nodiscard]] std::uint64_t value(detail::Site site = {}) const;
  /// Stores `value` now, and finishes the events that it meets.
  void set(std::uint64_t value, detail::Site site = {}) const { update(detail::Change::set, value, {"set", site}); }
  /// Adds `amount` now, atomically, and finishes the events that the sum meets.
  void add(std::uint64_t amount, detail::Site site = {}) const { update(detail::Change::add, amount, {"add", site}); }

  /// Finishes when `value >= threshold`.
  [[nodiscard("hetero: an event does nothing unless it is waited for")]] Event at_least(std::uint64_t threshold,
                                                                                        detail::Site site = {}) const {
    return when({Test::at_least, threshold}, {"at_least", site});
  }

  /// Finishes when `(value & mask) > threshold`.
  [[nodiscard("hetero: an event does nothing unless it is waited for")]] Event greater_than(
      std::uint64_t threshold, std::uint64_t mask = ~std::uint64_t{0}, detail::Site site = {}) const {
    return when({Test::greater_than, threshold, mask}, {"greater_than", site});
  }

  /// Finishes when the counter differs from `value`.
  [[nodiscard("hetero: an event does nothing unless it is waited for")]] Event not_equal(std::uint64_t value,
                                                                                         detail::Site site = {}) const {
    return when({Test::not_equal, value}, {"not_equal", site});
  }

 private:
  friend detail::Access;
  explicit Counter(detail::Ref<detail::CounterOwner> owner) noexcept : owner_{std::move(owner)} {}

  using Test = detail::Condition::Test;

  const detail::Ref<detail::CounterOwner>& state(const detail::Call& call) const;
  void update(detail::Change change, std::uint64_t operand, const detail::Call& call) const;
  Event when(const detail::Condition& condition, const detail::Call& call) const;

  detail::Ref<detail::CounterOwner> owner_;
};

/// A change to a counter that is made later, when some work has finished. A copyable value, which keeps its counter
/// awaitable.
class CounterUpdate {
 public:
  /// An update that changes nothing.
  CounterUpdate() = default;

 private:
  friend detail::Access;
  CounterUpdate(const Counter& counter, detail::Change change, std::uint64_t operand, const detail::Call& call)
      : update_{detail::Access::state(counter, call), change, operand} {}

  const detail::Update& state(const detail::Call& call) const {
    if (!update_.owner && update_.change != detail::Change::none) {
      call.fail(Errc::invalid_state, "the counter update has been moved from");
    }
    return update_;
  }

  detail::Update update_;
};

/// An update that adds `amount`. Throws `invalid_state` if `counter` is empty.
[[nodiscard]] inline CounterUpdate add_to(const Counter& counter, std::uint64_t amount, detail::Site site = {}) {
  return detail::Access::make<CounterUpdate>(counter, detail::Change::add, amount, detail::Call{"add_to", site});
}

/// An update that stores `value`. Throws `invalid_state` if `counter` is empty.
[[nodiscard]] inline CounterUpdate set_to(const Counter& counter, std::uint64_t value, detail::Site site = {}) {
  return detail::Access::make<CounterUpdate>(counter, detail::Change::set, value, detail::Call{"set_to", site});
}

}  // namespace hetero
