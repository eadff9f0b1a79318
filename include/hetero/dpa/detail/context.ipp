// The calls of a Context, of its threads, and of their kernels.
#pragma once

#include <cstdarg>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/dma/detail/domain_state.hpp>
#include <hetero/dpa/completion.hpp>
#include <hetero/dpa/detail/closer.hpp>
#include <hetero/dpa/detail/launch.hpp>
#include <hetero/dpa/detail/thread_state.hpp>

namespace hetero::detail {

HETERO_DETAIL_INLINE bool TaskPromise::OnEvent::await_ready() const noexcept { return point.reached(); }

HETERO_DETAIL_INLINE void TaskPromise::OnEvent::await_resume() const { point.rethrow_failure(); }

}  // namespace hetero::detail

namespace hetero::dpa {

HETERO_DETAIL_INLINE Context::Context(const dma::Domain& domain, const ContextOptions& options, detail::Site site) {
  const detail::Call call{"Context", site};
  const auto& space = detail::Access::state(domain, call);
  if (options.max_run_time.count() < 0) {
    call.fail(Errc::invalid_argument, "the run time of ", options.max_run_time.count(), " ns is negative");
  }
  home_ = {detail::make_ref<detail::ContextState>(space->runtime(), options, call), {}, space, space->home};
  if (options.max_run_time.count() != 0) {
    home_.watchdog = detail::make_ref<detail::Watchdog>(home_.context, options.max_run_time);
  }
  share_ = detail::ContextShare{detail::Closer::share(home_.context.get(), home_)};
}

HETERO_DETAIL_INLINE Context Context::extend(const AnyDevice& device, detail::Site site) const {
  const detail::Call call{"extend", site};
  const auto& other = detail::Access::state(device, call);
  if (other->manager != state(call).device->manager) {
    call.fail(Errc::invalid_argument, "device ", other->index, " belongs to another Manager");
  }
  Context extended = *this;
  extended.home_.device = other;
  return extended;
}

HETERO_DETAIL_INLINE std::size_t Context::device_index(detail::Site site) const {
  return home({"device_index", site}).device->index;
}

HETERO_DETAIL_INLINE dma::Domain Context::domain(detail::Site site) const {
  return detail::Access::make<dma::Domain>(home({"domain", site}).domain);
}

HETERO_DETAIL_INLINE Limits Context::limits(detail::Site site) const {
  return {home({"limits", site}).context->runtime->workers.count(), detail::max_threads, detail::max_capacity,
          detail::max_message_bytes};
}

HETERO_DETAIL_INLINE std::exception_ptr Context::failure(detail::Site site) const {
  const detail::Ref<detail::Failure> cause = home({"failure", site}).context->failure();
  return cause ? cause->report() : nullptr;
}

HETERO_DETAIL_INLINE void Context::set_log_level(LogLevel level, detail::Site site) const {
  home({"set_log_level", site}).context->log.level = level;
}

HETERO_DETAIL_INLINE void Context::synchronize(detail::Site site) const {
  const detail::Call call{"synchronize", site};
  home(call).context->synchronize(call);
  home_.context->runtime->host.waited();
}

HETERO_DETAIL_INLINE void Context::refuse_wait(const detail::Call& call) { detail::refuse_wait_inside_work(call); }

HETERO_DETAIL_INLINE std::size_t Context::checked_threads(std::size_t count, const detail::Call& call) {
  if (count > detail::max_threads) {
    call.fail(Errc::invalid_argument, count, " threads were asked for; the most is ", detail::max_threads);
  }
  return count;
}

HETERO_DETAIL_INLINE const detail::ContextBinding& Context::home(const detail::Call& call) const {
  call.require(home_.context, "context");
  home_.context->runtime->process.check(call);
  return home_;
}

HETERO_DETAIL_INLINE const detail::ContextBinding& Context::state(const detail::Call& call) const {
  home(call).context->rethrow_failure();
  return home_;
}

HETERO_DETAIL_INLINE const detail::ContextState* Context::check_launch(const LaunchOptions& options,
                                                                       const detail::Call& call) const {
  state(call);
  detail::Access::state(options.after, call);
  detail::Access::state(options.then, call);
  checked_threads(options.threads, call);
  return home_.context.get();
}

HETERO_DETAIL_INLINE Event Context::submit(const LaunchOptions& options, detail::LaunchBody kernel,
                                           const detail::Call& call) const {
  return detail::make_ref<detail::Launch>(home_, options, std::move(kernel), call)->submit();
}

HETERO_DETAIL_INLINE Thread Context::make_thread(std::size_t rank, std::size_t size, detail::OwnedBody<Next> handler,
                                                 const ThreadOptions& options, const detail::Call& call) const {
  const detail::ThreadInfo info{state(call).context.get(), rank, size, false, options.local_storage};
  if (const std::size_t units = home_.context->runtime->workers.count(); options.unit && *options.unit >= units) {
    call.fail(Errc::out_of_range, "unit ", *options.unit, " is outside [0, ", units, ")");
  }
  return detail::Access::make<Thread>(
      detail::make_handle<detail::ThreadState>(home_, info, options, std::move(handler), call));
}

HETERO_DETAIL_INLINE void Thread::run(detail::Site site) const { thread_.working({"run", site}).allow_to_run(); }

HETERO_DETAIL_INLINE void Thread::notify(detail::Site site) const { thread_.working({"notify", site}).notify(); }

HETERO_DETAIL_INLINE Event Thread::finished(detail::Site site) const {
  return detail::Access::make<Event>(thread_.get({"finished", site}).end());
}

// NOLINTNEXTLINE(modernize-avoid-variadic-functions): only so does the compiler check the format
HETERO_DETAIL_INLINE void Self::log(LogLevel level, const char* format, ...) const {
  const detail::Log& log = info_->context->log;
  if (level > log.level.load() || level == LogLevel::disable) {
    return;
  }
  const detail::Call call{"log", log.site};
  std::va_list arguments;
  va_start(arguments, format);
  const int length = std::vsnprintf(nullptr, 0, format, arguments);
  va_end(arguments);
  if (length < 0) {
    call.fail(Errc::invalid_argument, "cannot format '", format, "'");
  }
  std::string text(static_cast<std::size_t>(length), '\0');
  va_start(arguments, format);
  std::vsnprintf(text.data(), text.size() + 1, format, arguments);
  va_end(arguments);
  text.erase(text.find_last_not_of('\n') + 1);
  const char* name = level == LogLevel::error     ? "error"
                     : level == LogLevel::warning ? "warning"
                     : level == LogLevel::info    ? "info"
                                                  : "debug";
  log.lines.write(detail::concat("[", name, "] ", detail::one_line(std::move(text)), "\n"), call);
}

HETERO_DETAIL_INLINE void Self::trace(const std::array<std::uint64_t, 5>& record, detail::Site site) const {
  info_->context->log.trace(record, {"trace", site});
}

HETERO_DETAIL_INLINE void Self::flush_trace(detail::Site site) const {
  info_->context->log.flush_trace({"flush_trace", site});
}

}  // namespace hetero::dpa
