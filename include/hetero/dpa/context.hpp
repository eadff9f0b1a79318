// Where kernels and threads run: on the Manager's workers, which are its execution units.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <exception>
#include <hetero/detail/base/access.hpp>
#include <hetero/core/any_device.hpp>
#include <hetero/detail/core/manager_state.hpp>
#include <hetero/core/event.hpp>
#include <hetero/dma/domain.hpp>
#include <hetero/dpa/detail/launch.hpp>
#include <hetero/dpa/detail/context_state.hpp>
#include <hetero/dpa/thread.hpp>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace hetero {
namespace dpa {

struct ContextOptions {
  /// The watchdog: the longest that a launch, or one run of a handler, may take. 0 means no limit.
  std::chrono::nanoseconds max_run_time{0};
  LogLevel log_level = LogLevel::info;
  /// Files are appended to. Empty means stdout.
  std::string log_file = {};
  std::string trace_file = {};
};

struct Limits {
  std::size_t units;
  /// In one launch or group.
  std::size_t max_threads;
  /// Of any queue or table.
  std::size_t max_capacity;
  std::size_t max_message_bytes;
};

}  // namespace dpa

namespace detail {

inline constexpr std::size_t max_capacity = std::size_t{1} << 24U;
inline constexpr std::size_t max_message_bytes = 32;

inline std::size_t checked_capacity(std::size_t capacity, const Call& call) {
  if (capacity == 0 || capacity > max_capacity) {
    call.fail(Errc::invalid_argument, "the capacity ", capacity, " is outside [1, ", max_capacity, "]");
  }
  return capacity;
}

/// What a context gives to the things that are made from it.
struct ContextBinding {
  Ref<ContextState> context;
  std::shared_ptr<DomainState> domain;
  std::shared_ptr<DeviceState> device;
};

}  // namespace detail

namespace dpa {

/// A copyable handle, safe from any thread. A kernel's exception, or the watchdog, fails the context for good: its
/// events fail, and its calls rethrow. Destroying the last handle cancels what is parked and waits for the rest, so a
/// kernel should not capture one.
class Context {
 public:
  Context() = default;

  /// With a DMA domain of its own, for mappings.
  explicit Context(const AnyDevice& device, const ContextOptions& options = {}, detail::Site site = {})
      : Context{dma::Domain{device, {.store_bytes = 0}, site}, options, site} {}

  /// Its queues use the addresses of `domain`.
  explicit Context(const dma::Domain& domain, const ContextOptions& options = {}, detail::Site site = {}) {
    const detail::Call call{"Context", site};
    const auto& space = detail::Access::state(domain, call);
    if (options.max_run_time.count() < 0) {
      call.fail(Errc::invalid_argument, "the run time of ", options.max_run_time.count(), " ns is negative");
    }
    const detail::ManagerState& manager = *space->home->manager;
    auto context = detail::make_ref<detail::ContextState>(
        manager.runtime(), manager.on_failure(), options.max_run_time,
        std::make_unique<detail::Log>(options.log_level, options.log_file, options.trace_file, call), site);
    home_ = {new detail::ContextBinding{std::move(context), space, space->home}, close};
  }

  explicit operator bool() const noexcept { return home_ != nullptr; }

  /// The same context, on another device of its Manager. What is made from the result uses that device.
  [[nodiscard]] Context extend(const AnyDevice& device, detail::Site site = {}) const {
    const detail::Call call{"extend", site};
    const auto& other = detail::Access::state(device, call);
    if (other->manager != state(call).device->manager) {
      call.fail(Errc::invalid_argument, "device ", other->index, " belongs to another Manager");
    }
    Context extended;
    extended.home_ = {new detail::ContextBinding{home_->context, home_->domain, other},
                      [base = home_](const detail::ContextBinding* home) { delete home; }};
    return extended;
  }

  std::size_t device_index(detail::Site site = {}) const { return home({"device_index", site}).device->index; }

  dma::Domain domain(detail::Site site = {}) const {
    return detail::Access::make<dma::Domain>(home({"domain", site}).domain);
  }

  Limits limits(detail::Site site = {}) const {
    return {context({"limits", site}).runtime().workers.count(), detail::Launch::max_threads, detail::max_capacity,
            detail::max_message_bytes};
  }

  /// What has failed the context, or null.
  std::exception_ptr failure(detail::Site site = {}) const {
    const detail::Ref<detail::Failure> cause = context({"failure", site}).failure();
    return cause ? cause->report() : nullptr;
  }

