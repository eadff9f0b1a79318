// What a kernel's own failure is to the user, whichever device it came from.
#pragma once

#include <hetero/detail/base/call.hpp>
#include <hetero/kernel/assert.hpp>

namespace hetero::detail {

inline Error error_of(const KernelFailure& failure, const Call& launch) {
  if (failure.line == 0) {
    const std::string_view text = failure.text;
    const std::size_t first = text.find('%');
    const std::size_t second = text.rfind('%');
    return launch.error(Errc::out_of_range,
                        concat(text.substr(0, first), static_cast<std::ptrdiff_t>(failure.index),
                               text.substr(first + 1, second - first - 1), failure.size, text.substr(second + 1)));
  }
  if (failure.line == step_overflow) {
    return launch.error(Errc::invalid_argument, concat("a size overflows: ", failure.text));
  }
  return launch.error(Errc::assertion,
                      concat("the assertion `", failure.text, "` at ", failure.file, ":", failure.line, " failed"));
}

}  // namespace hetero::detail
