// An error, in a form that can cross to another process.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <hetero/detail/base/call.hpp>
#include <string_view>

namespace hetero::detail {

struct WireError {
  WireError() = default;
  WireError(Errc cause, std::string_view reason) noexcept : code{cause} { reason.copy(text.data(), text.size() - 1); }

  static WireError of(const std::exception_ptr& exception) noexcept {
    try {
      std::rethrow_exception(exception);
    } catch (const Error& error) {
      return {error.code(), error.what()};
    } catch (const std::exception& other) {
      return {Errc::cancelled, other.what()};
    } catch (...) {
      return {Errc::cancelled, "an exception that is not a std::exception"};
    }
  }

  static WireError peer_left(std::size_t rank) {
    return {Errc::peer_lost, concat("rank ", rank, " has destroyed its communicator")};
  }

  [[noreturn]] void throw_from(std::size_t rank, const Call& call) const {
    call.fail(code, "rank ", rank, " says: ", text.data());
  }

  Errc code = {};
  std::array<char, 400> text = {};
  /// The exchanges that the failing rank had finished. Slower ranks may finish those too.
  std::uint64_t finished_exchanges = 0;
};

}  // namespace hetero::detail
