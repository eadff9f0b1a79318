// The error of the L0Manager interface. It needs no Level Zero header.
#pragma once

#include <cstdint>
#include <hetero/detail/base/call.hpp>
#include <source_location>

namespace l0 {

/// Everything in namespace `l0` throws this.
class L0Exception : public hetero::Error {
 public:
  /// With the same code, message, site and native status.
  explicit L0Exception(const hetero::Error& error) : hetero::Error{error} {}

  /// From a `ze_result_t`, which becomes the native status. The code is `system`.
  explicit L0Exception(std::int64_t status, std::source_location site = std::source_location::current())
      : hetero::Error{hetero::detail::Call{"Level Zero", site}.error(
            hetero::Errc::system,
            hetero::detail::concat("a call returned ", hetero::detail::Hex{static_cast<std::uint64_t>(status)}),
            status)} {}

  /// Whether the code is `out_of_memory`.
  // NOLINTNEXTLINE(readability-identifier-naming): the name is HDK's
  bool isOutOfMemory() const noexcept { return code() == hetero::Errc::out_of_memory; }
};

}  // namespace l0
