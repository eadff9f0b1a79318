// A counter's value, and the conditions that wait for it.
#pragma once

#include <atomic>
#include <cstdint>
#include <hetero/detail/base/intrusive_heap.hpp>
#include <hetero/detail/list/timeline.hpp>
#include <map>
#include <mutex>
#include <source_location>
#include <utility>

namespace hetero::detail {

/// Every update tests the conditions under the lock, so none misses a value that lasts only a moment.
/// Another process's counter overrides the four operations.
class CounterState : public RefCounted {
 public:
  CounterState(Ref<Runtime> runtime, std::uint64_t value, std::source_location site)
      : runtime_{std::move(runtime)}, probe_{runtime_->host.make_counter()}, site_{site}, value_{value} {}

  Runtime& runtime() const noexcept { return *runtime_; }
  const Probe& probe() const noexcept { return probe_; }

  // Pairs with the release in update.
  std::uint64_t current() const noexcept { return value_.load(std::memory_order_acquire); }

  /// Whether it stands for another process's counter.
  virtual bool imported() const noexcept { return false; }

  virtual std::uint64_t value(const Call& /*call*/) const { return current(); }

  /// `value`, for the program to act on: it lets a scheduler go on, and tells the tools.
  std::uint64_t poll(const Call& call) const {
    if (runtime_->scheduler != nullptr) {
      runtime_->scheduler->poll();
    }
    const std::uint64_t latest = value(call);
    probe_.seen();
    return latest;
  }

  void update(Change change, std::uint64_t operand) noexcept { update(change, operand, {}); }

  /// `author` is the list or the work that makes the change, or empty for the host.
  virtual void update(Change change, std::uint64_t operand, const Probe& author) noexcept {
    const std::lock_guard lock{lock_};
    if (probe_) [[unlikely]] {
      probe_.update({author});
    }
    const std::uint64_t old = current();
    const std::uint64_t updated = change == Change::add ? old + operand : operand;
    value_.store(updated, std::memory_order_release);  // pairs with the acquire in current
    meet_below(above_, updated);
    while (updated != old && !different_.empty()) {
      meet(*different_.top());
    }
    if (!masked_.empty()) [[unlikely]] {
      std::erase_if(masked_, [&](const auto& group) {
        meet_below(group.second, updated & group.first);
        return group.second.empty();
      });
    }
  }

  /// Fails, now and for good, every condition that the present value does not meet.
  virtual void fail(const Ref<Failure>& failure) noexcept {
    const std::lock_guard lock{lock_};
    if (!failure_) {
      failure_ = failure;
      last_good_value_ = current();
    }
    for_each_group([&](Waits& waits) {
      while (Wait* wait = waits.top()) {
        wait->fail_from(1, failure_);
        finish(*wait);
      }
    });
  }

  virtual Point when(const Condition& condition) {
    Ref<Wait> wait;  // outlives the lock, which its destructor takes
    const std::lock_guard lock{lock_};
    const bool met = condition.met_by(failure_ ? last_good_value_ : current());
    if (met && !probe_) {
      return {};
    }
    wait = make_ref<Wait>(*this);

    if (met) {
      meet(*wait);
    } else if (failure_) {
      wait->fail_from(1, failure_);
      wait->advance(1);
    } else {
      const bool masked = condition.mask != endless;
      wait->group = condition.test == Condition::Test::not_equal ? &different_
                    : masked                                     ? &masked_[condition.mask]
                                                                 : &above_;
      wait->group->insert(*wait, condition.operand - (condition.test == Condition::Test::at_least ? 1 : 0));
    }
    Probe probe = wait->probe;
    return {std::move(wait), 1, std::move(probe)};
  }

  /// Fails what still waits, once nobody is left who could update the value.
  void abandon() noexcept {
    std::unique_lock lock{lock_};
    bool awaited = false;
    for_each_group([&](const Waits& waits) { awaited = awaited || !waits.empty(); });
    if (awaited) {
      lock.unlock();
      fail(runtime_->failures.cancellation({"Counter", site_}, "its last handle went at the value ", current()));
    }
  }

 private:
  struct Wait;
  /// Conditions of one mask, by the greatest value that does not meet them.
  using Waits = IntrusiveHeap<Wait>;

  struct Wait final : Timeline, HeapNode {
    explicit Wait(CounterState& owner) : Timeline{owner.runtime()}, counter{&owner} {}

    bool waits_for_user() const noexcept override { return true; }

    void leave_group() noexcept {
      if (queued()) {
        group->erase(*this);
      }
    }

    void expire() noexcept override {
      if (runtime().process.forked()) {
        return;
      }
      {
        const std::lock_guard lock{counter->lock_};
        leave_group();
      }
      delete this;
    }

    Ref<CounterState> counter;
    Waits* group = nullptr;
    Probe probe = runtime().host.make_counter();
  };

  template <std::invocable<Waits&> Visit>
  void for_each_group(Visit visit) noexcept {
    visit(above_);
    visit(different_);
    for (auto& [mask, waits] : masked_) {
      visit(waits);
    }
  }

  void meet_below(const Waits& waits, std::uint64_t value) noexcept {
    while (!waits.empty() && waits.top()->key < value) {
      meet(*waits.top());
    }
  }

  void meet(Wait& wait) noexcept {
    wait.probe.update({probe_});
    finish(wait);
  }

  static void finish(Wait& wait) noexcept {
    wait.leave_group();
    wait.advance(1);
  }

  Ref<Runtime> runtime_;
  Probe probe_;
  std::source_location site_;
  SpinLock lock_;
  std::atomic<std::uint64_t> value_;
  Waits above_;
  Waits different_;  // all of these wait for the present value to change
  std::map<std::uint64_t, Waits> masked_;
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

inline void Update::settle(const Ref<Failure>& failure, const Probe& author) const noexcept {
  if (!owner) {
    return;
  }
  CounterState& counter = owner->counter();
  if (!failure && (!author || author.shares_tools(counter.probe()))) [[likely]] {
    counter.update(change, operand, author);
    return;
  }
  author.seen();  // the order leaves the sight of its tools, so the host has to carry it
  if (failure) {
    counter.fail(failure);
  } else {
    counter.update(change, operand);
  }
}

}  // namespace hetero::detail