  void set_log_level(LogLevel level, detail::Site site = {}) const {
    context({"set_log_level", site}).log().level = level;
  }

  /// Runs `kernel(self)` on each of the threads. It is called as const, and returns void or, if it waits, `Task`.
  template <class Kernel>
    requires detail::LaunchKernel<std::decay_t<Kernel>>
  Event launch(const LaunchOptions& options, Kernel&& kernel, detail::Site site = {}) const {
    const detail::Call call{"launch", site};
    const auto started = detail::make_ref<detail::LaunchWith<std::decay_t<Kernel>>>(state(call).context, options,
                                                                                    std::forward<Kernel>(kernel), call);
    started->submit();
    return detail::Access::make<Event>(started->launch_end());
  }

  /// Runs `function(self)` on an execution unit, and returns its value.
  template <std::invocable<Self> Function>
  auto rpc(Function function, detail::Site site = {}) const {
    using Result = std::decay_t<std::invoke_result_t<Function&, Self>>;
    static_assert(!std::same_as<Result, Task>, "hetero: an rpc cannot wait; launch a kernel instead");
    detail::refuse_wait_inside_work({"rpc", site});
    // Not on the stack: the watchdog may end the wait before the function ends.
    const auto held = std::make_shared<Function>(std::move(function));
    if constexpr (std::is_void_v<Result>) {
      launch({}, [held](Self self) { (*held)(self); }, site).wait(site);
    } else {
      const auto result = std::make_shared<std::optional<Result>>();
      launch({}, [held, result](Self self) { result->emplace((*held)(self)); }, site).wait(site);
      return Result{std::move(**result)};  // NOLINT(bugprone-unchecked-optional-access): the wait has not thrown
    }
  }

  /// `handler(self)` returns `Next`, and may change its captures.
  template <detail::Handler H>
  [[nodiscard]] Thread create_thread(H handler, const ThreadOptions& options = {}, detail::Site site = {}) const {
    return make_thread(0, 1, std::move(handler), options, {"create_thread", site});
  }

  /// Threads with the ranks 0 to `size - 1`, each with a copy of `handler`.
  template <detail::Handler H>
    requires std::copy_constructible<H>
  [[nodiscard]] std::vector<Thread> create_thread_group(std::size_t size, const H& handler,
                                                        const ThreadOptions& options = {},
                                                        detail::Site site = {}) const {
    const detail::Call call{"create_thread_group", site};
    if (size > detail::Launch::max_threads) {
      call.fail(Errc::invalid_argument, size, " threads were asked for; the most is ", detail::Launch::max_threads);
    }
    std::vector<Thread> group;
    group.reserve(size);
    for (std::size_t rank = 0; rank < size; ++rank) {
      group.push_back(make_thread(rank, size, handler, options, call));
    }
    return group;
  }

  /// Waits for the launches so far, and rethrows the context's failure, or once that of a launch that was skipped.
  void synchronize(detail::Site site = {}) const {
    const detail::Call call{"synchronize", site};
    for (const detail::Point& end : context(call).launch_ends()) {
      detail::await(end, detail::never, call);
    }
    if (const detail::Ref<detail::Failure> skipped = state(call).context->take_failed_launch()) {
      skipped->rethrow();
    }
    if (detail::Observer* observer = context(call).runtime().observer) {
      observer->waited(nullptr);
    }
  }

 private:
  friend detail::Access;

  static void close(const detail::ContextBinding* home) noexcept {
    if (detail::Runtime& runtime = home->context->runtime(); !runtime.process.forked()) {
      const auto keeps_manager = home->device;
      runtime.finish_or_defer([home](detail::Clock::duration timeout) {
        return home->context->try_close(timeout) && (delete home, true);
      });
    }
  }

  const detail::ContextBinding& home(const detail::Call& call) const {
    call.require(home_, "context");
    home_->context->runtime().process.check(call);
    return *home_;
  }

  detail::ContextState& context(const detail::Call& call) const { return *home(call).context; }

  const detail::ContextBinding& state(const detail::Call& call) const {
    context(call).check(call);
    return *home_;
  }

  template <detail::Handler H>
  Thread make_thread(std::size_t rank, std::size_t size, H handler, const ThreadOptions& options,
                     const detail::Call& call) const {
    const detail::ThreadInfo info{state(call).context.get(), rank, size, false};
    return detail::Access::make<Thread>(detail::make_ref<detail::ThreadState>(info, options, std::move(handler), call));
  }

  std::shared_ptr<const detail::ContextBinding> home_;
};

}  // namespace dpa
}  // namespace hetero
