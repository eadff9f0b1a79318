// What a completion reports.
#pragma once

#include <cstdint>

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
