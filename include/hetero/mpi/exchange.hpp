// A persistent all-to-all.
#pragma once

#include <hetero/core/work_options.hpp>
#include <memory>
#include <utility>

namespace hetero {

namespace detail {
class Session;
struct Pattern;
}  // namespace detail

namespace mpi {

/// A copyable handle, made by `Communicator::alltoall_init`. Its buffers and types are fixed; the types may be freed.
/// It keeps its communicator alive, and is used from threads as that is.
class Exchange {
 public:
  Exchange() = default;

  /// False if it is default-constructed or has been moved from.
  explicit operator bool() const noexcept { return session_ != nullptr; }

  /// Collective. It may be started again while it is in flight, and then runs again afterwards. Throws `invalid_state`
  /// if the handle is empty, and rethrows the communicator's failure.
  Event start(const WorkOptions& options = {}, detail::Site site = {}) const {
    return submit(options, {"start", site});
  }

 private:
  friend class Communicator;

  Exchange(std::shared_ptr<detail::Session> session, std::shared_ptr<const detail::Pattern> pattern) noexcept
      : session_{std::move(session)}, pattern_{std::move(pattern)} {}

  Event submit(const WorkOptions& options, const detail::Call& call) const;
  /// Starts it, and blocks.
  void run(const detail::Call& call) const;

  std::shared_ptr<detail::Session> session_;
  std::shared_ptr<const detail::Pattern> pattern_;
};

}  // namespace mpi

}  // namespace hetero
