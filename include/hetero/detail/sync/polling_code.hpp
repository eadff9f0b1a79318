// Lets a DPA kernel spin on a poll without starving the threads that it is waiting for.
#pragma once

#include <cstddef>
#include <hetero/detail/base/ref.hpp>

namespace hetero::detail {

/// While one lives, this thread runs the user's code on an execution unit.
class PollingCode : Immovable {
 public:
  /// Every call that the user may repeat until its answer changes makes this one.
  static void polled() noexcept {
    constexpr std::size_t polls_of_a_spin = 256;
    if (PollingCode* code = current(); code != nullptr && ++code->polls_ > polls_of_a_spin) {
      code->give_way();
    }
  }

 protected:
  PollingCode() noexcept { current() = this; }
  ~PollingCode() { current() = nullptr; }

  virtual void give_way() noexcept = 0;

 private:
  // Visible, so that shared libraries built with hidden visibility agree on it.
  [[gnu::visibility("default")]] static PollingCode*& current() noexcept {
    static thread_local PollingCode* code = nullptr;
    return code;
  }

  std::size_t polls_ = 0;
};

}  // namespace hetero::detail
