// What a binary knows of its own kernels. The linker gathers it, so nothing has to register.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/kernel/detail/code.hpp>
#include <span>

namespace hetero::detail {

/// A `HETERO_KERNEL` of a header that was given to `hetero_add_kernels`, for files that another compiler builds.
struct ListedKernel {
  const char* name;
  /// The path of the file that defines it.
  const char* source;
  /// Gives the mangled name of the kernel's `KernelEntry`.
  const char* (*key)();
  const KernelCode* (*code)();
  /// For a counted launch. Null if the kernel cannot have one.
  const KernelCode* (*counted_code)();
  /// The code of each parameter's `ParameterLayout`, as the kernel compiler saw it.
  ConstantArray<std::uint64_t> layouts;
};

using KernelListing = std::span<const ConstantArray<ListedKernel>>;

// The bounds of sections, null if there is none. Hidden: each shared library has its own.
extern "C" {
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's names
[[gnu::weak, gnu::visibility("hidden")]] extern const ConstantArray<ListedKernel> __start_hetero_listed[];
[[gnu::weak, gnu::visibility("hidden")]] extern const ConstantArray<ListedKernel> __stop_hetero_listed[];
[[gnu::weak, gnu::visibility("hidden")]] extern const char __start_hetero_launched[];
[[gnu::weak, gnu::visibility("hidden")]] extern const char __stop_hetero_launched[];
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
}

/// Each launch that a GPU may be given leaves a note: the name of a `HETERO_KERNEL` that has to be listed, or a mark.
struct [[gnu::visibility("hidden")]] Embedded {
  /// The marks: of a launch that has its own code, and of a lambda that has none, for any GPU or for one format.
  static constexpr char compiled = 1;
  static constexpr char lambda_for(CodeFormat format) noexcept {
    return static_cast<char>(3 + static_cast<int>(format));
  }

  /// It does nothing at run time.
  template <char Mark>
  static void note() noexcept {
    asm(".pushsection hetero_launched, \"aR\"\n.byte %c0, 0\n.popsection" : : "i"(int{Mark}));
  }

  static KernelListing listing() noexcept { return {__start_hetero_listed, __stop_hetero_listed}; }

  /// Whether any kernel of this binary has code for GPUs.
  static bool has_code() noexcept {
    return !listing().empty() || any_note([](const char* note) { return *note == compiled; });
  }

  /// Whether each kernel that this binary may launch on a GPU that takes `format` has code.
  static bool covers_launches(CodeFormat format) noexcept {
    return !any_note([&](const char* note) {
      const bool mark = *note > 0 && *note < ' ';
      return mark ? *note == lambda_for(format) || *note == lambda_for(CodeFormat::host) : !is_listed(note);
    });
  }

 private:
  static bool any_note(const auto& test) noexcept {
    const char* note = __start_hetero_launched;
    while (note != __stop_hetero_launched && !test(note)) {
      note += __builtin_strlen(note) + 1;
    }
    return note != __stop_hetero_launched;
  }

  static bool is_listed(const char* name) noexcept {
    for (const ConstantArray<ListedKernel>& of_one_name : listing()) {
      if (__builtin_strcmp(of_one_name.data->name, name) == 0) {
        return true;
      }
    }
    return false;
  }
};

}  // namespace hetero::detail
