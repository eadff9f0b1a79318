// Commands that were checked once, to be replayed many times.
#pragma once

#include <hetero/base/error.hpp>
#include <hetero/core/access.hpp>
#include <hetero/core/backend.hpp>
#include <hetero/core/tape.hpp>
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
  explicit Recording(detail::Ref<detail::Tape> tape) noexcept : tape_{std::move(tape)} {}

  const detail::Ref<detail::Tape>& state(const detail::Call& call) const {
    call.require(tape_, "recording");
    return tape_;
  }

  detail::Ref<detail::Tape> tape_;
};

}  // namespace hetero
