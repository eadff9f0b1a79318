// How a public handle holds something that lives in a context.
#pragma once

#include <concepts>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/ref.hpp>
#include <memory>
#include <utility>

namespace hetero::detail {

class CompletionState;
class ContextMember;
class DoorbellState;
class Inbox;
class ThreadState;
class WorkQueue;
struct InterruptState;

/// What the copies of a public handle share. The last one closes the member. Only the calls need the definition of `R`.
template <class R>
class Handle {
 public:
  Handle() = default;

  explicit Handle(Ref<R> member) {
    member->context().add(*member);
    member_ = {member.leak(), [](R* last) {
                 if (!last->context().runtime().process.forked()) {
                   last->context().close(*last);
                   last->release();
                 }
               }};
  }

  explicit operator bool() const noexcept { return member_ != nullptr; }

  /// Does not look at the context's failure.
  R& get(const Call& call) const {
    call.require(member_, "handle");
    member_->context().runtime().process.check(call);
    return *member_;
  }

  /// Rethrows it.
  R& working(const Call& call) const {
    get(call).context().rethrow_failure();
    return *member_;
  }

 private:
  std::shared_ptr<R> member_;
};

template <std::derived_from<ContextMember> R, class... Args>
Handle<R> make_handle(Args&&... args) {
  return Handle{make_ref<R>(std::forward<Args>(args)...)};
}

}  // namespace hetero::detail
