// How a public handle holds a context, or something that lives in one.
#pragma once

#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/ref.hpp>
#include <memory>
#include <utility>

namespace hetero::detail {

class ContextMember;
class ContextState;
class DomainState;
class Inbox;
class ThreadState;
class Watchdog;
class WorkQueue;
struct CompletionState;
struct DeviceState;
struct DoorbellState;
struct InterruptState;

/// What a context gives to the things that are made from it.
struct ContextBinding {
  Ref<ContextState> context;
  Ref<Watchdog> watchdog = {};  // null if there is no limit
  std::shared_ptr<DomainState> domain = {};
  std::shared_ptr<DeviceState> device = {};
};

/// A handle's share in keeping its context open. A handle that is copied or moved into one of that context's own
/// kernels gets none, or a parked kernel could never be cancelled.
class ContextShare {
 public:
  /// The context for which this thread is storing a kernel, if any.
  static inline thread_local const ContextState* storing_kernel_of = nullptr;

  ContextShare() = default;
  explicit ContextShare(std::shared_ptr<ContextState> share) noexcept
      : share_{share.get() != storing_kernel_of ? std::move(share) : nullptr} {}
  ContextShare(const ContextShare& other) noexcept : ContextShare{other.share_} {}
  ContextShare(ContextShare&& other) noexcept : ContextShare{std::move(other.share_)} {}
  ContextShare& operator=(const ContextShare&) = default;
  ContextShare& operator=(ContextShare&&) = default;

 private:
  std::shared_ptr<ContextState> share_;
};

/// The copies of a public handle share `member`, an `R`, and the last one closes it. Only the calls need the definition
/// of `R`.
template <class R>
struct Handle {
  explicit operator bool() const noexcept { return member != nullptr; }

  /// Refuses an empty handle, and one that a forked child has inherited.
  R& get(const Call& call) const {
    call.require(member, "handle");
    R& state = static_cast<R&>(*member);
    state.context->runtime->process.check(call);
    return state;
  }

  /// Also rethrows the context's failure.
  R& working(const Call& call) const {
    R& state = get(call);
    state.context->rethrow_failure();
    return state;
  }

  std::shared_ptr<ContextMember> member;
};

}  // namespace hetero::detail
