// How a public handle holds something that lives in a context.
#pragma once

#include <concepts>
#include <hetero/dpa/supervisor.hpp>
#include <memory>

namespace hetero::detail {

/// What the copies of a public handle share. The last one closes the resident, which has a `supervisor()`.
template <std::derived_from<Resident> R>
class Handle {
 public:
  Handle() = default;

  explicit Handle(Ref<R> resident) {
    resident->supervisor().add(*resident);
    resident_ = {resident.leak(), [](R* last) {
                   if (!last->supervisor().runtime().process.forked()) {
                     last->supervisor().close(*last);
                     last->release();
                   }
                 }};
  }

  explicit operator bool() const noexcept { return resident_ != nullptr; }

  /// Does not look at the context's failure.
  R& get(const Call& call) const {
    call.require(resident_, "handle");
    resident_->supervisor().runtime().process.check(call);
    return *resident_;
  }

  R& working(const Call& call) const {
    get(call).supervisor().check(call);
    return *resident_;
  }

 private:
  std::shared_ptr<R> resident_;
};

}  // namespace hetero::detail
