// The device code that `hetero_add_kernels` has put into this program. The linker gathers it, so nothing has to
// register.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hetero::detail {

/// PTX is text, padded with zeros. The host's code is in no module.
enum class CodeFormat : std::uint8_t { spirv, ptx, host };

struct FormatFacts {
  const char* name;
  /// For a program that was built without the tools for this format.
  const char* remedy;
};

/// In the order of `CodeFormat`.
inline constexpr std::array device_formats{FormatFacts{"SPIR-V", "install clang and llvm-spirv, and run CMake again"},
                                           FormatFacts{"PTX", "install clang and libclc, or see the build's warning"}};

/// One kernel's module. One with no words stands for files that could not be compiled, for want of the tools.
struct EmbeddedModule {
  CodeFormat format;
  /// A hash of all the rest. An address will not do, as a library that is loaded later may reuse it.
  std::uint64_t digest = 0;
  /// As `HETERO_KERNEL` was given it.
  const char* name = "";
  /// The mangled name of the kernel's `KernelEntry`.
  const char* key = "";
  const std::uint32_t* words = nullptr;
  std::size_t size = 0;
  /// The code of each parameter's `ParameterLayout`, as the device's compiler saw it.
  const std::uint64_t* layouts = nullptr;
  /// For each parameter, whether it is a pointer that may reach an atomic operation.
  const bool* atomic_targets = nullptr;
  std::size_t parameters = 0;
  /// Whether its code makes a pointer of an integer.
  bool casts_to_pointer = false;
  /// Whether it takes a `Report` as its last parameter.
  bool reports = false;
  /// What each group needs. It is 0 unless the kernel takes a `Group` or a reducer.
  std::size_t local_bytes = 0;
};

// The bounds of sections, null if there is none. Hidden: each shared library has its own.
extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
[[gnu::weak, gnu::visibility("hidden")]] extern const EmbeddedModule* const __start_hetero_modules[];
[[gnu::weak, gnu::visibility("hidden")]] extern const EmbeddedModule* const __stop_hetero_modules[];
[[gnu::weak, gnu::visibility("hidden")]] extern const char __start_hetero_launched[];
[[gnu::weak, gnu::visibility("hidden")]] extern const char __stop_hetero_launched[];
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
}

struct [[gnu::visibility("hidden")]] EmbeddedModules {
  static const EmbeddedModule* const* begin() noexcept { return __start_hetero_modules; }
  static const EmbeddedModule* const* end() noexcept { return __stop_hetero_modules; }

  static bool tools_were_missing(CodeFormat format) noexcept {
    for (const auto* const* module = begin(); module != end(); ++module) {
      if ((*module)->format == format && (*module)->size == 0) {
        return true;
      }
    }
    return false;
  }

  /// Puts on record that this binary may give a lambda, for which no module has code, to a GPU that takes `Format`. The
  /// host's format stands for any GPU. The record is a digit, which is no kernel's name. It does nothing at run time.
  template <CodeFormat Format>
  static void note_lambda() noexcept {
    asm(".pushsection hetero_launched, \"aR\"\n.asciz \"%c0\"\n.popsection" : : "i"(static_cast<int>(Format)));
  }

  /// Whether each kernel that this binary may launch on a GPU has a module in `format`.
  static bool cover_launches(CodeFormat format) noexcept {
    for (const char* name = __start_hetero_launched; name != __stop_hetero_launched;
         name += __builtin_strlen(name) + 1) {
      const auto is_lambda_for = [&](CodeFormat taken) { return *name == '0' + static_cast<int>(taken); };
      const bool lambda = *name >= '0' && *name <= '9';
      if (lambda ? is_lambda_for(format) || is_lambda_for(CodeFormat::host) : !has_kernel(format, name)) {
        return false;
      }
    }
    return true;
  }

 private:
  static bool has_kernel(CodeFormat format, const char* name) noexcept {
    for (const auto* const* module = begin(); module != end(); ++module) {
      if ((*module)->format == format && __builtin_strcmp((*module)->name, name) == 0) {
        return true;
      }
    }
    return false;
  }
};

}  // namespace hetero::detail
