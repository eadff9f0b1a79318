// Turns the library's errors into the one that callers of L0Manager catch.
#pragma once

#include <concepts>
#include <hetero/compat/exception.hpp>

namespace hetero::detail::compat {

template <std::invocable Body>
decltype(auto) translating_errors(const Body& body) try {
  return body();
} catch (const Error& error) {
  throw l0::L0Exception{error};
}

}  // namespace hetero::detail::compat
