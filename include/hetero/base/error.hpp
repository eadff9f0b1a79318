// The library's one exception type, and how a call reports a mistake.
#pragma once

#include <concepts>
#include <cstdint>
#include <hetero/base/text.hpp>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>

namespace hetero {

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
};

class Error : public std::runtime_error {
 public:
  Error(Errc code, const std::string& message, std::source_location where = std::source_location::current(),
        std::int64_t native_status = 0)
      : std::runtime_error{message}, code_{code}, where_{where}, native_status_{native_status} {}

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

namespace detail {

/// As a last parameter `Site site = {}`, records the caller's position.
struct Site : std::source_location {
  Site(std::source_location where = std::source_location::current()) noexcept : std::source_location{where} {}
};

/// A public operation and the place that called it.
struct Call {
  const char* name;
  std::source_location site;

  Error error(Errc code, std::string_view reason, std::int64_t native_status = 0) const {
    return {code, concat("hetero: ", name, ": ", reason, " (", site.file_name(), ":", site.line(), ")"), site,
            native_status};
  }

  // By value, so that a check on a hot path need not keep its numbers in memory.
  template <MessagePart... Parts>  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  [[noreturn, gnu::cold, gnu::noinline]] void fail(Errc code, Parts... parts) const {
    throw error(code, concat(parts...));
  }

  /// Refuses a handle that has no state.
  template <class State>
    requires std::constructible_from<bool, const State&>
  void require(const State& state, const char* noun) const {
    if (!state) {
      fail(Errc::invalid_state, "the ", noun, " is default-constructed or has been moved from");
    }
  }
};

}  // namespace detail
}  // namespace hetero
