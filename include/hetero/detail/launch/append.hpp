// Turns a launch's arguments into what its kernel receives, has the device check them, and appends the command.
#pragma once

#include <gsl/assert>
#include <hetero/core/launch.hpp>
#include <hetero/detail/launch/command.hpp>
#include <hetero/detail/list/sink.hpp>

namespace hetero::detail {

/// Throws if the device of `sink` cannot use the memory of an argument, or if reducers' results are amiss. Then gives
/// what that device has prepared.
std::unique_ptr<PreparedLaunch> prepare_launch(const Sink& sink, const LaunchRequest& request);

template <Backend B, bool Counted, AnyFirst First, class Kernel, class... Values>
KernelDescription describe_kernel([[maybe_unused]] const Kernel& kernel, [[maybe_unused]] const Call& call) {
  KernelDescription description{.name = name_of<Kernel, First>(),
                                .has_groups = AnyGroup<First>,
                                .captures = std::is_class_v<Kernel> && !std::is_empty_v<Kernel>,
                                .of_library = std::same_as<First, Team>};
  if constexpr (ModuleKernelOf<Kernel, B>) {
    description.of_module = &Access::state(kernel, call);
  } else if constexpr (!std::same_as<First, Team>) {
    description.code = code_for<InternalsOf<B>, Counted, First, Kernel, Values...>();
    description.binary = InternalsOf<B>::gpu_kernels ? &this_binary : nullptr;
    if constexpr (is_source_kernel<Kernel>) {
      description.key = mangled_name<typename Kernel::Entry>;
      description.source = Kernel::source;
    } else if constexpr (std::is_class_v<Kernel> && CopiedAsBytes<Kernel>) {
      description.closure = std::as_bytes(std::span{std::addressof(kernel), 1});
    }
  }
  return description;
}

/// The kernel compiler's loops, or else those of this file's compiler. Null for a launch that needs none.
template <bool ForHost, AnyFirst First, class Kernel, class... Values>
ChosenLoops loops_for([[maybe_unused]] const DevicePort& port, [[maybe_unused]] const LaunchRequest& request) noexcept {
  if constexpr (ForHost && !std::same_as<First, Team>) {
    static constexpr HostLoops own = loops_of<JobOf<First, Kernel, Values...>>();
    const KernelCode* code = request.kernel.code;
    const HostLoops& loops = code != nullptr && code->loops.items[0] != nullptr ? code->loops : own;
    // Items that share memory on purpose may not be independent.
    const std::size_t level =
        std::ranges::any_of(request.arguments, &LaunchArgument::unchecked) ? 0 : port.vector_level;
    return {loops.items[level], loops.rest, level != 0 ? static_cast<std::uint32_t>(loops.grain) : 1,
            port.flushes && &loops != &own};
  }
  return {};
}

template <class T>
concept DataPointer = std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>;

template <class Value>
constexpr ParameterType parameter_type_of() noexcept {
  if constexpr (AnyOutput<Value>) {
    using enum ParameterType::Role;
    return {layout_of<Value>(), FoldOutput<Value> ? fold : histogram, true, record_bytes<Value>};
  } else if constexpr (SpanParameter<Value>) {
    return {.layout = layout_of<Value>(), .mutable_memory = !std::is_const_v<typename Value::element_type>};
  } else if constexpr (DataPointer<Value>) {
    return {.layout = layout_of<Value>(), .mutable_memory = !std::is_const_v<std::remove_pointer_t<Value>>};
  } else {
    return {layout_of<std::conditional_t<std::is_pointer_v<Value>, std::uintptr_t, Value>>()};
  }
}

/// Completes `argument` with the `value` that the kernel receives.
template <class Value>
void describe_value(LaunchArgument& argument, const Value& value) noexcept {
  static constexpr ParameterType type = parameter_type_of<Value>();
  argument.type = &type;
  argument.value = argument_for(value);
  if constexpr (SizedParameter<Value>) {
    argument.data = static_cast<std::byte*>(const_cast<void*>(static_cast<const volatile void*>(value.data())));
    argument.elements = value.size();
  } else if constexpr (DataPointer<Value>) {
    argument.data = static_cast<std::byte*>(const_cast<void*>(static_cast<const volatile void*>(value)));
  }
}

/// What is kept of a launch's arguments as they are taken, from left to right. `Ranges` of them are ranges of memory,
/// and the closure and the others have `Words` that may be pointers.
template <std::size_t Count, std::size_t Ranges, std::size_t Words>
struct TakenArguments {
  /// Holds the buffers that the words of `value` point into.
  template <class T>
  void hold_pointees(Sink& sink, const T& value) {
    const auto hold = [&](const T& words) {
      found += sink.hold_pointees(std::as_bytes(std::span{std::addressof(words), 1}), &blocks[Ranges + found]);
    };
#if __has_builtin(__builtin_clear_padding)
    // Or a memory checker would see the lookup depend on the padding.
    if constexpr (std::is_class_v<T> && std::is_trivially_copyable_v<T> && sizeof(T) <= 4 * kib) {
      T copy(value);
      __builtin_clear_padding(std::addressof(copy));
      hold(copy);
      return;
    }
#endif
    hold(value);
  }

