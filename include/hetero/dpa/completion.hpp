// One element of a completion queue.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <hetero/detail/base/access.hpp>
#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/ref.hpp>
#include <optional>
#include <span>
#include <utility>

namespace hetero::dpa {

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

}  // namespace hetero::dpa

namespace hetero::detail {

class Failure;

inline constexpr std::size_t max_message_bytes = 32;

/// What a `Completion` holds.
struct CompletionRecord {
  dpa::CompletionType type = dpa::CompletionType::send;
  std::uint64_t user_data = 0;
  std::size_t bytes = 0;
  std::size_t operations = 1;
  std::optional<std::uint32_t> immediate = std::nullopt;
  std::optional<std::uint64_t> receive_index = std::nullopt;
  std::array<std::byte, max_message_bytes> message = {};
  std::size_t message_bytes = 0;
  Ref<Failure> failure = {};
};

}  // namespace hetero::detail

namespace hetero::dpa {

/// A value; it stays valid after its slot has been acked.
class Completion {
 public:
  Completion() = default;

  /// Says which of `immediate`, `message` and `rethrow` apply.
  CompletionType type() const noexcept { return record_.type; }

  /// That of the queue, connection, producer or doorbell that it came from.
  std::uint64_t user_data() const noexcept { return record_.user_data; }

  /// How many bytes were moved or received.
  std::size_t bytes() const noexcept { return record_.bytes; }

  /// How many posted operations it stands for: more than 1 after `Submit::optimize_reports`.
  std::size_t operations() const noexcept { return record_.operations; }

  /// What the other end sent along. Throws `invalid_state` if it sent none.
  std::uint32_t immediate(detail::Site site = {}) const {
    if (!record_.immediate) {
      has_none({"immediate", site});
    }
    return *record_.immediate;
  }

  /// Which receive it reports: they count from 0 as they are posted, to a connection or to the `ReceiveQueue` that it
  /// shares. Throws `invalid_state` if it reports none.
  std::uint64_t receive_index(detail::Site site = {}) const {
    if (!record_.receive_index) {
      has_none({"receive_index", site});
    }
    return *record_.receive_index;
  }

  /// A view into this object. Throws `invalid_state` unless the type is `message`.
  std::span<const std::byte> message(detail::Site site = {}) const {
    if (type() != CompletionType::message) {
      has_none({"message", site});
    }
    return std::span{record_.message}.first(record_.message_bytes);
  }

  /// Throws the cause of an error completion, and does nothing for any other.
  void rethrow() const;

 private:
  friend detail::Access;
  explicit Completion(detail::CompletionRecord record) noexcept : record_{std::move(record)} {}

  [[noreturn]] void has_none(const detail::Call& call) const {
    call.fail(Errc::invalid_state, "a completion of type ", static_cast<int>(type()), " has none");
  }

  detail::CompletionRecord record_;
};

}  // namespace hetero::dpa
