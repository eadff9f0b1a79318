// A queue of copies and posted waits.
#pragma once

#include <hetero/dpa/queue_options.hpp>
#include <memory>

namespace hetero::dpa {

/// A copyable handle, safe from any thread. Its operations run in order, and each gives a completion. Destroying the
/// last handle flushes it, cancels what waits for a counter, and waits for the rest. Its calls throw what
/// `QueueOptions` lists, and those of an empty handle `invalid_state`.
class AsyncOps {
 public:
  AsyncOps() = default;

  /// It uses the domain and the device of `context`.
  explicit AsyncOps(const Context& context, const QueueOptions& options = {}, detail::Site site = {});

  /// False if it is empty or has been moved from.
  explicit operator bool() const noexcept { return static_cast<bool>(queue_); }

  /// Throws `unsupported` if both sides are in other processes.
  void copy(const dma::Extent& destination, const dma::Extent& source, Submit submit = Submit::flush,
            detail::Site site = {}) const;

  /// Completes when `event` has finished. Later operations wait for it too.
  void wait(const Event& event, Submit submit = Submit::flush, detail::Site site = {}) const;

 private:
  std::shared_ptr<detail::DomainState> domain_;
  detail::Handle<detail::WorkQueue> queue_;
};

}  // namespace hetero::dpa
