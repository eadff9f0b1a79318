// A queue of copies and posted waits.
#pragma once

#include <hetero/core/event.hpp>
#include <hetero/dma/address.hpp>
#include <hetero/dpa/detail/handle.hpp>
#include <hetero/dpa/detail/work_queue.hpp>
#include <memory>

namespace hetero::dpa {

/// A copyable handle, safe from any thread. Its operations run in order, and each gives a completion. Destroying the
/// last handle flushes it, cancels what waits for a counter, and waits for the rest.
class AsyncOps {
 public:
  AsyncOps() = default;

  explicit AsyncOps(const Context& context, const QueueOptions& options = {}, detail::Site site = {}) {
    const detail::Call call{"AsyncOps", site};
    const detail::ContextBinding& home = detail::Access::state(context, call);
    domain_ = home.domain;
    queue_ = detail::Handle{detail::make_ref<detail::WorkQueue>(home, options, call)};
  }

  explicit operator bool() const noexcept { return static_cast<bool>(queue_); }

  void copy(const dma::Extent& destination, const dma::Extent& source, Submit submit = Submit::flush,
            detail::Site site = {}) const {
    const detail::Call call{"copy", site};
    detail::WorkQueue& queue = queue_.working(call);
    queue.post(
        {.call = call, .submit = submit, .plan = detail::plan_copy(*domain_, destination, *domain_, source, call)});
  }

  /// Completes when `event` has finished. Later operations wait for it too.
  void wait(const Event& event, Submit submit = Submit::flush, detail::Site site = {}) const {
    const detail::Call call{"wait", site};
    queue_.working(call).post({.call = call, .submit = submit, .wait = detail::Access::state(event, call)});
  }

 private:
  std::shared_ptr<detail::DomainState> domain_;
  detail::Handle<detail::WorkQueue> queue_;
};

}  // namespace hetero::dpa
