// A module's kernel.
#pragma once

#include <cstddef>
#include <hetero/backends/level_zero/detail/launch.hpp>
#include <hetero/core/launch.hpp>
#include <hetero/detail/base/access.hpp>
#include <memory>
#include <type_traits>
#include <utility>

namespace hetero::level_zero {

/// The argument for a `local` pointer: memory that the items of one group share. It must not be empty.
struct LocalMemory {
  std::size_t bytes = 0;
};

/// A copyable handle, made by `Module::kernel`, that any list of the module's device can launch from any thread.
///
/// A launch throws `size_mismatch` for the wrong number of arguments, or a range that is not whole groups;
/// `out_of_range` for too many groups or too much local memory; `invalid_argument` on another device's list; and what
/// `bind` throws for each argument.
class Kernel {
 public:
  /// An empty handle. Using one throws `invalid_state`, as does using any in a forked child.
  Kernel() = default;

  /// Whether it is not empty.
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// The same kernel with one more leading argument given, which is how an argument list is built at run time.
  /// The result keeps a buffer alive; other memory must outlive its launches.
  /// Throws `size_mismatch` if no parameter is left, and `invalid_argument` for the wrong kind or size, or for memory
  /// that the device cannot reach.
  template <class A>
    requires std::is_trivially_copyable_v<typename detail::Received<A>::type>
  [[nodiscard]] Kernel bind(A&& argument, detail::Site site = {}) const {
    const detail::Call call{"bind", site};
    const State& kernel = state(call);
    if constexpr (detail::PassedAsPointer<A>) {
      return with_memory(kernel, detail::Operand{detail::view_of<A>(argument, call)}, call);
    } else {
      return with_value(kernel, detail::ze::argument_for(argument), {}, call);
    }
  }

 private:
  friend detail::Access;
  using State = std::shared_ptr<const detail::ze::BoundKernel>;

  explicit Kernel(State bound) noexcept : state_{std::move(bound)} {}

  const State& state(const detail::Call& call) const;
  static Kernel with_memory(const State& kernel, const detail::Operand& memory, const detail::Call& call);
  static Kernel with_value(const State& kernel, detail::gpu::Argument argument, detail::Ref<detail::Allocation> block,
                           const detail::Call& call);

  State state_;
};

}  // namespace hetero::level_zero
