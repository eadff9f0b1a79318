// The coroutine type of a kernel that waits.
#pragma once

#include <coroutine>
#include <utility>

namespace hetero::detail {
class TaskPromise;
}  // namespace hetero::detail

namespace hetero::dpa {

/// The return type of a kernel that waits. It can `co_await` an `Event`, `self.yield()`, or another `Task`, and holds
/// no worker meanwhile. Awaiting something that has failed rethrows the failure, and awaiting what has been moved from
/// throws `invalid_state`.
class [[nodiscard("hetero: a Task does nothing without co_await")]] Task {
 public:
  using promise_type = detail::TaskPromise;

  /// It owns the coroutine, and destroys it with itself.
  Task(Task&& other) noexcept : frame_{std::exchange(other.frame_, nullptr)} {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (frame_) {
      frame_.destroy();
    }
  }

 private:
  friend promise_type;
  explicit Task(std::coroutine_handle<promise_type> frame) noexcept : frame_{frame} {}

  std::coroutine_handle<promise_type> frame_;
};

}  // namespace hetero::dpa
