// A launch whose kernel is a coroutine, and its threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <deque>
#include <hetero/dpa/detail/launch.hpp>
#include <optional>
#include <utility>

namespace hetero::detail {

class Fiber final : public Wakeable {
 public:
  Fiber(Launch& launch, ThreadBody<dpa::Task>& kernel, const ThreadInfo& info) noexcept
      : Wakeable{static_cast<RefCounted&>(launch), launch.runtime().workers},
        launch_{&launch},
        kernel_{&kernel},
        info_{info} {}

  /// What it is parked on: nothing if it has ended, and a reached point if it can run.
  std::optional<Point> blocker() const noexcept {
    return ended_.load() ? std::nullopt : std::optional{blocker_.point()};
  }

 private:
  using Reason = Suspension::Reason;

  void step(std::size_t unit) noexcept override {
    if (ended_.load() || !wait_is_over()) {
      return;
    }
    // A suspended frame goes only once no queue of its context can write into it.
    const bool aborted = launch_->aborted();
    if (aborted && task_ && !info_.context->queues_idle()) {
      return;
    }
    if (Point* awaited = std::exchange(request_.awaited, nullptr)) {
      *awaited = blocker_.leave().point;
    }
    info_.unit = unit;
    request_.reason = Reason::none;
    if (!aborted && info_.rank < info_.size) {
      launch_->run_user_code([this] { resume(); });
    }
    if (request_.reason == Reason::none) {
      task_.reset();
      ended_.store(true);
      launch_->runner_ended();
    }
  }

  /// A wait for a counter is given up when the launch or its context ends. The awaited work may write into the frame,
  /// so if that can be cancelled, its end is waited for.
  bool wait_is_over() noexcept {
    if (!launch_->aborted() && !info_.context->closing()) {
      return blocker_.poll(false);
    }
    if (!blocker_.poll(true)) {
      return false;
    }
    const Point point = blocker_.point();
    return point.reached() || (launch_->cancel(), !point.timeline->cancel_if_held());
  }

  /// Runs the kernel until it suspends, or ends and so leaves no reason.
  void resume() {
    if (!task_) {
      TaskPromise::start(task_.emplace(kernel_->run(Access::make<dpa::Self>(info_))), request_, nullptr,
                         {"launch", {}});
    }
    while (request_.next && request_.reason == Reason::none) {
      request_.next.resume();
    }
    if (request_.reason == Reason::none) {
      TaskPromise::rethrow(*task_);
      return;
    }
    if (request_.reason == Reason::event) {
      blocker_.set(std::move(*request_.awaited));
    } else if (info_.context->closing()) {
      launch_->cancel();
    }
    if (blocker_.poll(false)) {
      wake();
    }
  }

  Launch* launch_;
  ThreadBody<dpa::Task>* kernel_;
  ThreadInfo info_;
  std::optional<dpa::Task> task_;
  Suspension request_;
  Blocker blocker_{*this};
  std::atomic<bool> ended_{false};
};

class FiberLaunch final : public Launch {
 public:
  FiberLaunch(ContextState& context, const dpa::LaunchOptions& options, OwnedBody<dpa::Task> kernel, const Call& call)
      : Launch{context, options, max_threads, call}, kernel_{std::move(kernel)} {
    for (std::size_t rank = 0; rank < runners(); ++rank) {
      fibers_.emplace_back(*this, *kernel_, info(rank));
    }
  }

 private:
  void start_threads() noexcept override { wake_threads(); }
  void wake_threads() noexcept override { std::ranges::for_each(fibers_, &Fiber::wake); }
  void destroy_kernel() noexcept override { kernel_.reset(); }

  Point threads_blocker() noexcept override {
    Point found;
    for (const Fiber& fiber : fibers_) {
      if (const std::optional<Point> parked_on = fiber.blocker()) {
        found = *parked_on;
        if (found.reached() || !found.timeline->waits_for_user()) {
          break;
        }
      }
    }
    return found;
  }

  OwnedBody<dpa::Task> kernel_;
  std::deque<Fiber> fibers_;
};

}  // namespace hetero::detail
