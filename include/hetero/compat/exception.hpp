// The error of the L0Manager interface. It needs no Level Zero header.
#pragma once

#include <concepts>
#include <cstdint>
#include <hetero/detail/list/failure.hpp>
#include <source_location>

namespace l0 {

/// Everything in namespace `l0` throws this.
class L0Exception : public hetero::Error {
 public:
  explicit L0Exception(const hetero::Error& error) : hetero::Error{error} {}

  /// From a `ze_result_t`.
  explicit L0Exception(std::int64_t status, std::source_location site = std::source_location::current())
      : hetero::Error{hetero::detail::Call{"Level Zero", site}.error(
            hetero::Errc::system,
            hetero::detail::concat("a call returned ", hetero::detail::Hex{static_cast<std::uint64_t>(status)}),
            status)} {}
};

}  // namespace l0

namespace hetero::detail::compat {

template <std::invocable Body>
decltype(auto) translating_errors(const Body& body) {
  try {
    return body();
  } catch (const Error& error) {
    throw l0::L0Exception{error};
  }
}

}  // namespace hetero::detail::compat
