// A thread's floating-point mode: rounding, flushing to zero, and traps.
#pragma once

#include <cfenv>
#include <cstdint>
#include <hetero/detail/base/ref.hpp>

namespace hetero::detail {

/// Reads the registers directly, as `fegetenv` takes longer than an empty kernel does.
class FloatMode {
 public:
  static FloatMode of_this_thread() noexcept {
    FloatMode mode;
#if defined(__x86_64__)
    asm volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(mode.control_), "=m"(mode.x87_));
    mode.control_ &= ~sse_flags;
#elif defined(__aarch64__)
    asm volatile("mrs %x0, fpcr" : "=r"(mode.control_));
#else
    mode.control_ = static_cast<std::uint32_t>(std::fegetround());
#endif
    return mode;
  }

  /// The same mode, but with no flushing to zero.
  FloatMode with_subnormals() const noexcept {
    FloatMode mode = *this;
#if defined(__x86_64__)
    mode.control_ &= ~0x8040U;
#elif defined(__aarch64__)
    mode.control_ &= ~0x0100'0000U;
#endif
    return mode;
  }

  /// Puts this thread in the mode. The flags of the exceptions that have been raised stay as they are.
  void apply() const noexcept {
    if (*this == of_this_thread()) [[likely]] {
      return;
    }
#if defined(__x86_64__)
    const std::uint32_t word = control_ | (__builtin_ia32_stmxcsr() & sse_flags);
    asm volatile("ldmxcsr %0\n\tfldcw %1" : : "m"(word), "m"(x87_) : "memory");
#elif defined(__aarch64__)
    asm volatile("msr fpcr, %x0" : : "r"(std::uint64_t{control_}) : "memory");
#else
    std::fesetround(static_cast<int>(control_));
#endif
  }

  bool operator==(const FloatMode&) const = default;

 private:
  static constexpr std::uint32_t sse_flags = 0x3F;

  std::uint32_t control_ = 0;
  std::uint16_t x87_ = 0;
};

/// Puts this thread in a mode for a scope.
class FloatModeScope : Immovable {
 public:
  explicit FloatModeScope(const FloatMode& mode) noexcept {
    if (mode != outer_) [[unlikely]] {
      mode.apply();
    }
  }

  ~FloatModeScope() { outer_.apply(); }

 private:
  const FloatMode outer_ = FloatMode::of_this_thread();
};

}  // namespace hetero::detail
