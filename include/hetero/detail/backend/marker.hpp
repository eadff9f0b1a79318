// A device's own signal that its queue has come to a point.
#pragma once

#include <cstdint>
#include <exception>
#include <hetero/detail/base/ref.hpp>
#include <source_location>

namespace hetero::detail {

/// A reading of a device's clock, which wraps at `mask`.
struct Tick {
  std::uint64_t count = 0;
  std::uint64_t mask = ~std::uint64_t{0};
  double nanoseconds_each = 1;
};

/// Any thread may drop the last reference, also after the queue is gone. To reuse a marker, override `expire`, and
/// `retain` it when it is handed out again.
class Marker : public RefCounted {
 public:
  /// Never blocks. Once true, the host sees what the earlier commands wrote. Throws if the device has failed.
  virtual bool reached() = 0;

  /// After an error: blocks until the device has passed the marker, or has stopped for good.
  virtual void settle() noexcept = 0;

  /// When a timed marker was reached.
  virtual Tick time() = 0;

  /// Lets a queue tell its own driver's markers from all others.
  const void* origin = nullptr;
  /// Once it is reached: the failure of a kernel since the marker before it, if there was one, and that launch's place.
  std::exception_ptr failure;
  std::source_location failure_site;
};

}  // namespace hetero::detail
