// A counter's value, and the conditions that wait for it.
#pragma once

#include <atomic>
#include <cstdint>
#include <hetero/detail/sync/runtime.hpp>
#include <hetero/detail/base/thresholds.hpp>
#include <hetero/core/event.hpp>
#include <hetero/detail/list/failure.hpp>
#include <hetero/detail/list/timeline.hpp>
#include <mutex>
#include <source_location>
#include <utility>

namespace hetero::detail {

enum class Change { none, set, add };

struct Condition {
  enum class Test { at_least, greater_than, not_equal };

  Test test;
  std::uint64_t operand;
  std::uint64_t mask = ~std::uint64_t{0};

  bool met_by(std::uint64_t value) const noexcept {
    value &= mask;
    return test == Test::at_least ? value >= operand : test == Test::greater_than ? value > operand : value != operand;
  }

  /// No smaller value meets it, so an update need look only at the conditions up to its own value.
  std::uint64_t floor() const noexcept {
    return test == Test::not_equal ? 0 : operand + (test == Test::greater_than && operand != endless ? 1 : 0);
  }
};

/// Every update tests the conditions under the lock, so none misses a value that lasts only a moment.
/// Another process's counter overrides the four operations.
class CounterState : public RefCounted {
 public:
  CounterState(Ref<Runtime> runtime, std::uint64_t value, std::source_location site)
      : runtime_{std::move(runtime)},
        note_{runtime_->observer != nullptr ? runtime_->observer->relay() : Ref<ToolData>{}},
        site_{site},
        value_{value} {}

  Runtime& runtime() const noexcept { return *runtime_; }

  // Pairs with the release in update.
  std::uint64_t current() const noexcept { return value_.load(std::memory_order_acquire); }

  virtual std::uint64_t value(const Call& /*call*/) const { return current(); }

  /// `value`, for the program to act on: it lets paced work go on, and tells the observer.
  std::uint64_t poll(const Call& call) const {
    if (!note_) [[likely]] {
      return value(call);
    }
    if (runtime_->scheduler != nullptr) {
      runtime_->scheduler->poll();
    }
    const std::uint64_t latest = value(call);
    runtime_->observer->seen(*note_);
    return latest;
  }

  void update(Change change, std::uint64_t operand) noexcept { update(change, operand, nullptr); }

  /// `author` is the note of the list or the work that makes the change, if that is not the host.
  virtual void update(Change change, std::uint64_t operand, ToolData* author) noexcept {
    const std::lock_guard lock{lock_};
    if (note_) [[unlikely]] {
      runtime_->observer->updated(*note_, author);
    }
    const std::uint64_t updated = change == Change::add ? current() + operand : operand;
    value_.store(updated, std::memory_order_release);  // pairs with the acquire in current
    waits_.for_each_up_to<Wait>(updated, [&](Wait& wait) {
      if (wait.condition.met_by(updated)) {
        meet(wait);
      }
    });
  }

  /// Fails, now and for good, every condition that the present value does not meet.
  virtual void fail(const Ref<Failure>& failure) noexcept {
    const std::lock_guard lock{lock_};
    if (!failure_) {
      failure_ = failure;
      last_good_value_ = current();
    }
    waits_.for_each_up_to<Wait>(endless, [&](Wait& wait) {
      wait.fail_from(1, failure_);
      finish(wait);
    });
  }

  virtual Point when(const Condition& condition) {
    Ref<Wait> wait;  // outlives the lock, which its destructor takes
    const std::lock_guard lock{lock_};
    const bool met = condition.met_by(failure_ ? last_good_value_ : current());
    if (met && !note_) {
      return {};
    }
    wait = make_ref<Wait>(*this, condition);
    if (note_) [[unlikely]] {
      wait->note = runtime_->observer->relay();
    }
    if (met) {
      meet(*wait);
    } else if (failure_) {
      wait->fail_from(1, failure_);
      wait->advance(1);
    } else {
      waits_.insert(*wait, condition.floor());
    }
    Ref<ToolData> note = wait->note;
    return {.timeline = std::move(wait), .position = 1, .note = std::move(note)};
  }

  /// Fails what still waits, once nobody is left who could update the value.
  void abandon() noexcept {
    std::unique_lock lock{lock_};
    if (!waits_.empty()) {
      lock.unlock();
      fail(Failure::cancellation({"Counter", site_}, concat("its last handle went at the value ", current())));
    }
  }

 private:
  struct Wait final : Timeline, Thresholds::Entry {
    Wait(CounterState& owner, const Condition& wanted) noexcept
        : Timeline{owner.runtime()}, counter{&owner}, condition{wanted} {}

    bool waits_for_user() const noexcept override { return true; }

    void expire() noexcept override {
      if (runtime().process.forked()) {
        return;
      }
      {
        const std::lock_guard lock{counter->lock_};
        counter->waits_.erase(*this);
      }
      delete this;
    }

    Ref<CounterState> counter;
    Condition condition;
    Ref<ToolData> note;
  };

  void meet(Wait& wait) noexcept {
    if (note_) [[unlikely]] {
      runtime_->observer->met(*wait.note, *note_);
    }
    finish(wait);
  }

  void finish(Wait& wait) noexcept {
    waits_.erase(wait);
    wait.advance(1);
  }

  Ref<Runtime> runtime_;
  Ref<ToolData> note_;
  std::source_location site_;
  SpinLock lock_;
  std::atomic<std::uint64_t> value_;
  Thresholds waits_;
  Ref<Failure> failure_;
  std::uint64_t last_good_value_ = 0;
};

/// What handles and pending updates share. Events hold only the state, so they do not keep their counter awaitable.
class CounterOwner final : public RefCounted {
 public:
  explicit CounterOwner(Ref<CounterState> counter) noexcept : counter_{std::move(counter)} {}

  CounterState& counter() const noexcept { return *counter_; }

 private:
  ~CounterOwner() override {
    if (!counter_->runtime().process.forked()) {
      counter_->abandon();
    }
  }

  Ref<CounterState> counter_;
};

struct Update {
  Ref<CounterOwner> owner;
  Change change = Change::none;
  std::uint64_t operand = 0;

  /// As below, for work that `runtime`'s observer knows as `author`.
  void settle(const Ref<Failure>& failure, const Runtime& runtime, ToolData* author) const noexcept {
    if (author == nullptr || !owner) [[likely]] {
      settle(failure);
    } else if (!failure && &owner->counter().runtime() == &runtime) {
      owner->counter().update(change, operand, author);
    } else {
      runtime.observer->seen(*author);  // the order leaves its sight, so the host has to carry it
      settle(failure);
    }
  }

  /// Makes the change, or passes on the failure of the work that it was to report.
  void settle(const Ref<Failure>& failure) const noexcept {
    if (owner && failure) {
      owner->counter().fail(failure);
    } else if (owner) {
      owner->counter().update(change, operand);
    }
  }
};

}  // namespace hetero::detail
