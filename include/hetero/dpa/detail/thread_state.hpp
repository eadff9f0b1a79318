// The state behind a Thread.
#pragma once

#include <hetero/dpa/detail/runnable.hpp>
#include <hetero/dpa/detail/wakeable.hpp>

namespace hetero::detail {

/// It ends well if its handler says so, and badly otherwise.
class ThreadState final : public Runnable, private Wakeable {
 public:
  ThreadState(const ContextBinding& home, const ThreadInfo& info, const dpa::ThreadOptions& options,
              OwnedBody<dpa::Next> handler, const Call& call)
      : Runnable{home, options.name, {}, call},
        Wakeable{static_cast<Timeline&>(*this), options.unit},
        info_{info},
        handler_{std::move(handler)} {}

  bool waits_for_user() const noexcept override { return true; }

  void notify() noexcept { mark(notified); }
  void allow_to_run() noexcept { mark(runnable); }

  void abort(const Ref<Failure>& failure, bool at_once) noexcept override {
    decide(failure);
    if (at_once) {
      publish();
    }
    if ((flags_.fetch_or(over) & (over | running)) == 0) {
      finish();
    }
  }

  bool is_idle() const noexcept override { return (flags_.load() & finished) != 0; }

 private:
  // Whoever leaves `over` set and `running` clear finishes the thread, so that happens once, and needs no worker.
  enum Flag : unsigned { notified = 1, runnable = 2, running = 4, over = 8, finished = 16 };

  void mark(Flag flag) noexcept {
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
    set_watched(true);
    run_user_code("handler", unit, [this] {
      if (handler_->run(Access::make<dpa::Self>(info_)) == dpa::Next::finish) {
        abort({}, false);  // with no failure
      }
    });
    set_watched(false);
    if ((flags_.fetch_and(~running) & over) != 0) {
      finish();
    }
  }

  void finish() noexcept {
    const Ref self{this};  // the handler may hold the last handle
    {
      const WorkScope destructors_defer;
      handler_.reset();
    }
    publish();
    flags_.fetch_or(finished);
  }

  std::atomic<unsigned> flags_{0};  // first, to share a cache line with the state of `Wakeable`
  ThreadInfo info_;
  OwnedBody<dpa::Next> handler_;
};

}  // namespace hetero::detail
