// One thread of a launch whose kernel is a coroutine.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <hetero/detail/list/timeline.hpp>
#include <hetero/dpa/self.hpp>
#include <hetero/dpa/task.hpp>
#include <hetero/dpa/detail/wakeable.hpp>
#include <mutex>
#include <optional>
#include <source_location>
#include <utility>

namespace hetero::detail {

/// What a strand needs of its launch.
class FiberOwner {
 public:
  virtual dpa::Task call_kernel(dpa::Self self) const = 0;
  virtual std::source_location site() const noexcept = 0;
  /// Whether the launch has failed, so that no more of its code may run.
  virtual bool aborted() const noexcept = 0;
  /// Fails the launch if its context is being destroyed. `parked_on` is null for a yield.
  virtual void cancel_if_closing(const Point* parked_on) noexcept = 0;
  virtual void kernel_threw(const std::exception_ptr& exception) noexcept = 0;
  virtual void thread_ended() noexcept = 0;

 protected:
  ~FiberOwner() = default;
};

class Fiber final : public Wakeable {
 public:
  Fiber(const RefCounted& keep_alive, FiberOwner& launch, const ThreadInfo& info) noexcept
      : Wakeable{keep_alive, info.context->runtime().workers}, launch_{&launch}, info_{info} {}

  /// What it is parked on: nothing if it has ended, and a reached point if it can run.
  std::optional<Point> blocker() noexcept {
    const std::lock_guard lock{lock_};
    const Point* point = parked_on_.load();
    return ended_ ? std::nullopt : std::optional{point != nullptr ? *point : Point{}};
  }

 private:
  using Reason = Suspension::Reason;

  void step(std::size_t unit) noexcept override {
    if (ended_) {
      return;
    }
    const Point none;
    const Point& parked_on = parked_on_.load() != nullptr ? *parked_on_.load() : none;
    if (!parked_on.reached()) {
      launch_->cancel_if_closing(&parked_on);
    }
    // A suspended frame goes only once neither what it waits for nor a queue of its context can write into it.
    const bool aborted = launch_->aborted();
    const bool abandoned = aborted && parked_on.held() && !parked_on.timeline->cancel_if_held();
    if ((!parked_on.reached() && !abandoned) || (aborted && task_ && !info_.context->queues_idle())) {
      return;
    }
    unpark();
    info_.unit = unit;
    try {
      const TimeSpent traced{info_.context->runtime(), {"kernel", launch_->site()}};
      if (!aborted && resume()) {
        return;
      }
    } catch (...) {
      launch_->kernel_threw(std::current_exception());
    }
    task_.reset();
    {
      const std::lock_guard lock{lock_};
      ended_ = true;
    }
    launch_->thread_ended();
  }

  /// Returns false when the kernel has ended.
  bool resume() {
    const Call call{"launch", {}};
    if (!task_) {
      Access::state(task_.emplace(launch_->call_kernel(Access::make<dpa::Self>(info_))), call).start(request_, nullptr);
    }
    for (request_.reason = Reason::none; request_.next && request_.reason == Reason::none;) {
      request_.next.resume();
    }
    if (request_.reason == Reason::event) {
      park(*request_.awaited);
    } else if (request_.reason == Reason::yield) {
      launch_->cancel_if_closing(nullptr);
      wake();
    } else {
      Access::state(*task_, call).rethrow();
    }
    return request_.reason != Reason::none;
  }

  void park(const Point& point) noexcept {
    parked_on_.store(&point, std::memory_order_release);  // pairs with the load in `blocker`
    if (!point.timeline->subscribe(*this, point.position)) {
      wake();
    }
  }

  /// Comes before the frame, which holds the point, goes on or is destroyed.
  void unpark() noexcept {
    if (const Point* point = parked_on_.load()) {
      point->timeline->unsubscribe(*this);
      const std::lock_guard lock{lock_};
      parked_on_.store(nullptr, std::memory_order_relaxed);  // the unlock publishes it
    }
  }

  FiberOwner* launch_;
  ThreadInfo info_;
  std::optional<dpa::Task> task_;
  Suspension request_;
  SpinLock lock_;  // keeps the point alive for `blocker`, and guards `ended_`
  std::atomic<const Point*> parked_on_{nullptr};
  bool ended_ = false;
};

}  // namespace hetero::detail
