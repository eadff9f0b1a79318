// The coroutine type of a kernel that waits.
#pragma once

#include <coroutine>
#include <exception>
#include <hetero/detail/base/access.hpp>
#include <hetero/core/event.hpp>
#include <hetero/dpa/self.hpp>
#include <utility>

namespace hetero {
namespace detail {

class Fiber;

/// What a suspended coroutine asks of its thread, which acts on it only once the coroutine has stopped.
struct Suspension {
  enum class Reason { none, event, yield };

  /// The innermost coroutine; null once the outermost has ended.
  std::coroutine_handle<> next;
  Reason reason = Reason::none;
  /// In the frame of the coroutine.
  const Point* awaited = nullptr;
};

}  // namespace detail

namespace dpa {

/// The return type of a kernel that waits. It can `co_await` an `Event`, `self.yield()`, or another `Task`, and holds
/// no worker meanwhile. Awaiting something that has failed throws.
class [[nodiscard("hetero: a Task does nothing without co_await")]] Task {
 public:
  class promise_type;  // NOLINT(readability-identifier-naming): the language's name

  Task(Task&& other) noexcept : frame_{std::exchange(other.frame_, nullptr)} {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (frame_) {
      frame_.destroy();
    }
  }

 private:
  friend detail::Access;
  using Frame = std::coroutine_handle<promise_type>;

  explicit Task(Frame frame) noexcept : frame_{frame} {}
  inline promise_type& state(const detail::Call& call) const;

  Frame frame_;
};

class Task::promise_type {
 public:
  Task get_return_object() noexcept { return Task{Frame::from_promise(*this)}; }
  static std::suspend_always initial_suspend() noexcept { return {}; }
  static void return_void() noexcept {}
  void unhandled_exception() noexcept { exception_ = std::current_exception(); }

  std::suspend_always final_suspend() const noexcept {
    thread_->next = caller_;
    return {};
  }

  auto await_transform(const Event& event, detail::Site site = {}) const {
    return OnEvent{thread_, detail::Access::state(event, detail::Call{"co_await", site})};
  }

  std::suspend_always await_transform(detail::Yield /*yield*/) const noexcept {
    thread_->reason = detail::Suspension::Reason::yield;
    return {};
  }

  auto await_transform(Task&& callee, detail::Site site = {}) {
    promise_type& promise = callee.state({"co_await", site});
    promise.start(*thread_, Frame::from_promise(*this));
    return OnTask{std::move(callee)};
  }

 private:
  friend class detail::Fiber;

  struct OnEvent {
    bool await_ready() const noexcept { return point.reached(); }
    void await_suspend(std::coroutine_handle<> /*self*/) const noexcept {
      thread->reason = detail::Suspension::Reason::event;
      thread->awaited = &point;
    }
    void await_resume() const { point.rethrow_failure(); }

    detail::Suspension* thread;
    detail::Point point;
  };

  struct OnTask : std::suspend_always {
    explicit OnTask(Task task) noexcept : callee{std::move(task)} {}
    void await_resume() const { callee.frame_.promise().rethrow(); }

    Task callee;
  };

  /// The thread resumes it next. Going back through the thread keeps the stack flat at any optimisation level.
  void start(detail::Suspension& thread, std::coroutine_handle<> caller) noexcept {
    thread_ = &thread;
    caller_ = caller;
    thread.next = Frame::from_promise(*this);
  }

  void rethrow() const {
    if (exception_) {
      std::rethrow_exception(exception_);
    }
  }

  detail::Suspension* thread_ = nullptr;
  std::coroutine_handle<> caller_;
  std::exception_ptr exception_;
};

inline Task::promise_type& Task::state(const detail::Call& call) const {
  if (!frame_) {
    call.fail(Errc::invalid_state, "the task has been moved from");
  }
  return frame_.promise();
}

}  // namespace dpa
}  // namespace hetero
