// What happens when the last handle of a context, or of one of its members, goes.
#pragma once

#include <hetero/dpa/detail/context_state.hpp>
#include <thread>

namespace hetero::detail {

/// Closes `member`, or without one the context, and then deletes itself. A forked child leaks it.
class Closer final : private Closable {
 public:
  /// Returns the pointer to `object` that the handles share.
  template <class T>
  static std::shared_ptr<T> share(T* object, ContextBinding home, Ref<ContextMember> member = {}) {
    return {object, [closer = new Closer{std::move(home), std::move(member)}](T* /*object*/) { closer->close(); }};
  }

 private:
  Closer(ContextBinding home, Ref<ContextMember> member) : home_{std::move(home)}, member_{std::move(member)} {}

  void close() noexcept {
    if (!home_.context->runtime->process.forked()) {
      const ContextBinding outlives_this = home_;
      home_.context->runtime->finish_or_defer(*this, nullptr, !member_);
    }
  }

  bool attempt_close(Clock::duration timeout) noexcept override {
    ContextState& context = *home_.context;
    const Call call{"Context", context.log.site};
    if (member_ ? !member_->try_close(context.runtime->failures.cancellation(call, "its last handle was destroyed"))
                : !context.try_close()) {
      std::this_thread::sleep_for(timeout / 10);
      return false;
    }
    if (member_) {
      context.remove(*member_);
    }
    delete this;
    return true;
  }

  const ContextBinding home_;
  const Ref<ContextMember> member_;
};

/// Makes an `R` in the context of `home`. Rethrows the context's failure.
template <std::derived_from<ContextMember> R, class... Args>
Handle<R> make_handle(const ContextBinding& home, Args&&... args) {
  const Ref<ContextMember> member = make_ref<R>(home, std::forward<Args>(args)...);
  Handle<R> handle{Closer::share(member.get(), {home.context}, member)};
  home.context->add(*member, false);
  return handle;
}

}  // namespace hetero::detail
