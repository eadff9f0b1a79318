// The calls of a module's kernel, which are the same on every GPU.
#pragma once

#include <hetero/core/launch.hpp>
#include <hetero/detail/base/access.hpp>
#include <memory>
#include <type_traits>
#include <utility>

namespace hetero::detail::gpu {

struct BoundKernel;
using KernelState = std::shared_ptr<const BoundKernel>;

const KernelState& usable(const KernelState& kernel, const Call& call);
KernelState with_memory(const KernelState& kernel, const Operand& memory, const Call& call);
KernelState with_value(const KernelState& kernel, Argument argument, Ref<Allocation> block, const Call& call);

namespace bases {

/// The base of `Kernel`, which is a backend's public class.
template <class Kernel>
class KernelHandle {
 public:
  /// Whether it is not empty.
  explicit operator bool() const noexcept { return state_ != nullptr; }

  /// The same kernel with one more leading argument given, which is how an argument list is built at run time.
  /// The result keeps a buffer alive; other memory must outlive its launches.
  /// Throws `size_mismatch` if no parameter is left, and `invalid_argument` for the wrong kind or size, or for memory
  /// that the device cannot reach.
  template <class A>
    requires std::is_trivially_copyable_v<typename Received<A>::type>
  [[nodiscard]] Kernel bind(A&& argument, Site site = {}) const {
    const Call call{"bind", site};
    const KernelState& kernel = state(call);
    if constexpr (PassedAsPointer<A>) {
      return Access::make<Kernel>(with_memory(kernel, Operand{view_of<A>(argument, call)}, call));
    } else {
      return Access::make<Kernel>(with_value(kernel, argument_for(argument), {}, call));
    }
  }

 private:
  friend Access;
  friend Kernel;

  KernelHandle() = default;
  explicit KernelHandle(KernelState bound) noexcept : state_{std::move(bound)} {}

  const KernelState& state(const Call& call) const { return usable(state_, call); }

  KernelState state_;
};

}  // namespace bases
}  // namespace hetero::detail::gpu
