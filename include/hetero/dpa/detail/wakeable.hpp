// Something to wake: the one idea behind kernel threads, handlers, queues of work and doorbells.
#pragma once

#include <atomic>
#include <cstddef>
#include <hetero/detail/list/timeline.hpp>
#include <optional>

namespace hetero::detail {

/// After each `wake`, `step` starts at least once more, and sees what was written before the `wake`: that always writes
/// `state_`, as does the start of a step, and all accesses are sequentially consistent. Steps never overlap.
class Wakeable : private Task, public Continuation {
 public:
  void wake() noexcept {
    State state = state_.load();
    while (!state_.compare_exchange_weak(
        state, state == State::idle || state == State::queued ? State::queued : State::again)) {
    }
    if (state == State::idle) {
      post();
    }
  }

  /// As `wake`, but on this thread if no other is stepping. Only for steps that run no user code.
  void wake_here() noexcept {
    State state = state_.load();
    while (!state_.compare_exchange_weak(
        state, state == State::idle || state == State::queued ? State::running : State::again)) {
    }
    if (state == State::idle || state == State::queued) {
      step_until_settled();
    }
  }

  const RefCounted& owner() const noexcept { return *owner_; }

 protected:
  /// With a `unit`, every step runs on that worker.
  Wakeable(const RefCounted& owner, Workers& workers, std::optional<std::size_t> unit = std::nullopt) noexcept
      : Task{owner}, owner_{&owner}, workers_{&workers}, unit_{unit} {}
  ~Wakeable() = default;

  virtual void step(std::size_t unit) noexcept = 0;

  /// If so, a wake-up during a step sends it to the back of the workers' queue; otherwise it steps again at once.
  virtual bool runs_user_code() const noexcept { return true; }

 private:
  enum class State { idle, queued, running, again };

  void fire() noexcept override { wake(); }

  void run(std::size_t unit) noexcept override {
    // It is not queued any more if `wake_here` came first.
    if (State state = State::queued; !state_.compare_exchange_strong(state, State::running)) {
      return;
    }
    if (!runs_user_code()) {
      step_until_settled();
    } else if (step(unit); !settle()) {
      state_.exchange(State::queued);
      post();
    }
  }

  void step_until_settled() noexcept {
    const WorkScope scope;
    for (step(0); !settle(); step(0)) {
      state_.exchange(State::running);
    }
  }

  bool settle() noexcept {
    State state = State::running;
    return state_.compare_exchange_strong(state, State::idle);
  }

  void post() noexcept {
    if (unit_) {
      workers_->post_to(*unit_, *this);
    } else if (WorkScope::active()) {
      workers_->hand_over(*this);
    } else {
      workers_->post(*this);
    }
  }

  const RefCounted* owner_;
  Workers* workers_;
  std::optional<std::size_t> unit_;
  std::atomic<State> state_{State::idle};
};

/// A `Wakeable`, kept alive while it waits for something.
class Waiter {
 public:
  explicit Waiter(Wakeable& wakeable) noexcept : owner_{&wakeable.owner()}, wakeable_{&wakeable} {}

  Wakeable* operator->() const noexcept { return wakeable_; }

 private:
  Ref<const RefCounted> owner_;
  Wakeable* wakeable_;
};

}  // namespace hetero::detail
