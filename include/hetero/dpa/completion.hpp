// One element of a completion queue.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/access.hpp>
#include <hetero/detail/list/failure.hpp>
#include <hetero/dpa/context.hpp>
#include <optional>
#include <span>
#include <utility>

namespace hetero {
namespace dpa {

/// The first six have DOCA's numbers.
enum class CompletionType : std::uint8_t {
  /// Any posted operation has finished.
  send = 0,
  receive_write_immediate = 1,
  receive_send = 2,
  receive_send_immediate = 3,
  send_error = 0xD,
  receive_error = 0xE,
  message = 0x10,
  doorbell = 0x11,
};

}  // namespace dpa

namespace detail {

struct CompletionRecord {
  dpa::CompletionType type = dpa::CompletionType::send;
  std::uint64_t user_data = 0;
  std::size_t bytes = 0;
  std::size_t operations = 1;
  std::optional<std::uint32_t> immediate = std::nullopt;
  std::array<std::byte, max_message_bytes> message = {};
  std::size_t message_bytes = 0;
  Ref<Failure> failure = {};
};

}  // namespace detail

namespace dpa {

/// A value; it stays valid after its slot has been acked.
class Completion {
 public:
  Completion() = default;

  CompletionType type() const noexcept { return report_.type; }

  /// That of the queue, connection, producer or doorbell that it came from.
  std::uint64_t user_data() const noexcept { return report_.user_data; }

  /// How many bytes were moved or received.
  std::size_t bytes() const noexcept { return report_.bytes; }

  /// How many posted operations it stands for: more than 1 after `Submit::optimize_reports`.
  std::size_t operations() const noexcept { return report_.operations; }

  std::uint32_t immediate(detail::Site site = {}) const {
    if (!report_.immediate) {
      detail::Call{"immediate", site}.fail(Errc::invalid_state, "a completion of type ", static_cast<int>(type()),
                                           " has none");
    }
    return *report_.immediate;
  }

  /// A view into this object.
  std::span<const std::byte> message(detail::Site site = {}) const {
    if (type() != CompletionType::message) {
      detail::Call{"message", site}.fail(Errc::invalid_state, "a completion of type ", static_cast<int>(type()),
                                         " has none");
    }
    return std::span{report_.message}.first(report_.message_bytes);
  }

  /// Throws the cause of an error completion, and does nothing for any other.
  void rethrow() const {
    if (report_.failure) {
      report_.failure->rethrow();
    }
  }

 private:
  friend detail::Access;
  explicit Completion(detail::CompletionRecord report) noexcept : report_{std::move(report)} {}

  detail::CompletionRecord report_;
};

}  // namespace dpa
}  // namespace hetero
