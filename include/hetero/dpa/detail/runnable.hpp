// What launches and threads have in common: they run the user's code, are watched, and end once.
#pragma once

#include <hetero/detail/list/counter_state.hpp>
#include <hetero/detail/sync/polling_code.hpp>
#include <hetero/dpa/detail/watchdog.hpp>
#include <thread>

namespace hetero::detail {

class Runnable : public ContextMember {
 protected:
  Runnable(const ContextBinding& home, const std::string& name, Update then, const Call& call)
      : ContextMember{home}, watchdog_{home.watchdog}, run_{{}, one_line(name), call.site}, then_{std::move(then)} {}

  /// Fixes how it ends: with `failure`, or well if that is null. Returns false if an earlier call has.
  bool decide(const Ref<Failure>& failure) noexcept {
    const std::lock_guard lock{mutex_};
    if (std::exchange(decided_, true)) {
      return false;
    }
    failure_ = failure;
    failed_.store(static_cast<bool>(failure));
    return true;
  }

  /// If so, no more of the user's code may start.
  bool failed() const noexcept { return failed_.load(); }

  /// Updates the counter and finishes the event, unless that has been done for the watchdog. Follows `decide`.
  void publish() noexcept {
    if (!published_.exchange(true)) {
      std::exchange(then_, {}).settle(failure_);
      if (failure_) {
        fail_from(1, failure_);
      }
      advance(1);
    }
  }

  /// Starts or stops the watchdog's clock, if there is a watchdog.
  void set_watched(bool watched) noexcept {
    if (watchdog_) {
      watchdog_->set_running(run_, watched);
    }
  }

  /// Whether it has threads that cannot start while its running code keeps a unit, though the workers see none waiting.
  virtual bool has_unstarted_threads() const noexcept { return false; }

  /// Its running code has left its unit, for those threads to start on.
  virtual void start_more_threads() noexcept {}

  /// An exception fails the context: once, however many of a launch's threads throw. `label` is for the timeline.
  template <std::invocable Code>
  void run_user_code(const char* label, std::size_t unit, Code code) noexcept {
    try {
      const TimeSpent traced{runtime().host, {label, run_.site}};
      Turn turn{*this, unit};
      code();
    } catch (...) {
      if (!thrown_.exchange(true)) {
        abort(context->kernel_failed(std::current_exception(), run_.site), false);
      }
    }
  }

 private:
  /// Code that spins cannot be suspended, so it keeps its thread, and a new thread takes over the unit.
  struct Turn final : PollingCode {
    Turn(Runnable& running, std::size_t on) noexcept : owner{&running}, unit{on} {}

    void give_way() noexcept override {
      Runtime& runtime = owner->runtime();
      if (runtime.workers.may_leave() && (runtime.workers.backlog() || owner->has_unstarted_threads())) {
        runtime.workers.leave([&] { runtime.add_worker(unit); });
        owner->start_more_threads();
      }
      owner->context->note_vain_poll();
      std::this_thread::yield();
    }

    Runnable* owner;
    std::size_t unit;
  };

  const Ref<Watchdog> watchdog_;
  Watchdog::Run run_;
  Update then_;
  std::atomic<bool> thrown_{false};
  std::atomic<bool> failed_{false};
  std::atomic<bool> published_{false};
  std::mutex mutex_;  // guards `decided_`
  bool decided_ = false;
  Ref<Failure> failure_;  // only the first `decide` writes it
};

}  // namespace hetero::detail
