// A persistent all-to-all.
#pragma once

#include <hetero/core/work_options.hpp>
#include <hetero/mpi/detail/session.hpp>
#include <memory>
#include <utility>

namespace hetero::mpi {

/// A copyable handle, made by `Communicator::alltoall_init`. Its buffers and types are fixed; the types may be freed.
class Exchange {
 public:
  Exchange() = default;

  explicit operator bool() const noexcept { return session_ != nullptr; }

  /// Collective. It may be started again while it is in flight, and then runs again afterwards.
  Event start(const WorkOptions& options = {}, detail::Site site = {}) const {
    return launch(options, {"start", site});
  }

 private:
  friend class Communicator;

  Exchange(std::shared_ptr<detail::Session> session, std::shared_ptr<const detail::Pattern> pattern) noexcept
      : session_{std::move(session)}, pattern_{std::move(pattern)} {}

  Event launch(const WorkOptions& options, const detail::Call& call) const {
    call.require(session_, "exchange");
    session_->check(call);
    return detail::Access::make<Event>(session_->exchanges->start(pattern_, detail::Access::state(options.after, call),
                                                                  detail::Access::state(options.then, call), call));
  }

  std::shared_ptr<detail::Session> session_;
  std::shared_ptr<const detail::Pattern> pattern_;
};

}  // namespace hetero::mpi
