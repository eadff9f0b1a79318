// A launch's range, and what a kernel receives for each argument.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/core/backend.hpp>
#include <hetero/detail/launch/parameters.hpp>
#include <hetero/detail/memory/view.hpp>
#include <hetero/kernel/detail/layout.hpp>
#include <hetero/kernel/group.hpp>
#include <hetero/kernel/reducers.hpp>
#include <span>
#include <type_traits>

namespace hetero::detail {

/// Also carries the call site, which cannot follow a pack of arguments.
template <AnyIndex Item>
struct Range {
  using Position = Item;

  template <std::integral X>
    requires std::same_as<Item, Index>
  Range(X x, Site where = {}) : site{where}, size{side(x), 1, 1} {}

  template <std::integral X, std::integral Y>
    requires std::same_as<Item, Index2>
  Range(X x, Y y, Site where = {}) : site{where}, size{side(x), side(y), 1} {}

  template <std::integral X, std::integral Y, std::integral Z>
    requires std::same_as<Item, Index3>
  Range(X x, Y y, Z z, Site where = {}) : site{where}, size{side(x), side(y), side(z)} {}

  Range(Index2 sides, Site where = {})
    requires std::same_as<Item, Index2>
      : Range{sides.x, sides.y, where} {}

  Range(Index3 sides, Site where = {})
    requires std::same_as<Item, Index3>
      : Range{sides.x, sides.y, sides.z, where} {}

  Call call() const noexcept { return {name, site}; }

  std::size_t items() const {
    return size.z == 0 ? 0 : checked_product(checked_product(size.x, size.y, call()), size.z, call());
  }

  Site site;
  const char* name = "launch";
  Index3 size;

 private:
  template <std::integral Number>
  Index side(Number length) const {
    if constexpr (std::is_signed_v<Number>) {
      if (length < 0) {
        call().fail(Errc::invalid_argument, "the range ", length, " is negative");
      }
    }
    return static_cast<Index>(length);
  }
};

/// What `counted` gives. Its size is the capacity.
struct CountedRange : Range<Index> {
  MemorySpan<const Index> count;
};

/// One element of this holds a count.
template <class R>
concept CountMemory =
    Memory<R> && std::unsigned_integral<std::remove_const_t<ElementOf<R>>> && sizeof(ElementOf<R>) == 8;

/// Throws `size_mismatch` unless `count` has one element.
template <CountMemory R>
MemorySpan<const Index> count_in(std::remove_reference_t<R>& count, const Call& call) {
  const auto span = view_of<R>(count, call).template cast<const Index>(call);
  if (span.size != 1) {
    call.fail(Errc::size_mismatch, "count has ", span.size, " elements, and must have 1");
  }
  return span;
}

/// A range reaches the kernel as a pointer. One that holds its elements in itself, as `std::array` does, is a value.
template <class A>
concept PassedAsPointer = Memory<A> && (std::is_array_v<std::remove_cvref_t<A>> || Lasting<std::remove_cvref_t<A>> ||
                                        !std::is_trivially_copyable_v<std::remove_cvref_t<A>>);

template <class A>
struct Received : std::decay<A> {};

template <PassedAsPointer A>
struct Received<A> : std::add_pointer<ElementOf<A>> {};

/// Where the kernel's parameter is a span, a range arrives as one.
template <class A, class Param>
struct ReceivedAs : Received<A> {};

template <PassedAsPointer A, class T>
struct ReceivedAs<A, std::span<T>> : std::type_identity<std::span<ElementOf<A>>> {};

template <PassedAsPointer A, AnyReducer R>
  requires std::same_as<ElementOf<A>, typename R::value_type>
struct ReceivedAs<A, R> : std::type_identity<ReducerOutput<R>> {};

template <class Params, class... Args>
struct ReceivedBy : std::type_identity<Types<typename Received<Args>::type...>> {};

template <class Item, class... Params, class... Args>
  requires(sizeof...(Params) == sizeof...(Args))
struct ReceivedBy<Types<Item, Params...>, Args...>
    : std::type_identity<Types<typename ReceivedAs<Args, std::remove_cvref_t<Params>>::type...>> {};

template <class Kernel, class... Args>
using ValuesFor = typename ReceivedBy<ParametersOf<Kernel>, Args...>::type;

/// What `unchecked` gives. The host has no use for it.
template <class T>
class Unchecked : public NoHostAccess {
 public:
  explicit Unchecked(const MemorySpan<T>& view) noexcept : view_{view} {}

  T* data() const noexcept { return view_.data; }
  std::size_t size() const noexcept { return view_.size; }

 private:
  friend Access;
  const MemorySpan<T>& state(const Call& call) const { return view_.alive(call); }

  MemorySpan<T> view_;
};

/// An algorithm's argument, for a kernel with a group or a `Team`: the user's memory, or else a part of the list's
/// scratch memory, whose `data` is an offset in that.
template <class T>
struct SpanOrScratch : NoHostAccess {
  SpanOrScratch(const MemorySpan<T>& memory, bool scratch) noexcept : view{memory}, in_scratch{scratch} {}

  T* data() const noexcept { return view.data; }
  const MemorySpan<T>& state(const Call& call) const { return view.alive(call); }

  MemorySpan<T> view;
  bool in_scratch;
};

template <class Item, class Params>
struct FirstFor : std::type_identity<Item> {};

template <class Item, class First, class... Params>
  requires std::same_as<typename ItemTraits<std::remove_cvref_t<First>>::Position, Item> || std::same_as<First, Team>
struct FirstFor<Item, Types<First, Params...>> : std::remove_cvref<First> {};

/// What `Kernel` is given first in a range of `Item`s: one of those, a `Group`, or a `Team`.
template <class Kernel, AnyIndex Item>
using FirstOf = typename FirstFor<Item, ParametersOf<Kernel>>::type;

template <class First>
concept AnyFirst = AnyIndex<First> || AnyGroup<First> || std::same_as<First, Team>;

template <class Kernel, class First, class... Values>
constexpr bool runs_with(Types<Values...> /*values*/) noexcept {
  return std::invocable<const Kernel&, First, const Values&...>;
}

/// A copy of its bytes is a copy of it. Unlike `std::is_trivially_copyable`, this holds for a `std::tuple` of numbers.
template <class T>
concept CopiedAsBytes = std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T>;

/// How many of its words may be pointers, and so are looked up among the buffers.
template <class T>
inline constexpr std::size_t pointer_words = CopiedAsBytes<T> && !std::is_arithmetic_v<T> && !std::is_enum_v<T> &&
                                                     alignof(T) >= alignof(void*) && !std::is_empty_v<T>
                                                 ? words_of<T>
                                                 : 0;

/// A kernel that a module of the backend `B` has given. Its arguments are checked when the program runs.
template <class Kernel, class B>
concept ModuleKernelOf = std::same_as<Kernel, typename InternalsOf<B>::ModuleKernel>;

}  // namespace hetero::detail
