// Commands that were checked once, to be replayed many times.
#pragma once

#include <hetero/core/backend.hpp>
#include <hetero/detail/list/sink.hpp>
#include <utility>

namespace hetero {

/// Made by `Device::record`, and move-only. Any list of that device can replay it, several at once and from any
/// threads. It keeps its buffers alive, and each replay keeps it alive, so destroying it never waits.
template <Backend B = Auto>
class Recording {
 public:
  /// An empty recording, which `replay` refuses.
  Recording() = default;

  /// False if default-constructed or moved from.
  explicit operator bool() const noexcept { return sink_ != nullptr; }

 private:
  friend detail::Access;
  explicit Recording(detail::OwnedSink sink) noexcept : sink_{std::move(sink)} {}

  detail::Sink& state(const detail::Call& call) const {
    call.require(sink_, "recording");
    return *sink_;
  }

  detail::OwnedSink sink_;
};

}  // namespace hetero
