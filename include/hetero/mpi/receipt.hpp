// What a receive got.
#pragma once

#include <cstddef>
#include <hetero/core/event.hpp>
#include <utility>

namespace hetero {

namespace detail {
struct ReceiptData;
}  // namespace detail

namespace mpi {

/// Stands where MPI has a status. A copyable handle, safe from any thread, which `Communicator::irecv` sets before it
/// returns. The receive does not refer to it, so it may be moved, reused or destroyed at any time.
///
/// No call waits. Each throws `invalid_state` if the handle is empty or the receive has not finished, and rethrows the
/// receive's failure.
class Receipt {
 public:
  Receipt() = default;

  /// False if it is default-constructed or has been moved from.
  explicit operator bool() const noexcept { return static_cast<bool>(end_.timeline); }

  /// The rank that sent the message, or `MPI_PROC_NULL` if that was the source.
  int source(detail::Site site = {}) const;
  /// The message's tag, or `MPI_ANY_TAG` if the source was `MPI_PROC_NULL`.
  int tag(detail::Site site = {}) const;
  /// How many elements of the receive's datatype came. Throws `size_mismatch` if the message ended inside one.
  std::size_t count(detail::Site site = {}) const;

 private:
  friend detail::Access;
  explicit Receipt(detail::Point end) noexcept : end_{std::move(end)} {}

  const detail::ReceiptData& state(const detail::Call& call) const;

  detail::Point end_;
};

}  // namespace mpi

}  // namespace hetero
