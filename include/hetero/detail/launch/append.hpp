// Turns a launch's arguments into what its kernel receives, and appends the backend's command.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <gsl/assert>
#include <hetero/core/launch.hpp>
#include <hetero/detail/core/outputs.hpp>
#include <hetero/detail/list/sink.hpp>
#include <hetero/kernel/detail/embedded.hpp>
#include <hetero/kernel/detail/source_kernel.hpp>
#include <tuple>
#include <type_traits>
#include <utility>

namespace hetero::detail {

[[noreturn, gnu::cold]] inline void refuse_memory(const Operand& memory, const Allocation* block, bool on_host,
                                                  const Call& call) {
  call.fail(Errc::invalid_argument, "a kernel on this device cannot use the ", memory.bytes, " bytes of ",
            pageable(block) ? "pageable memory"
            : on_host       ? "a GPU's memory"
                            : "the CPU's memory",
            " at ", Hex{address_of(memory.data)},
            pageable(block) ? "; use a HostBuffer" : "; copy them to a buffer of this device");
}

/// What is kept of a launch's arguments as they are taken, from left to right.
template <std::size_t Count, std::size_t Ranges>
struct TakenArguments {
  /// `OnlyReads` says that the kernel's parameter is a pointer to, or a span of, constants.
  template <class A, class Value, bool OnlyReads>
  Value take(std::remove_reference_t<A>& argument, Sink& sink, bool on_host, const Call& call) {
    if constexpr (PassedAsPointer<A>) {
      const auto view = view_of<A>(argument, call);
      const Operand memory{view};
      if constexpr (std::same_as<std::remove_cvref_t<A>, ViewOrScratch<ElementOf<A>>> && std::is_pointer_v<Value>) {
        if (argument.in_scratch && memory.bytes != 0) {
          extents[taken++] = {.bytes = memory.bytes, .in_scratch = true};
          scratch_end = std::max(scratch_end, address_of(memory.data) + memory.bytes);
          return view.data;
        }
      }
      const Allocation* block = (blocks[held++] = sink.hold(memory, call)).get();
      extents[taken++] = {memory.bytes, true, std::same_as<std::remove_cvref_t<A>, Unchecked<ElementOf<A>>>, block};
      if (memory.bytes != 0 && !(on_host ? host_can_touch(block) : of_gpu(block))) [[unlikely]] {
        refuse_memory(memory, block, on_host, call);
      }
      if constexpr (!OnlyReads && !std::is_const_v<ElementOf<A>>) {
        written.add_if_borrowed(memory.data, memory.bytes, block);
      }
      // A device checks where a pointer leads, and that of an empty range may lead nowhere.
      const auto pointer = on_host || memory.bytes != 0 ? view.data : nullptr;
      if constexpr (std::is_pointer_v<Value>) {
        return pointer;
      } else {
        return {pointer, view.size};
      }
    } else {
      if constexpr (!OnlyReads && std::is_pointer_v<Value> && std::is_convertible_v<Value, void*>) {
        written.add_if_borrowed(argument, argument != nullptr ? 1 : 0, nullptr);  // its extent is not known
      }
      ++taken;
      return argument;
    }
  }

  std::array<ArgumentExtent, Count> extents{};
  std::array<Ref<Allocation>, Ranges> blocks{};
  WrittenRanges<Count> written;
  std::size_t taken = 0;
  std::size_t held = 0;
  std::size_t scratch_end = 0;
};

template <class Launch>
struct Appender {
  template <std::size_t Ranges, class Kernel, class... Values>
  static void append(Sink& sink, std::array<Ref<Allocation>, Ranges>& blocks, const LaunchRequest& request,
                     Kernel&& kernel, const Values&... values) {
    using Held = LaunchWithBlocks<Launch, Ranges>;
    if (request.items == 0 && !(AnyOutput<Values> || ...)) {
      // Only checked; on the heap, as a kernel may be too large for the stack.
      delete new Held(blocks, request, std::forward<Kernel>(kernel), values...);
    } else if constexpr (Launch::takes_scratch) {
      ScratchSize size = Launch::scratch_size(request, values...);
      Expects(size.wanted == 0 || request.scratch_end == 0);  // both would start at offset 0
      size.cover({request.scratch_end});
      const ScratchClaim scratch{sink, size, request.call};
      sink.append<WithScratch<Held>>(scratch.block(), blocks, request, std::forward<Kernel>(kernel), values...);
    } else {
      sink.append<Held>(blocks, request, std::forward<Kernel>(kernel), values...);
    }
  }
};

/// For a device that has no code for the kernel.
template <>
struct Appender<void> {
  static void append(Sink& /*sink*/, const auto& /*blocks*/, const LaunchRequest& request, const auto&... /*rest*/) {
    HostOnlyLaunches::note();
    request.call.fail(Errc::unsupported, "this device has no code for the kernel; define it with HETERO_KERNEL");
  }
};

template <class... Launches>
struct Appender<LaunchByDevice<Launches...>> {
  template <class... Args>
  static void append(Sink& sink, Args&&... args) {
    std::size_t index = sink.port.launch_index;
    ((index-- == 0 ? Appender<Launches>::append(sink, args...) : void()), ...);
  }
};

template <Backend B, AnyIndex Item, class Kernel, class... Args>
void append_launch(Sink& sink, const Range<Item>& range, Kernel&& kernel, Args&&... args) {
  constexpr bool host_kernels = InternalsOf<B>::host_kernels;
  if constexpr (!(std::is_trivially_copyable_v<typename Received<Args>::type> && ...)) {
    static_assert(sizeof(Item) == 0, "hetero: a kernel's argument must be a range of memory or trivially copyable");
  } else if constexpr (!Launchable<B, Kernel, Item, Args...> && is_source_kernel<std::decay_t<Kernel>>) {
    static_assert(sizeof(Item) == 0,
                  "hetero: the range is n for an Index, {x, y} for an Index2, and {x, y, z} for an Index3");
  } else if constexpr (!Launchable<B, Kernel, Item, Args...>) {
    static_assert(
        sizeof(Item) == 0,
        "hetero: the kernel cannot be called, as const, with (index, arguments...); a buffer arrives as a pointer");
  } else {
    const Call call = range.call();
    const bool on_host = host_kernels || sink.on_host;
    [&]<class... Values, std::size_t... N>(Types<Values...> /*types*/, std::index_sequence<N...> /*each*/) {
      constexpr auto blocks = (std::size_t{0} + ... + (PassedAsPointer<Args> ? 1 : 0));
      TakenArguments<sizeof...(Args), blocks> taken;
      // Braces, so that the arguments are taken from left to right.
      const std::tuple<Values...> received{
          taken.template take<Args, Values, only_reads<Kernel, N + 1>>(args, sink, on_host, call)...};
      const LaunchRequest request{*sink.device(),   call, range.size, range.items(), taken.extents, sink.port.threads,
                                  taken.scratch_end};
      std::apply(
          [&](const auto&... values) {
            if constexpr ((AnyOutput<Values> || ...)) {
              check_outputs(std::array{role_of(values)...}, request);
            }
            sink.writing(taken.written, [&] {
              Appender<LaunchOf<B, Item, Kernel, Args...>>::append(sink, taken.blocks, request,
                                                                   std::forward<Kernel>(kernel), values...);
            });
          },
          received);
    }(ValuesFor<Kernel, Args...>{}, std::index_sequence_for<Args...>{});
  }
}

}  // namespace hetero::detail
