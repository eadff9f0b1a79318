// Commands that were checked once, to be replayed many times.
#pragma once

#include <hetero/detail/base/call.hpp>
#include <hetero/detail/base/access.hpp>
#include <hetero/detail/backend/contract.hpp>
#include <hetero/detail/list/recording_state.hpp>
#include <utility>

namespace hetero {

/// Made by `Device::record`. Any list of that device can replay it, several at once. It keeps its buffers alive, and
/// each replay keeps it alive.
template <Backend B>
class Recording {
 public:
  Recording() = default;
  Recording(Recording&&) noexcept = default;

  Recording& operator=(Recording&& other) noexcept {
    Recording replaced{std::move(other)};
    std::swap(tape_, replaced.tape_);
    return *this;
  }

  ~Recording() {
    if (tape_ && !tape_->runtime().process.forked()) {
      tape_->disown();
    }
  }

  explicit operator bool() const noexcept { return static_cast<bool>(tape_); }

 private:
  friend detail::Access;
  explicit Recording(detail::Ref<detail::RecordingState> tape) noexcept : tape_{std::move(tape)} {}

  const detail::Ref<detail::RecordingState>& state(const detail::Call& call) const {
    call.require(tape_, "recording");
    return tape_;
  }

  detail::Ref<detail::RecordingState> tape_;
};

}  // namespace hetero
