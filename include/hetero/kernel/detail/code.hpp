// What the kernel compiler makes of one kernel. tools/kernelc/embed.hpp writes these structures.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace hetero::detail {

/// PTX is text. The host's code is in no module.
enum class CodeFormat : std::uint8_t { spirv, ptx, host };

/// Runs the pieces of a loop from `begin` to `end`.
using LoopBody = void (*)(const void* context, std::size_t begin, std::size_t end);

/// The CPU's code for a kernel. The context is the kernel's job.
struct HostLoops {
  /// By `vector_level`. The kernel compiler's first runs its items one after another.
  std::array<LoopBody, 3> items;
  /// The other stages of a kernel that takes a `Group` or a reducer.
  LoopBody rest;
  /// How many items the wider loops run at once.
  std::size_t grain;
};

/// Eight bytes that a GPU's kernel takes. Part 0 is the `LaunchHeader`, part 1 the closure, and the arguments follow.
struct PassedWord {
  /// An `atomic` one is a pointer that may reach an atomic operation.
  enum class Use : std::uint32_t { value, pointer, atomic };

  std::uint32_t part;
  std::uint32_t word;
  Use use;
};

/// A place where a kernel may fail on a GPU. The first three are as in `KernelFailure`.
struct FailureSite {
  const char* text;
  const char* file;
  std::uint32_t line;
  /// `text` is no condition, but says what the host would do, as in "throws std::out_of_range".
  bool thrown;
};

template <class T>
struct ConstantArray {
  std::span<const T> all() const noexcept { return {data, size}; }

  const T* data;
  std::size_t size;
};

struct KernelCode {
  std::span<const std::byte> module(CodeFormat format) const noexcept {
    return modules[static_cast<std::size_t>(format)].all();
  }

  /// Null where they were not asked for.
  HostLoops loops;
  /// A lambda's is its file and line.
  const char* name;
  /// A hash of the modules. An address will not do, as a library that is loaded later may reuse it.
  std::uint64_t digest;
  /// By `CodeFormat`. Empty unless the launch was compiled for a backend that has GPUs.
  std::array<ConstantArray<std::byte>, 2> modules;
  /// Only those that the kernel uses, in order. A module takes a structure of the values, and then each pointer.
  ConstantArray<PassedWord> passed;
  /// A `Report` gives a place in these, counted from 1.
  ConstantArray<FailureSite> failures;
  /// What each group needs, beside `exchange_bytes`. It is 0 unless the kernel takes a `Group` or a reducer.
  std::size_t local_bytes;
  /// Whether the kernel may follow a pointer that is not among `passed`.
  bool indirect;
  bool prints;
};

}  // namespace hetero::detail
