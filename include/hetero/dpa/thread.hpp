// An event-driven thread: a handler that starts from the top at each wake-up.
#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <hetero/core/event.hpp>
#include <hetero/dpa/detail/handle.hpp>
#include <hetero/dpa/detail/launch.hpp>
#include <hetero/dpa/self.hpp>
#include <hetero/dpa/detail/context_state.hpp>
#include <hetero/dpa/detail/wakeable.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace hetero {
namespace dpa {

enum class Next { reschedule, finish };

struct ThreadOptions {
  /// Ties it to one execution unit.
  std::optional<std::size_t> unit = std::nullopt;
  /// What `Self::local_storage` gives.
  void* local_storage = nullptr;
  /// For the watchdog's message.
  std::string_view name = {};
};

}  // namespace dpa

namespace detail {

template <class H>
concept Handler = std::same_as<std::invoke_result_t<H&, dpa::Self>, dpa::Next>;

/// Its timeline reaches 1 when the thread is over: well if its handler said so, and badly otherwise.
class ThreadState final : public Timeline, public ContextMember, private Wakeable {
 public:
  template <Handler H>
  ThreadState(const ThreadInfo& info, const dpa::ThreadOptions& options, H handler, const Call& call)
      : Timeline{info.context->runtime()},
        Wakeable{static_cast<RefCounted&>(*this), runtime().workers, options.unit},
        context_{info.context},
        info_{info},
        name_{options.name},
        site_{call.site},
        handler_{std::make_unique<HandlerOf<H>>(std::move(handler))} {
    if (options.unit && *options.unit >= runtime().workers.count()) {
      call.fail(Errc::out_of_range, "unit ", *options.unit, " is outside [0, ", runtime().workers.count(), ")");
    }
    info_.local_storage = options.local_storage;
  }

  ContextState& context() const noexcept { return *context_; }
  bool waits_for_user() const noexcept override { return true; }
  std::string name() const override { return kernel_name(name_, site_); }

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

  struct AnyHandler : detail::Immovable {
    virtual ~AnyHandler() = default;
    virtual dpa::Next operator()(dpa::Self self) = 0;
  };

  template <Handler H>
  struct HandlerOf final : AnyHandler {
    explicit HandlerOf(H from) : handler{std::move(from)} {}
    dpa::Next operator()(dpa::Self self) override { return handler(self); }

    H handler;
  };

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
      const TimeSpent traced{runtime(), {"handler", site_}};
      if ((*handler_)(Access::make<dpa::Self>(info_)) == dpa::Next::finish) {
        flags_.fetch_or(over);
      }
    } catch (...) {
      context_->kernel_failed(std::current_exception(), site_);
      abort(context_->cause(), false);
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

  const Ref<ContextState> context_;
  ThreadInfo info_;
  const std::string name_;
  const std::source_location site_;
  std::unique_ptr<AnyHandler> handler_;
  std::atomic<unsigned> flags_{0};
  std::atomic<bool> ended_{false};
  std::mutex mutex_;
  Ref<Failure> failure_;
};

}  // namespace detail

namespace dpa {

/// A copyable handle. Its handler never runs twice at once. Destroying the last handle ends the thread, and waits for
/// a handler that is running.
class Thread {
 public:
  Thread() = default;

  explicit operator bool() const noexcept { return static_cast<bool>(thread_); }

  /// Makes it wakeable. It runs only when it is notified.
  void run(detail::Site site = {}) const { thread_.working({"run", site}).allow_to_run(); }

  /// The handler will start at least once more, unless it has finished, and sees what was written before this call.
  /// Notifications may merge; one that comes before `run`, or while the handler runs, is not lost.
  void notify(detail::Site site = {}) const { thread_.working({"notify", site}).notify(); }

  /// Finishes when the handler has returned `Next::finish`. Fails if the thread ends in any other way.
  [[nodiscard]] Event finished(detail::Site site = {}) const {
    return detail::Access::make<Event>(detail::Point{detail::Ref<detail::Timeline>{&state({"finished", site})}, 1});
  }

 private:
  friend detail::Access;
  explicit Thread(detail::Ref<detail::ThreadState> thread) : thread_{std::move(thread)} {}
  detail::ThreadState& state(const detail::Call& call) const { return thread_.get(call); }

  detail::Handle<detail::ThreadState> thread_;
};

}  // namespace dpa
}  // namespace hetero
