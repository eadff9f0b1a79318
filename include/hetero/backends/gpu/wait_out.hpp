// The wait that follows an error, before the memory of the failed commands is released.
#pragma once

#include <chrono>
#include <concepts>
#include <hetero/core/error.hpp>
#include <new>
#include <thread>

namespace hetero::detail::gpu {

/// Repeats `wait` until it returns or finds the device lost, as no other error says that the device has stopped. A
/// driver that refuses every attempt for 5 s is taken to have ended its work, or a dead one would hang the program.
template <std::invocable Wait>
void wait_out(const Wait& wait) noexcept {
  for (int attempt = 0; attempt < 500; ++attempt) {
    try {
      wait();
      return;
    } catch (const Error& error) {
      if (error.code() == Errc::device_lost) {
        return;
      }
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it stands for an error that had no message
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
}

}  // namespace hetero::detail::gpu
