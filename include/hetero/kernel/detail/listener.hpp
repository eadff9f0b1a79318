// How a checked device hears of what a kernel does with atomics and views.
#pragma once

#include <cstddef>
#include <hetero/kernel/detail/builtins.hpp>

namespace hetero::detail {

/// Only the thread of a checked device has one, while that runs a kernel.
class AccessListener {
 public:
  // Visible, so that shared libraries built with hidden visibility agree on it.
  [[gnu::visibility("default")]] static AccessListener*& of_this_thread() noexcept {
    static constinit thread_local AccessListener* listener = nullptr;
    return listener;
  }

  virtual void on_atomic(const void* address, std::size_t bytes) noexcept = 0;
  /// A view has given out an element that may be written. Two items race if both change one `unit` of it.
  virtual void on_element(const void* address, std::size_t bytes, std::size_t unit) noexcept = 0;
  virtual void on_outside(std::size_t dimension, Index index, Index extent) noexcept = 0;

 protected:
  ~AccessListener() = default;
};

#if defined(HETERO_DETAIL_KERNELC)

inline bool has_listener() noexcept {
  return !on_gpu() && may_have_listener() && AccessListener::of_this_thread() != nullptr;
}

#else

/// The answer is the same throughout a loop. Saying so lets the wide loops, which rule a listener out, drop each test.
[[gnu::const, gnu::noinline]] inline bool has_listener() noexcept {
  return AccessListener::of_this_thread() != nullptr;
}

#endif

}  // namespace hetero::detail
