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
  /// Has a worker take the step. A wake-up during a step goes to the back of the workers' queue.
  void wake() noexcept {
    if (request(State::queued) == State::idle) {
      post();
    }
  }

  /// Takes the step on this thread, or leaves it to the thread that is stepping. Only for steps that run no user code.
  void wake_here() noexcept {
    if (request(State::running) < State::running) {
      const WorkScope scope;
      for (step(0); !change(State::running, State::idle); step(0)) {
        state_.exchange(State::running);
      }
    }
  }

 protected:
  /// `owner` is kept alive while a step is queued. With a `unit`, every step runs on that worker.
  explicit Wakeable(const Timeline& owner, std::optional<std::size_t> unit = std::nullopt) noexcept
      : Task{owner}, workers_{&owner.runtime().workers}, unit_{unit} {}
  ~Wakeable() = default;

  virtual void step(std::size_t unit) noexcept = 0;

 private:
  enum class State { idle, queued, running, again };

  void fire() noexcept override { wake(); }

  void run(std::size_t unit) noexcept override {
    state_.exchange(State::running);
    step(unit);
    if (!change(State::running, State::idle)) {
      state_.exchange(State::queued);
      post();
    }
  }

  /// Goes to `wanted`, or to `again` during a step. Returns the previous state.
  State request(State wanted) noexcept {
    State state = state_.load();
    while (!state_.compare_exchange_weak(state, state < State::running ? wanted : State::again)) {
    }
    return state;
  }

  bool change(State from, State to) noexcept { return state_.compare_exchange_strong(from, to); }

  void post() noexcept {
    if (unit_) {
      workers_->post_to(*unit_, *this);
    } else if (WorkScope::active()) {
      workers_->hand_over(*this);
    } else {
      workers_->post(*this);
    }
  }

  Workers* workers_;
  std::optional<std::size_t> unit_;
  std::atomic<State> state_{State::idle};
};

}  // namespace hetero::detail
