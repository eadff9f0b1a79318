// What `co_await` does in a Task.
#pragma once

#include <coroutine>
#include <exception>
#include <hetero/core/event.hpp>
#include <hetero/dpa/self.hpp>
#include <hetero/dpa/task.hpp>
#include <utility>

namespace hetero::detail {

/// What a suspended coroutine asks of its thread, which acts on it only once the coroutine has stopped.
struct Suspension {
  /// The innermost coroutine; null once the outermost has ended.
  std::coroutine_handle<> next;
  /// It awaits an event or has yielded.
  bool stopped = false;
  /// The event, in the frame of the coroutine. The thread takes it while it is parked, and then puts it back.
  Point* awaited = nullptr;
};

class TaskPromise {
 public:
  /// Has `thread` resume `task` next, and `caller` after its end. Going back through the thread keeps the stack flat at
  /// any optimisation level.
  static void start(const dpa::Task& task, Suspension& thread, std::coroutine_handle<> caller, const Call& call) {
    if (!task.frame_) {
      call.fail(Errc::invalid_state, "the task has been moved from");
    }
    task.frame_.promise().thread_ = &thread;
    task.frame_.promise().caller_ = caller;
    thread.next = task.frame_;
  }

  /// Runs the outermost `task` of `thread` until it stops or ends, and rethrows its exception.
  static void resume(const dpa::Task& task, Suspension& thread) {
    while (thread.next && !thread.stopped) {
      thread.next.resume();
    }
    rethrow(task);
  }

  dpa::Task get_return_object() noexcept { return dpa::Task{Frame::from_promise(*this)}; }
  static std::suspend_always initial_suspend() noexcept { return {}; }
  static void return_void() noexcept {}
  void unhandled_exception() noexcept { exception_ = std::current_exception(); }

  std::suspend_always final_suspend() const noexcept {
    thread_->next = caller_;
    return {};
  }

  auto await_transform(Event event, Site site = {}) const {
    // `event` is this function's own, so its point can be taken without a count of references.
    return OnEvent{thread_, std::move(const_cast<Point&>(Access::state(event, Call{"co_await", site})))};
  }

  std::suspend_always await_transform(Yield /*yield*/) const noexcept {
    thread_->stopped = true;
    return {};
  }

  auto await_transform(dpa::Task&& callee, Site site = {}) {
    start(callee, *thread_, Frame::from_promise(*this), {"co_await", site});
    return OnTask{std::move(callee)};
  }

 private:
  using Frame = std::coroutine_handle<TaskPromise>;

  struct OnEvent {
    bool await_ready() const noexcept;
    void await_suspend(std::coroutine_handle<> /*self*/) noexcept {
      thread->stopped = true;
      thread->awaited = &point;
    }
    void await_resume() const;

    Suspension* thread;
    Point point;
  };

  struct OnTask : std::suspend_always {
    explicit OnTask(dpa::Task task) noexcept : callee{std::move(task)} {}
    void await_resume() const { rethrow(callee); }

    dpa::Task callee;
  };

  static void rethrow(const dpa::Task& task) {
    if (const std::exception_ptr& exception = task.frame_.promise().exception_) {
      std::rethrow_exception(exception);
    }
  }

  Suspension* thread_ = nullptr;
  std::coroutine_handle<> caller_;
  std::exception_ptr exception_;
};

}  // namespace hetero::detail
