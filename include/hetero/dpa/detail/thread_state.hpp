// The state behind a Thread.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <hetero/dpa/detail/context_state.hpp>
#include <hetero/dpa/detail/thread_body.hpp>
#include <hetero/dpa/detail/wakeable.hpp>
#include <mutex>
#include <source_location>
#include <string>
#include <utility>

namespace hetero::detail {

/// Its timeline reaches 1 when the thread is over: well if its handler said so, and badly otherwise.
class ThreadState final : public Timeline, public ContextMember, private Wakeable {
 public:
  ThreadState(const ThreadInfo& info, const dpa::ThreadOptions& options, OwnedBody<dpa::Next> handler, const Call& call)
      : Timeline{info.context->runtime()},
        ContextMember{*info.context},
        Wakeable{static_cast<RefCounted&>(*this), runtime().workers, options.unit},
        info_{info},
        name_{one_line(options.name)},
        site_{call.site},
        handler_{std::move(handler)} {
    if (options.unit && *options.unit >= runtime().workers.count()) {
      call.fail(Errc::out_of_range, "unit ", *options.unit, " is outside [0, ", runtime().workers.count(), ")");
    }
  }

  bool waits_for_user() const noexcept override { return true; }
  Call name() const noexcept override { return {name_.c_str(), site_}; }

  void notify() noexcept { mark(notified); }
  void allow_to_run() noexcept { mark(runnable); }

  void abort(const Ref<Failure>& failure, bool at_once) noexcept override {
    std::unique_lock lock{mutex_};  // so that whoever ends the thread finds the failure
    const unsigned before = flags_.fetch_or(over);
    if ((before & over) == 0) {
      failure_ = failure;
    }
    lock.unlock();
    if (at_once) {
      publish();
    }
    if ((before & (over | running)) == 0) {
      end();
    }
  }

  bool try_close(const Ref<Failure>& cancellation) noexcept override {
    abort(cancellation, false);
    return ended_.load();
  }

 private:
  // Whoever leaves `over` set and `running` clear ends the thread, so it ends exactly once, and needs no worker to.
  static constexpr unsigned notified = 1;
  static constexpr unsigned runnable = 2;
  static constexpr unsigned running = 4;
  static constexpr unsigned over = 8;

  void mark(unsigned flag) noexcept {
    if (((flags_.fetch_or(flag) | flag) & ~running) == (notified | runnable)) {
      wake();
    }
  }

  void step(std::size_t unit) noexcept override {
    // Nothing can change the flags from this state but to end the thread.
    if (unsigned due = notified | runnable; !flags_.compare_exchange_strong(due, runnable | running)) {
      return;
    }
    info_.unit = unit;
    context_->watch(*this);
    try {
      const TimeSpent traced{runtime().host, {"handler", site_}};
      if (handler_->run(Access::make<dpa::Self>(info_)) == dpa::Next::finish) {
        flags_.fetch_or(over);
      }
    } catch (...) {
      abort(context_->kernel_failed(std::current_exception(), site_), false);
    }
    context_->unwatch(*this);
    if ((flags_.fetch_and(~running) & over) != 0) {
      end();
    }
  }

  void end() noexcept {
    const Ref self{this};  // the handler may hold the last handle
    {
      const WorkScope destructors_defer;
      handler_.reset();
    }
    publish();
    ended_.store(true);
  }

  void publish() noexcept {
    const std::lock_guard lock{mutex_};
    if (!reached(1)) {
      if (failure_) {
        fail_from(1, failure_);
      }
      advance(1);
    }
  }

  ThreadInfo info_;
  const std::string name_;
  const std::source_location site_;
  OwnedBody<dpa::Next> handler_;
  std::atomic<unsigned> flags_{0};
  std::atomic<bool> ended_{false};
  std::mutex mutex_;
  Ref<Failure> failure_;
};

}  // namespace hetero::detail
