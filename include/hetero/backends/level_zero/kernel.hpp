// A module's kernel.
#pragma once

#include <hetero/backends/gpu/kernel_handle.hpp>
#include <utility>

namespace hetero::level_zero {

/// `LocalMemory{bytes}` is the argument for a `local` pointer: memory that the items of one group share. It must not be
/// empty.
using LocalMemory = detail::LocalMemory;

/// A copyable handle, made by `Module::kernel`, that any list of the module's device can launch from any thread.
///
/// A launch throws `size_mismatch` for the wrong number of arguments, or a range that is not whole groups;
/// `out_of_range` for too many groups or too much local memory; `invalid_argument` on another device's list; and what
/// `bind` throws for each argument.
class Kernel : public detail::gpu::bases::KernelHandle<Kernel> {
 public:
  /// An empty handle. Using one throws `invalid_state`, as does using any in a forked child.
  Kernel() = default;

 private:
  friend detail::Access;
  explicit Kernel(detail::gpu::KernelState bound) noexcept : KernelHandle{std::move(bound)} {}
};

}  // namespace hetero::level_zero
