// A 64-bit value that anything can set, add to and wait for.
#pragma once

#include <cstdint>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/access.hpp>
#include <hetero/core/any_device.hpp>
#include <hetero/detail/core/manager_state.hpp>
#include <hetero/detail/list/counter_state.hpp>
#include <hetero/core/event.hpp>
#include <utility>

namespace hetero {

/// A copyable handle, safe from any thread and from kernels that run on the host. Whoever sees an update sees what
/// was written before it. Sums wrap at 2^64.
///
/// An event watches from the call that made it, and stays finished if the value moves back. It fails with
/// `Errc::cancelled` when no handle and no pending update is left.
class Counter {
 public:
  Counter() = default;
  explicit Counter(const AnyDevice& device, std::uint64_t value = 0, detail::Site site = {})
      : owner_{detail::make_ref<detail::CounterOwner>(detail::make_ref<detail::CounterState>(
            detail::Access::state(device, detail::Call{"Counter", site})->manager->runtime(), value, site))} {}

  explicit operator bool() const noexcept { return static_cast<bool>(owner_); }

  [[nodiscard]] std::uint64_t value(detail::Site site = {}) const {
    const detail::Call call{"value", site};
    return counter(call).poll(call);
  }
  void set(std::uint64_t value, detail::Site site = {}) const { counter({"set", site}).update(Change::set, value); }
  void add(std::uint64_t amount, detail::Site site = {}) const { counter({"add", site}).update(Change::add, amount); }

  [[nodiscard("hetero: an event does nothing unless it is waited for")]] Event at_least(std::uint64_t threshold,
                                                                                        detail::Site site = {}) const {
    return when({Test::at_least, threshold}, {"at_least", site});
  }

  /// Finishes when `(value & mask) > threshold`.
  [[nodiscard("hetero: an event does nothing unless it is waited for")]] Event greater_than(
      std::uint64_t threshold, std::uint64_t mask = ~std::uint64_t{0}, detail::Site site = {}) const {
    return when({Test::greater_than, threshold, mask}, {"greater_than", site});
  }

  [[nodiscard("hetero: an event does nothing unless it is waited for")]] Event not_equal(std::uint64_t value,
                                                                                         detail::Site site = {}) const {
    return when({Test::not_equal, value}, {"not_equal", site});
  }

 private:
  friend detail::Access;
  explicit Counter(detail::Ref<detail::CounterOwner> owner) noexcept : owner_{std::move(owner)} {}

  using Change = detail::Change;
  using Test = detail::Condition::Test;

  const detail::Ref<detail::CounterOwner>& state(const detail::Call& call) const {
    call.require(owner_, "counter");
    owner_->counter().runtime().process.check(call);
    return owner_;
  }

  detail::CounterState& counter(const detail::Call& call) const { return state(call)->counter(); }

  Event when(const detail::Condition& condition, const detail::Call& call) const {
    return detail::Access::make<Event>(counter(call).when(condition));
  }

  detail::Ref<detail::CounterOwner> owner_;
};

/// A change to a counter that is made later, when some work has finished. A default one changes nothing.
class CounterUpdate {
 public:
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

[[nodiscard]] inline CounterUpdate add_to(const Counter& counter, std::uint64_t amount, detail::Site site = {}) {
  return detail::Access::make<CounterUpdate>(counter, detail::Change::add, amount, detail::Call{"add_to", site});
}

[[nodiscard]] inline CounterUpdate set_to(const Counter& counter, std::uint64_t value, detail::Site site = {}) {
  return detail::Access::make<CounterUpdate>(counter, detail::Change::set, value, detail::Call{"set_to", site});
}

}  // namespace hetero
