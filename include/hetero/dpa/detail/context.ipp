// The calls of a Context, of its threads, and of their kernels.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <gsl/util>
#include <hetero/detail/base/linkage.hpp>
#include <hetero/dma/detail/domain_state.hpp>
#include <hetero/dpa/detail/completion_record.hpp>
#include <hetero/dpa/detail/fiber.hpp>
#include <hetero/dpa/detail/thread_state.hpp>
#include <utility>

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
  auto context = detail::make_ref<detail::ContextState>(space->runtime(), options, call);
  home_ = {new detail::ContextOwner{{std::move(context), space, space->home}}, detail::ContextOwner::close};
}

HETERO_DETAIL_INLINE Context Context::extend(const AnyDevice& device, detail::Site site) const {
  const detail::Call call{"extend", site};
  const auto& other = detail::Access::state(device, call);
  if (other->manager != state(call).device->manager) {
    call.fail(Errc::invalid_argument, "device ", other->index, " belongs to another Manager");
  }
  Context extended;
  extended.home_ = {new detail::ContextBinding{home_->context, home_->domain, other},
                    [base = home_](const detail::ContextBinding* binding) { delete binding; }};
  return extended;
}

HETERO_DETAIL_INLINE std::size_t Context::device_index(detail::Site site) const {
  return home({"device_index", site}).device->index;
}

HETERO_DETAIL_INLINE dma::Domain Context::domain(detail::Site site) const {
  return detail::Access::make<dma::Domain>(home({"domain", site}).domain);
}

HETERO_DETAIL_INLINE Limits Context::limits(detail::Site site) const {
  return {home({"limits", site}).context->runtime().workers.count(), detail::max_threads, detail::max_capacity,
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
  for (const detail::Point& end : home(call).context->launch_ends()) {
    detail::await(end, detail::never, call);
  }
  if (const detail::Ref<detail::Failure> skipped = state(call).context->take_failed_launch()) {
    skipped->rethrow();
  }
  home_->context->runtime().host.waited();
}

HETERO_DETAIL_INLINE void Context::refuse_wait(const detail::Call& call) { detail::refuse_wait_inside_work(call); }

HETERO_DETAIL_INLINE std::size_t Context::checked_threads(std::size_t count, const detail::Call& call) {
  if (count > detail::max_threads) {
    call.fail(Errc::invalid_argument, count, " threads were asked for; the most is ", detail::max_threads);
  }
  return count;
}

HETERO_DETAIL_INLINE const detail::ContextBinding& Context::home(const detail::Call& call) const {
  call.require(home_, "context");
  home_->context->runtime().process.check(call);
  return *home_;
}

HETERO_DETAIL_INLINE const detail::ContextBinding& Context::state(const detail::Call& call) const {
  home(call).context->rethrow_failure();
  return *home_;
}

HETERO_DETAIL_INLINE void Context::check_launch(const LaunchOptions& options, const detail::Call& call) const {
  state(call);
  detail::Access::state(options.after, call);
  detail::Access::state(options.then, call);
  checked_threads(options.threads, call);
}

HETERO_DETAIL_INLINE Event Context::submit(const LaunchOptions& options, detail::OwnedBody<void> kernel,
                                           const detail::Call& call) const {
  return detail::make_ref<detail::PlainLaunch>(*home_->context, options, std::move(kernel), call)->submit();
}

HETERO_DETAIL_INLINE Event Context::submit(const LaunchOptions& options, detail::OwnedBody<Task> kernel,
                                           const detail::Call& call) const {
  return detail::make_ref<detail::FiberLaunch>(*home_->context, options, std::move(kernel), call)->submit();
}

HETERO_DETAIL_INLINE Thread Context::make_thread(std::size_t rank, std::size_t size, detail::OwnedBody<Next> handler,
                                                 const ThreadOptions& options, const detail::Call& call) const {
  const detail::ThreadInfo info{state(call).context.get(), rank, size, false, options.local_storage};
  return detail::Access::make<Thread>(
      detail::make_handle<detail::ThreadState>(info, options, std::move(handler), call));
}

HETERO_DETAIL_INLINE void Thread::run(detail::Site site) const { thread_.working({"run", site}).allow_to_run(); }

HETERO_DETAIL_INLINE void Thread::notify(detail::Site site) const { thread_.working({"notify", site}).notify(); }

HETERO_DETAIL_INLINE Event Thread::finished(detail::Site site) const {
  return detail::Access::make<Event>(detail::Point{detail::Ref<detail::Timeline>{&thread_.get({"finished", site})}, 1});
}

// NOLINTNEXTLINE(modernize-avoid-variadic-functions): only so does the compiler check the format
HETERO_DETAIL_INLINE void Self::log(LogLevel level, const char* format, ...) const {
  std::va_list arguments;
  va_start(arguments, format);
  const auto end = gsl::finally([&] { va_end(arguments); });
  info_->context->log.write(level, format, arguments);
}

HETERO_DETAIL_INLINE void Self::trace(const std::array<std::uint64_t, 5>& record, detail::Site site) const {
  info_->context->log.trace(record, {"trace", site});
}

HETERO_DETAIL_INLINE void Self::flush_trace(detail::Site site) const {
  info_->context->log.flush({"flush_trace", site});
}

}  // namespace hetero::dpa
