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

/// With a `line` of 0 it is no assertion, but an `index` that does not fit a `size`. `text` then has a % for each.
struct KernelFailure : std::exception {
  KernelFailure(const char* what, const char* where, unsigned number, std::size_t given = 0,
                std::size_t limit = 0) noexcept
      : text{what}, file{where}, line{number}, index{given}, size{limit} {}
  const char* what() const noexcept override { return text; }

  const char* text;
  const char* file;
  unsigned line;
  std::size_t index;
  std::size_t size;
};

// tools/kernelc/failures.hpp knows these two by name. Their texts are literals.

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_kernel(const char* text, const char* file, unsigned line) {
  throw KernelFailure{text, file, line};
}

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_index(const char* text, std::size_t index, std::size_t size) {
  throw KernelFailure{text, "", 0, index, size};
}

}  // namespace hetero::detail
