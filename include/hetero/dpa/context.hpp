// Where kernels and threads run: on the Manager's workers, which are its execution units.
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <exception>
#include <gsl/util>
#include <hetero/core/work_options.hpp>
#include <hetero/dma/domain.hpp>
#include <hetero/dpa/detail/thread_body.hpp>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace hetero::dpa {

/// For the constructor of `Context`.
struct ContextOptions {
  /// The watchdog: the longest that a launch, or one run of a handler, may take. 0 means no limit.
  std::chrono::nanoseconds max_run_time{0};
  LogLevel log_level = LogLevel::info;
  /// Files are appended to. Empty means stdout.
  std::string log_file = {};
  std::string trace_file = {};
};

/// The most that a `Context` takes.
struct Limits {
  std::size_t units;
  /// In one launch or group.
  std::size_t max_threads;
  /// Of any queue or table.
  std::size_t max_capacity;
  std::size_t max_message_bytes;
};

/// Like `WorkOptions`, a plain value that owns its members.
struct LaunchOptions {
  /// Up to 1,048,576. With none, the launch still orders and signals.
  std::size_t threads = 1;
  detail::Option<Event> after = {};
  detail::Option<CounterUpdate> then = {};
  /// For the watchdog's message.
  detail::Option<std::string> name = {};
};

/// A copyable handle, safe from any thread. Destroying the last one cancels what is parked and waits for the rest; the
/// handles that its own launched kernels capture do not count. The calls of an empty handle throw `invalid_state`.
///
/// A kernel's exception, or the watchdog, fails the context for good. Its events then fail, and every call that waits,
/// starts work or makes something from the context rethrows the failure.
class Context {
 public:
  Context() = default;

  /// With a DMA domain of its own, for mappings.
  explicit Context(const AnyDevice& device, const ContextOptions& options = {}, detail::Site site = {})
      : Context{dma::Domain{device, {.store_bytes = 0}, site}, options, site} {}

  /// Its queues use the addresses of `domain`. Throws `invalid_argument` for a negative run time, and `system` if a
  /// file cannot be opened.
  explicit Context(const dma::Domain& domain, const ContextOptions& options = {}, detail::Site site = {});

  /// False if it is empty or has been moved from.
  explicit operator bool() const noexcept { return static_cast<bool>(home_.context); }

  /// The same context, on another device. What is made from the result uses that device. Throws `invalid_argument` for
  /// a device of another Manager.
  [[nodiscard]] Context extend(const AnyDevice& device, detail::Site site = {}) const;

  /// Of the device that this handle uses.
  std::size_t device_index(detail::Site site = {}) const;

  /// The one whose addresses its queues use.
  dma::Domain domain(detail::Site site = {}) const;

  /// They never change.
  Limits limits(detail::Site site = {}) const;

  /// What has failed the context, or null.
  std::exception_ptr failure(detail::Site site = {}) const;

  /// Lines of a less severe level are dropped from now on.
  void set_log_level(LogLevel level, detail::Site site = {}) const;

  /// Runs `kernel(self)` on each of the threads. It is called as const, and returns void or, if it waits, `Task`.
  /// Throws `invalid_argument` for more threads than `limits` allows.
  template <class Kernel>
    requires detail::LaunchKernel<std::decay_t<Kernel>>
  Event launch(const LaunchOptions& options, Kernel&& kernel, detail::Site site = {}) const {
    const detail::Call call{"launch", site};
    // The launch is checked while the kernel is still the caller's.
    const auto* outer = std::exchange(detail::ContextShare::storing_kernel_of, check_launch(options, call));
    const auto restore = gsl::finally([outer] { detail::ContextShare::storing_kernel_of = outer; });
    return submit(options, detail::make_body<const std::decay_t<Kernel>>(std::forward<Kernel>(kernel)), call);
  }

  /// Runs `function(self)` on an execution unit, and returns its value. Its exception fails the context. Throws
  /// `invalid_state` inside a kernel, a handler or a host function.
  template <std::invocable<Self> Function>
  auto rpc(Function function, detail::Site site = {}) const {
    using Result = std::decay_t<std::invoke_result_t<Function&, Self>>;
    static_assert(!std::same_as<Result, Task>, "hetero: an rpc cannot wait; launch a kernel instead");
    refuse_wait({"rpc", site});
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

  /// `handler(self)` returns `Next`, and may change its captures. Throws `out_of_range` for a unit that is not there.
  template <detail::Handler H>
  [[nodiscard]] Thread create_thread(H handler, const ThreadOptions& options = {}, detail::Site site = {}) const {
    return make_thread(0, 1, detail::make_body<H>(std::move(handler)), options, {"create_thread", site});
  }

  /// Threads with the ranks 0 to `size - 1`, each with a copy of `handler`. Also throws `invalid_argument` for more
  /// threads than `limits` allows.
  template <detail::Handler H>
    requires std::copy_constructible<H>
  [[nodiscard]] std::vector<Thread> create_thread_group(std::size_t size, const H& handler,
                                                        const ThreadOptions& options = {},
                                                        detail::Site site = {}) const {
    const detail::Call call{"create_thread_group", site};
    std::vector<Thread> group(checked_threads(size, call));
    for (std::size_t rank = 0; rank < size; ++rank) {
      group[rank] = make_thread(rank, size, detail::make_body<H>(handler), options, call);
    }
    return group;
  }

  /// Waits for the launches so far, and rethrows the context's failure, or once that of a launch that was skipped.
  /// Throws `invalid_state` if it would have to wait inside a kernel, a handler or a host function.
  void synchronize(detail::Site site = {}) const;

 private:
  friend detail::Access;

  static void refuse_wait(const detail::Call& call);
  static std::size_t checked_threads(std::size_t count, const detail::Call& call);
  const detail::ContextBinding& home(const detail::Call& call) const;
  /// As `home`, but rethrows the context's failure.
  const detail::ContextBinding& state(const detail::Call& call) const;
  /// Returns the context's state.
  const detail::ContextState* check_launch(const LaunchOptions& options, const detail::Call& call) const;
  Event submit(const LaunchOptions& options, detail::LaunchBody kernel, const detail::Call& call) const;
  Thread make_thread(std::size_t rank, std::size_t size, detail::OwnedBody<Next> handler, const ThreadOptions& options,
                     const detail::Call& call) const;

  detail::ContextBinding home_;
  detail::ContextShare share_;  // goes first, so that the kernels which it waits for can still use this handle
};

}  // namespace hetero::dpa
