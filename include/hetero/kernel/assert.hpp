// A kernel's assertions.
#pragma once

#include <cstddef>
#include <exception>

/// Fails the launch unless `condition` holds, with `Errc::assertion` and this line. It works in any kernel and in what
/// a kernel calls, on every backend, whatever NDEBUG says. The item ends there; others may still run. Outside a launch
/// it throws a `std::exception`.
#define HETERO_ASSERT(...) \
  (static_cast<bool>(__VA_ARGS__) ? void() : ::hetero::detail::fail_kernel(#__VA_ARGS__, __FILE__, __LINE__))

namespace hetero::detail {

/// In place of a failure's line, says that the size of a group's step has overflowed.
inline constexpr unsigned step_overflow = ~0U;

/// With a `line` of 0 it is no assertion, but a `bin` that is outside a histogram's `bins`.
struct KernelFailure : std::exception {
  KernelFailure(const char* what, const char* where, unsigned number, std::size_t index = 0,
                std::size_t size = 0) noexcept
      : text{what}, file{where}, line{number}, bin{index}, bins{size} {}
  const char* what() const noexcept override { return text; }

  const char* text;
  const char* file;
  unsigned line;
  std::size_t bin;
  std::size_t bins;
};

// tools/kernelc/failures.hpp knows these two by name.

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_kernel(const char* text, const char* file, unsigned line) {
  throw KernelFailure{text, file, line};
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_bin(std::size_t bin, std::size_t bins) {
  throw KernelFailure{"an index is outside a histogram", "", 0, bin, bins};
}

}  // namespace hetero::detail
