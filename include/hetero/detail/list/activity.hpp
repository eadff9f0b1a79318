// One piece of a layer's work, which waits for one event after another and holds no thread meanwhile.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <hetero/detail/list/blocker.hpp>
#include <mutex>
#include <optional>
#include <utility>

namespace hetero::detail {

/// Its timeline reaches 1 when it has finished. Somebody must hold a reference until then.
class Activity : public Timeline {
 public:
  Point end() noexcept { return {Ref<Timeline>{this}, 1, probe_}; }

  /// Empty unless it has been described to the tools. Until then it acts as the host.
  const Probe& probe() const noexcept { return probe_; }

  /// Takes the steps that can be taken now. Any thread may call it, at any time. A scheduler takes them later.
  void drive() noexcept {
    if (runtime_->scheduler != nullptr) [[unlikely]] {
      runtime_->scheduler->post(*this);
    } else {
      drive_here();
    }
  }

  void drive_here() noexcept {
    const WorkScope scope;
    const std::lock_guard lock{driving_};
    while (!reached(1) && blocker_.poll(cancelled_.load())) {
      step();
    }
  }

  /// Fails it if it waits for a counter, now or when it is next driven.
  bool cancel_if_held() noexcept override {
    blocker_.note_closing();
    cancelled_.store(true);
    drive();
    return true;
  }

  Point blocker(Position /*point*/) noexcept override { return blocker_.cause(); }
  Blocker* sole_blocker() noexcept override { return &blocker_; }

  /// Helps with what it waits for, but goes no further down: a chain of activities may be of any length.
  void help(Position point) noexcept override {
    drive();
    if (const Point awaited = blocker_.point(); awaited.timeline && awaited.timeline->runs_work()) {
      awaited.timeline->help(awaited.position);
      drive();
    } else {
      Timeline::help(point);
    }
  }

 protected:
  Activity(Ref<Runtime> runtime, const Call& call) noexcept
      : Timeline{*runtime}, runtime_{std::move(runtime)}, call_{call} {}

  const Call& call() const noexcept { return call_; }

  /// Before it is first driven.
  void describe(Probe probe) noexcept { probe_ = std::move(probe); }

  /// Takes the next step, which runs no user code and never blocks. Returns what to wait for before the one after, or
  /// nothing at the end. Not called again after it has thrown, or after what it returned has failed.
  virtual std::optional<Point> proceed() = 0;

  /// Runs once, just before the event finishes. `failure` is null if all went well.
  virtual void complete(const Ref<Failure>& failure) noexcept = 0;

  /// Runs once, just after.
  virtual void after_completion() noexcept {}

 private:
  /// Has a worker, or the scheduler, drive the activity once what it waits for has been reached.
  struct Waker final : Task, Continuation {
    explicit Waker(Activity& owner) noexcept : Task{owner}, activity{owner} {}

    void run(std::size_t /*unit*/) noexcept override { activity.drive(); }

    void fire() noexcept override {
      if (Runtime& runtime = activity.runtime(); runtime.scheduler != nullptr) [[unlikely]] {
        runtime.scheduler->post(activity);
      } else {
        runtime.workers.post(*this);
      }
    }

    Activity& activity;
  };

  void step() noexcept {
    Ref<Failure> failure =
        blocker_.leave(probe_).failure(call_, "its owner was destroyed while it waited for a counter");
    if (failure) {
      runtime_->failures.note_dropped_work(*failure);
    } else {
      try {
        if (std::optional<Point> awaited = proceed()) {
          blocker_.set(std::move(*awaited));
          return;
        }
      } catch (...) {
        failure = runtime_->failures.make(std::current_exception(), call_.site);
      }
    }
    probe_.end(static_cast<bool>(failure));
    complete(failure);
    if (failure) {
      fail_from(1, failure);
    }
    advance(1);
    after_completion();
  }

  const Ref<Runtime> runtime_;
  const Call call_;
  Probe probe_;
  std::mutex driving_;
  Waker waker_{*this};
  Blocker blocker_{waker_};
  std::atomic<bool> cancelled_{false};
};

}  // namespace hetero::detail