  /// Gives what `Kernel` receives for its argument `N`, which was passed as an `A`.
  template <class Kernel, std::size_t N, class A, class Value>
  Value take(std::remove_reference_t<A>& given, Sink& sink, const Call& call) {
    if constexpr (PassedAsPointer<A>) {
      const auto view = view_of<A>(given, call);
      const Operand memory{view};
      if constexpr (std::same_as<std::remove_cvref_t<A>, SpanOrScratch<ElementOf<A>>> && std::is_pointer_v<Value>) {
        if (given.in_scratch && memory.bytes != 0) {
          arguments[N] = {.bytes = memory.bytes, .in_scratch = true};
          scratch_end = std::max(scratch_end, address_of(memory.data) + memory.bytes);
          return view.data;
        }
      }
      const Allocation* block = (blocks[held++] = sink.hold(memory, call)).get();
      constexpr bool writes = may_write<Kernel, N + 1, ElementOf<A>>;
      constexpr bool unchecked = std::same_as<std::remove_cvref_t<A>, Unchecked<ElementOf<A>>>;
      arguments[N] = {memory.data, memory.bytes, block, true, writes, unchecked};
      written.add_if_borrowed(memory.data, writes ? memory.bytes : 0, block);
      // A GPU checks where a pointer leads, and that of an empty range may lead nowhere.
      const auto pointer = sink.on_host || memory.bytes != 0 ? view.data : nullptr;
      if constexpr (std::is_pointer_v<Value>) {
        return pointer;
      } else {
        return {pointer, view.size};
      }
    } else {
      if constexpr (pointer_words<Value> != 0) {
        hold_pointees<Value>(sink, given);
      }
      if constexpr (DataPointer<Value>) {
        if constexpr (may_write<Kernel, N + 1, std::remove_pointer_t<Value>>) {
          arguments[N].writes = true;
          // Its extent is not known.
          written.add_if_borrowed(const_cast<void*>(static_cast<volatile void*>(given)), given != nullptr ? 1 : 0,
                                  nullptr);
        }
      }
      return given;
    }
  }

  std::array<LaunchArgument, Count> arguments{};
  std::array<Ref<Allocation>, Ranges + Words> blocks{};
  WrittenRanges<Count> written;
  std::size_t held = 0;
  std::size_t found = 0;
  /// Where the last argument that is `in_scratch` ends.
  std::size_t scratch_end = 0;
  const Index* count = nullptr;
};

template <Backend B, bool Counted, AnyIndex Item, class Kernel, std::size_t Count, std::size_t Ranges,
          std::size_t Words, class... Values>
void append_taken(Sink& sink, const Range<Item>& range, Kernel&& kernel, TakenArguments<Count, Ranges, Words>& taken,
                  const Values&... values) {
  using Stored = std::decay_t<Kernel>;
  using First = FirstOf<Kernel, Item>;
  constexpr bool for_host = InternalsOf<B>::host_kernels;
  using Launch = LaunchOf<for_host, Counted, Ranges + Words, First, Stored, Values...>;
  if constexpr (std::is_class_v<Stored> && pointer_words<Stored> != 0) {
    taken.hold_pointees(sink, kernel);
  }
  [[maybe_unused]] std::size_t index = 0;
  (detail::describe_value(taken.arguments[index++], values), ...);
  const LaunchRequest request{*sink.device(),
                              range.call(),
                              range.size,
                              range.items(),
                              describe_kernel<B, Counted, First, Stored, Values...>(kernel, range.call()),
                              taken.arguments,
                              std::span{taken.blocks}.subspan(Ranges, taken.found),
                              taken.count};
  const ChosenLoops loops = loops_for<for_host, First, Stored, Values...>(sink.port, request);
  std::unique_ptr<PreparedLaunch> prepared = prepare_launch(sink, request);
  if (request.items == 0 && !Counted && !(AnyOutput<Values> || ...)) {
    return;
  }
  ScratchSize size = Launch::scratch_size(sink.port, request, prepared.get(), values...);
  Expects(size.wanted == 0 || taken.scratch_end == 0);  // both would start at offset 0
  size.cover({taken.scratch_end});
  const ScratchClaim scratch{sink, size, request.call};
  sink.begin_writes(taken.written);
  sink.append<Launch>(sink.port, request, prepared, scratch.block(), taken.blocks, loops, std::forward<Kernel>(kernel),
                      values...);
  sink.end_writes(taken.written);
}

template <Backend B, class Items, class Kernel, class... Args>
void append_launch(Sink& sink, const Items& range, Kernel&& kernel, Args&&... args) {
  using Item = typename Items::Position;
  constexpr bool counted = std::same_as<Items, CountedRange>;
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
    [&]<class... Values, std::size_t... N>(Types<Values...> /*types*/, std::index_sequence<N...> /*each*/) {
      using Stored = std::decay_t<Kernel>;
      constexpr std::size_t words = (pointer_words<Stored> + ... + (PassedAsPointer<Args> ? 0 : pointer_words<Values>));
      TakenArguments<sizeof...(Args) + std::size_t{counted},
                     (std::size_t{counted} + ... + (PassedAsPointer<Args> ? 1 : 0)), words>
          taken;
      // Braces, so that the arguments are taken from left to right.
      [[maybe_unused]] const std::tuple<Values...> values{
          taken.template take<Kernel, N, Args, Values>(args, sink, range.call())...};
      if constexpr (counted) {
        using Given = SpanOrScratch<const Index>;
        Given count{range.count, false};
        taken.count = taken.template take<void (*)(), sizeof...(Args), Given, const Index*>(count, sink, range.call());
        detail::describe_value(taken.arguments.back(), taken.count);
      }
      const auto append = [&](const auto&... received) {
        detail::append_taken<B, counted>(sink, range, std::forward<Kernel>(kernel), taken, received...);
      };
      if constexpr (is_source_kernel<Stored>) {
        Stored::convert(append, std::get<N>(values)...);  // its code is for its parameters' own types
      } else {
        append(std::get<N>(values)...);
      }
    }(ValuesFor<Kernel, Args...>{}, std::index_sequence_for<Args...>{});
  }
}

}  // namespace hetero::detail
