// The SPIR-V that `hetero_add_kernels` has put into this program. The linker gathers it, so nothing has to register.
#pragma once

#include <cstddef>
#include <cstdint>

namespace hetero::detail {

/// One kernel's module. One with no words stands for files that could not be compiled, for want of the tools.
struct EmbeddedModule {
  /// The mangled name of the kernel's `KernelEntry`.
  const char* key;
  const std::uint32_t* words;
  std::size_t size;
  /// The code of each parameter's `ParameterLayout`, as the device's compiler saw it.
  const std::uint64_t* layouts;
  std::size_t parameters;
  /// Whether its code makes a pointer of an integer.
  bool casts_to_pointer;
};

// The bounds of a section of pointers, null if there is none. Hidden: each shared library has its own.
extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
[[gnu::weak, gnu::visibility("hidden")]] extern const EmbeddedModule* const __start_hetero_modules[];
[[gnu::weak, gnu::visibility("hidden")]] extern const EmbeddedModule* const __stop_hetero_modules[];
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
}

struct [[gnu::visibility("hidden")]] EmbeddedModules {
  static const EmbeddedModule* const* begin() noexcept { return __start_hetero_modules; }
  static const EmbeddedModule* const* end() noexcept { return __stop_hetero_modules; }

  static bool tools_were_missing() noexcept {
    for (const auto* const* module = begin(); module != end(); ++module) {
      if ((*module)->size == 0) {
        return true;
      }
    }
    return false;
  }
};

}  // namespace hetero::detail
