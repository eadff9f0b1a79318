// How a public handle holds something that lives in a context.
#pragma once

#include <concepts>
#include <hetero/dpa/detail/context_state.hpp>
#include <memory>

namespace hetero::detail {

/// What the copies of a public handle share. The last one closes the resident, which has a `context()`.
template <std::derived_from<ContextMember> R>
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

  R& working(const Call& call) const {
    get(call).context().check(call);
    return *member_;
  }

 private:
  std::shared_ptr<R> member_;
};

}  // namespace hetero::detail
