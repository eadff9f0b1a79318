// What a context knows of each thing that lives in it.
#pragma once

#include <hetero/detail/list/timeline.hpp>
#include <hetero/dpa/context.hpp>

namespace hetero::detail {

/// A launch, a thread or a queue. Any thread may call it, more than once. The timeline of a launch or a thread reaches
/// 1 at its end; that of a queue stays at 0.
class ContextMember : public Timeline {
 public:
  Point end() noexcept { return {Ref<Timeline>{this}, 1}; }

  /// The context has failed. `at_once` says not to wait for user code that is running, as that may never return.
  virtual void abort(const Ref<Failure>& /*failure*/, bool /*at_once*/) noexcept {}

  /// Its last handle or its context is going. Cancels what is parked, and returns whether nothing runs any more.
  virtual bool try_close(const Ref<Failure>& cancellation) noexcept {
    abort(cancellation, false);
    return is_idle();
  }

  /// Whether nothing of it runs any more, once it has been aborted.
  virtual bool is_idle() const noexcept { return true; }

  /// Moves its transfers on, on a thread that has nothing better to do. Returns whether one is still on its way.
  virtual bool progress() noexcept { return false; }

  const Ref<ContextState> context;

 protected:
  inline explicit ContextMember(const ContextBinding& home) noexcept;

 private:
  friend ContextState;
  std::uint64_t serial_ = 0;  // its key in the context
};

}  // namespace hetero::detail
