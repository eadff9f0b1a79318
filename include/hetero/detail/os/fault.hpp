// What a memory fault tells of the instruction that made it.
#pragma once

#include <ucontext.h>
#include <cstdint>
#include <string_view>

namespace hetero::detail {

struct Fault {
  const void* address;
  const ucontext_t* context;

  /// Whether it is an atomic read-modify-write. On a processor whose instructions are not known here, any may be.
  bool may_be_atomic() const noexcept {
    // NOLINTBEGIN(performance-no-int-to-ptr): the program counter is an integer there
#if defined(__x86_64__)
    constexpr std::string_view prefixes = "\x26\x2E\x36\x3E\x64\x65\x66\x67\xF2\xF3";
    const auto* code = reinterpret_cast<const unsigned char*>(context->uc_mcontext.gregs[REG_RIP]);
    while (prefixes.find(static_cast<char>(*code)) != std::string_view::npos || (*code & 0xF0U) == 0x40) {
      ++code;
    }
    return *code == 0xF0 || *code == 0x86 || *code == 0x87;  // the lock prefix, or an exchange
#elif defined(__aarch64__)
    const std::uint32_t code = *reinterpret_cast<const std::uint32_t*>(context->uc_mcontext.pc);
    // The exclusive, ordered and compare-and-swap group; or the atomic memory operations.
    return (code & 0x3F00'0000U) == 0x0800'0000 || (code & 0x3B20'0C00U) == 0x3820'0000;
#else
    return true;
#endif
    // NOLINTEND(performance-no-int-to-ptr)
  }
};

}  // namespace hetero::detail
