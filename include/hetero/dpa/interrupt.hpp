// Device emulation, from a kernel to the host: an interrupt.
#pragma once

#include <cstdint>
#include <hetero/dpa/context.hpp>

namespace hetero::dpa {

/// A copyable handle, safe from any thread. The calls of an empty handle throw `invalid_state`.
class Interrupt {
 public:
  Interrupt() = default;

  /// Throws `system` if the process can open no more descriptors.
  explicit Interrupt(const Context& context, detail::Site site = {});

  /// False if it is empty or has been moved from.
  explicit operator bool() const noexcept { return static_cast<bool>(line_); }

  /// For `poll` or `epoll`: readable from a `raise` until `clear`, and when the context fails. The handles own it.
  int file_descriptor(detail::Site site = {}) const;

  /// Never blocks. Rethrows the context's failure.
  void raise(detail::Site site = {}) const;

  /// How often it was raised since the last call; what was written before each raise is visible. Never blocks.
  /// Rethrows the context's failure.
  std::uint64_t clear(detail::Site site = {}) const;

 private:
  detail::Handle<detail::InterruptState> line_;
};

}  // namespace hetero::dpa
