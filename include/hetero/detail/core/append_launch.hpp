// Turns a launch's arguments into what its kernel receives, and appends the backend's command.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <hetero/core/launch.hpp>
#include <hetero/detail/list/sink.hpp>
#include <tuple>
#include <type_traits>
#include <utility>

namespace hetero::detail {

/// What is kept of a launch's arguments as they are taken, from left to right.
template <std::size_t Count, std::size_t Ranges>
struct TakenArguments {
  /// A GPU cannot reach pageable memory, which `host_kernels` can.
  template <class A>
  typename Received<A>::type take(std::remove_reference_t<A>& argument, Sink& sink, bool host_kernels,
                                  const Call& call) {
    if constexpr (PassedAsPointer<A>) {
      const auto view = view_of<A>(argument, call);
      const Operand memory{view};
      extents[taken++] = {memory.bytes, true, std::same_as<std::remove_cvref_t<A>, Unchecked<ElementOf<A>>>};
      const Ref<Allocation>& block = blocks[held++] = sink.hold(memory, call);
      if (!host_kernels && pageable(block.get()) && memory.bytes != 0) {
        call.fail(Errc::invalid_argument, "a kernel on this backend cannot use the ", memory.bytes,
                  " bytes of pageable memory at ", Hex{address_of(memory.data)}, "; use a HostBuffer");
      }
      // A device checks where a pointer leads, and that of an empty range may lead nowhere.
      return host_kernels || memory.bytes != 0 ? view.data : nullptr;
    } else {
      ++taken;
      return argument;
    }
  }

  std::array<ArgumentExtent, Count> extents{};
  std::array<Ref<Allocation>, Ranges> blocks{};
  std::size_t taken = 0;
  std::size_t held = 0;
};

template <Backend B, AnyIndex Item, class Kernel, class... Args>
void append_launch(Sink& sink, const Range<Item>& range, Kernel&& kernel, Args&&... args) {
  constexpr bool host_kernels = InternalsOf<B>::host_kernels;
  if constexpr (!(std::is_trivially_copyable_v<typename Received<Args>::type> && ...)) {
    static_assert(sizeof(Kernel*) == 0, "hetero: a kernel's argument must be a range of memory or trivially copyable");
  } else if constexpr (!Launchable<B, Kernel, Item, Args...>) {
    static_assert(host_kernels,
                  "hetero: on this backend a kernel comes from HETERO_KERNEL or a module, and its arguments must fit");
    static_assert(
        !host_kernels,
        "hetero: the kernel cannot be called, as const, with (index, arguments...); a buffer arrives as a pointer");
  } else {
    constexpr auto ranges = (std::size_t{0} + ... + (PassedAsPointer<Args> ? 1 : 0));
    using Launch = LaunchWithBlocks<LaunchOf<B, Item, Kernel, Args...>, ranges>;
    const Call call = range.call();
    TakenArguments<sizeof...(Args), ranges> taken;
    // Braces, so that the arguments are taken from left to right.
    const std::tuple<typename Received<Args>::type...> received{
        taken.template take<Args>(args, sink, host_kernels, call)...};
    const LaunchRequest request{*sink.device(), call, range.size, range.items(), taken.extents};
    std::apply(
        [&](const auto&... values) {
          if (request.items != 0) {
            sink.append<Launch>(taken.blocks, request, std::forward<Kernel>(kernel), values...);
          } else {  // only checked; on the heap, as a kernel may be too large for the stack
            delete new Launch(taken.blocks, request, std::forward<Kernel>(kernel), values...);
          }
        },
        received);
  }
}

}  // namespace hetero::detail
