// A host function that is given memory.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <hetero/core/span.hpp>
#include <hetero/detail/launch/arguments.hpp>
#include <hetero/detail/list/sink.hpp>
#include <memory>
#include <source_location>
#include <span>
#include <type_traits>
#include <utility>

namespace hetero::detail {

template <class A>
concept UncheckedMemory = std::same_as<std::remove_cvref_t<A>, Unchecked<ElementOf<A>>>;

template <Memory A>
using SpanOf =
    std::conditional_t<OnDevice<A> && !UncheckedMemory<A>, DeviceSpan<ElementOf<A>>, std::span<ElementOf<A>>>;

template <std::invocable Function, std::size_t Count>
struct FunctionWithMemory final : FunctionCommandOf<Function> {
  FunctionWithMemory(std::source_location where, Function&& bound, std::array<FunctionArgument, Count>& taken)
      : FunctionCommandOf<Function>{where, std::move(bound)}, held{std::move(taken)} {}

  std::span<const FunctionArgument> arguments() const noexcept override { return held; }

  std::array<FunctionArgument, Count> held;
};

/// Refers to the function in a call of `CommandList::call`, and carries the call site, which cannot follow a pack.
template <Memory... Args>
class FunctionOf {
 public:
  template <class Function>
    requires std::invocable<std::decay_t<Function>&, SpanOf<Args>...> ||
                 std::invocable<std::decay_t<Function>&, ElementOf<Args>*...>
  FunctionOf(Function&& function, Site site = {}) noexcept  // NOLINT(bugprone-forwarding-reference-overload)
      : call{"call", site}, function_{erase(std::addressof(function))}, append_{append_as<Function>} {}

  void append(Sink& sink, std::remove_reference_t<Args>&... args) const {
    append_(sink, function_, call, view_of<Args>(args, call)...);
  }

  const Call call;

 private:
  template <class Function>
  static void* erase(Function* function) noexcept {
    return const_cast<void*>(reinterpret_cast<const void*>(function));
  }

  template <class A, bool AsSpan>
  static auto pass(const MemorySpan<ElementOf<A>>& view) noexcept {
    if constexpr (!AsSpan) {
      return view.data;
    } else if constexpr (OnDevice<SpanOf<A>>) {
      return Access::make<SpanOf<A>>(view);
    } else {
      return SpanOf<A>{view.data, view.size};
    }
  }

  template <class Function, std::size_t Position, class A>
  static FunctionArgument hold(Sink& sink, const MemorySpan<ElementOf<A>>& view,
                               WrittenRanges<sizeof...(Args)>& written, const Call& call) {
    constexpr bool writes = may_write<Function, Position, ElementOf<A>>;
    const Operand memory{view};
    Ref<Allocation> block = sink.hold(memory, call);
    written.add_if_borrowed(memory.data, writes ? memory.bytes : 0, block.get());
    return {std::move(block), memory.data, UncheckedMemory<A> ? 0 : memory.bytes, writes};
  }

  template <class Function>
  static void append_as(Sink& sink, void* erased, const Call& call, const MemorySpan<ElementOf<Args>>&... views) {
    using Stored = std::decay_t<Function>;
    constexpr bool as_spans = std::invocable<Stored&, SpanOf<Args>...>;
    WrittenRanges<sizeof...(Args)> written;
    auto held = [&]<std::size_t... N>(std::index_sequence<N...> /*each*/) {
      return std::array{hold<Stored, N, Args>(sink, views, written, call)...};
    }(std::index_sequence_for<Args...>{});
    // A `mutable` closure makes replays take turns, which is right whether or not the function changes itself.
    auto bound = [function =
                      Stored(std::forward<Function>(*reinterpret_cast<std::remove_reference_t<Function>*>(erased))),
                  ... values = pass<Args, as_spans>(views)]() mutable { function(values...); };
    sink.begin_writes(written);
    sink.append<FunctionWithMemory<decltype(bound), sizeof...(Args)>>(call.site, std::move(bound), held);
    sink.end_writes(written);
  }

  void* function_;
  void (*append_)(Sink&, void*, const Call&, const MemorySpan<ElementOf<Args>>&...);
};

}  // namespace hetero::detail
