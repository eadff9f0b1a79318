// How a public call knows its caller, and reports a mistake.
#pragma once

#include <concepts>
#include <cstdint>
#include <hetero/core/error.hpp>
#include <hetero/detail/base/text.hpp>
#include <source_location>
#include <string_view>

namespace hetero::detail {

/// As a last parameter `Site site = {}`, records the caller's position.
struct Site : std::source_location {
  Site(std::source_location where = std::source_location::current()) noexcept : std::source_location{where} {}
};

/// A message without the library's name at its start, to be quoted in another.
inline std::string_view without_prefix(std::string_view message) noexcept {
  constexpr std::string_view prefix = "hetero: ";
  return message.substr(message.starts_with(prefix) ? prefix.size() : 0);
}

/// A public operation and the place that called it.
struct Call {
  const char* name;
  std::source_location site;

  Error error(Errc code, std::string_view reason, std::int64_t native_status = 0) const;

  /// For a failed system call, whose `errno` was `status`.
  Error system_error(Errc code, std::string_view what, int status) const;

  // By value, so that a check on a hot path need not keep its numbers in memory.
  template <MessagePart... Parts>  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  [[noreturn, gnu::cold, gnu::noinline]] void fail(Errc code, Parts... parts) const {
    throw error(code, join({TextPart{parts}...}));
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

}  // namespace hetero::detail
