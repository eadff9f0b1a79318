// A kernel's assertions.
#pragma once

#if defined(HETERO_DETAIL_DEVICE)
#include <hetero/kernel/device_report.hpp>
#else
#include <exception>
#endif

/// Fails the launch unless `condition` holds, with `Errc::assertion` and this line. It works in any kernel and in what
/// a kernel calls, on every backend, whatever NDEBUG says. The item ends there; others may still run. Outside a launch
/// it throws a `std::exception`.
#define HETERO_ASSERT(...) \
  (static_cast<bool>(__VA_ARGS__) ? void() : ::hetero::detail::fail_kernel(#__VA_ARGS__, __FILE__, __LINE__))

#if !defined(HETERO_DETAIL_DEVICE)
namespace hetero::detail {

/// With a `line` of 0 it is no assertion, but an index that is out of range.
struct KernelFailure : std::exception {
  KernelFailure(const char* what, const char* where, unsigned number) noexcept
      : text{what}, file{where}, line{number} {}
  const char* what() const noexcept override { return text; }

  const char* text;
  const char* file;
  unsigned line;
};

[[noreturn, gnu::cold, gnu::noinline]] inline void fail_kernel(const char* text, const char* file, unsigned line) {
  throw KernelFailure{text, file, line};
}

}  // namespace hetero::detail
#endif
