// An error, in a form that can cross to another process.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <hetero/detail/base/call.hpp>
#include <new>

namespace hetero::detail {

struct WireError {
  WireError() = default;
  /// If memory is short, it has no text.
  template <MessagePart... Parts>
  WireError(Errc cause, const Parts&... reason) noexcept : code{cause} {
    try {
      concat(reason...).copy(text.data(), text.size() - 1);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch)
    }
  }

  static WireError of(const std::exception_ptr& exception) noexcept {
    try {
      std::rethrow_exception(exception);
    } catch (const Error& error) {
      return {error.code(), without_prefix(error.what())};
    } catch (const std::bad_alloc&) {
      return out_of_memory();
    } catch (const std::exception& other) {
      return {Errc::cancelled, other.what()};
    } catch (...) {
      return {Errc::cancelled, "an exception that is not a std::exception"};
    }
  }

  static WireError out_of_memory() noexcept { return {Errc::out_of_memory, "an allocation failed"}; }

  static WireError peer_left(std::size_t rank) noexcept {
    return {Errc::peer_lost, "rank ", rank, " has destroyed its communicator"};
  }

  static WireError late(std::size_t rank) noexcept {
    return {Errc::timeout, "rank ", rank, " has not arrived in time"};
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
