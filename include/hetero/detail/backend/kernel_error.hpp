// What a kernel's own failure is to the user, whichever device it came from.
#pragma once

#include <hetero/detail/base/call.hpp>
#include <hetero/kernel/assert.hpp>

namespace hetero::detail {

inline Error error_of(const KernelFailure& failure, const Call& launch) {
  if (failure.line == 0) {
    return launch.error(Errc::out_of_range, concat("the index ", static_cast<std::ptrdiff_t>(failure.bin),
                                                   " is outside a histogram of ", failure.bins, " bins"));
  }
  if (failure.line == step_overflow) {
    return launch.error(Errc::invalid_argument, concat("a size overflows: ", failure.text));
  }
  return launch.error(Errc::assertion,
                      concat("the assertion `", failure.text, "` at ", failure.file, ":", failure.line, " failed"));
}

}  // namespace hetero::detail
