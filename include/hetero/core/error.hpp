// The library's one exception type, and who hears of a failure that nobody waited for.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <source_location>
#include <stdexcept>
#include <string>

namespace hetero {

/// What went wrong. The manual of each layer says which codes it uses.
enum class Errc {
  no_device = 1,
  out_of_memory,
  invalid_argument,
  out_of_range,
  size_mismatch,
  overlap,
  unsupported,
  invalid_state,
  queue_full,
  cancelled,
  timeout,
  device_lost,
  peer_lost,
  hazard,
  deadlock,
  /// A driver or the operating system failed for a reason that has no code of its own.
  system,
  /// A kernel's `assert` or `HETERO_ASSERT` failed.
  assertion,
};

/// A mistake, thrown at the call before anything has changed, or a late failure, rethrown by a wait. A plain value.
class Error : public std::runtime_error {
 public:
  /// `message` is what `what()` gives.
  Error(Errc code, const std::string& message, std::source_location where = std::source_location::current(),
        std::int64_t native_status = 0)
      : std::runtime_error{message}, code_{code}, where_{where}, native_status_{native_status} {}

  /// The kind of error.
  Errc code() const noexcept { return code_; }
  /// The user's call that made the mistake, or appended the command that failed.
  std::source_location where() const noexcept { return where_; }
  /// The driver's or the system's own status, or 0.
  std::int64_t native_status() const noexcept { return native_status_; }

 private:
  Errc code_;
  std::source_location where_;
  std::int64_t native_status_;
};

/// Hears of a late failure that no wait rethrew, once nothing is left that could. May run on any thread.
using FailureHandler = std::function<void(std::exception_ptr)>;

}  // namespace hetero
