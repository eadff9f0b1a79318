// An algorithm's operand: elements that are stored or computed, and the memory behind them.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <functional>
#include <hetero/detail/launch/arguments.hpp>
#include <hetero/detail/memory/strided.hpp>
#include <type_traits>

namespace hetero::detail::algorithm {

/// Memory with its type erased.
struct Column {
  template <class T>
  static Column of(const MemorySpan<T>& span) noexcept {
    const Operand memory{span};
    return {{memory.data, memory.bytes, span.block, span.generation}, sizeof(T)};
  }

  /// As a kernel's argument.
  template <class T>
  SpanOrScratch<T> as() const noexcept {
    return {{reinterpret_cast<T*>(bytes.data), bytes.size / sizeof(T), bytes.block, bytes.generation}, in_scratch};
  }

  MemorySpan<std::byte> bytes = {};
  std::size_t element = 1;
  /// Then `bytes.data` is an offset.
  bool in_scratch = false;
};

/// How many elements there are: `most`, unless there is a `count` on the device.
struct Size {
  bool is_counted() const noexcept { return count.bytes.size != 0; }

  /// With `most`, these are a kernel's arguments for `size_in`.
  SpanOrScratch<const Index> on_device() const noexcept { return count.as<const Index>(); }

  /// Takes in the size of another operand, which is called `name`.
  void join(const Size& other, const char* name, const Call& call) {
    if (other.most != most) {
      call.fail(Errc::size_mismatch, name, " has ", other.most, " elements, and must have ", most);
    }
    if (is_counted() && other.is_counted() && other.count.bytes.data != count.bytes.data) {
      call.fail(Errc::size_mismatch, name, " has another count on the device than the operand before it");
    }
    count = is_counted() ? count : other.count;
  }

  Index most = 0;
  Column count = {};
};

inline Index size_in(Index most, const Index* count) noexcept { return count != nullptr ? *count : most; }

template <class Reader>
using ValueAt = std::remove_cvref_t<decltype(std::declval<const Reader&>()[Index{}])>;

/// `reader[i]` is an element, and uses element `i` of each of `memory`. A `Reader` is a pointer, or is `Computed`.
template <class Reader, std::size_t Columns = 1>
struct Sequence {
  using Value = ValueAt<Reader>;
  static constexpr bool is_stored = std::is_pointer_v<Reader>;

  /// The same stored elements, as another type of their size.
  template <class T>
  Sequence<T*> as() const noexcept {
    return {memory[0].template as<T>().data(), size, memory, name};
  }

  /// The same, as a kernel that only reads takes it.
  auto read_only() const noexcept {
    if constexpr (is_stored) {
      return as<const Value>();
    } else {
      return *this;
    }
  }

  Reader reader;
  Size size;
  std::array<Column, Columns> memory;
  /// For errors.
  const char* name = "";
};

template <std::invocable<Index> F>
struct Computed {
  auto operator[](Index i) const { return f(i); }

  F f;
};

struct Position {
  Index operator()(Index i) const noexcept { return i; }
};

template <class Reader, std::size_t Columns>
Sequence<Reader, Columns> base_of(const Sequence<Reader, Columns>& sequence);

template <class S>
concept AnySequence = requires(const S& sequence) { algorithm::base_of(sequence); };

}  // namespace hetero::detail::algorithm

namespace hetero::detail {

template <class R>
concept Input = ViewOrMemory<R> || algorithm::AnySequence<std::remove_cvref_t<R>>;

/// `R` is the type as it was passed.
template <Input R>
auto sequence_of(std::remove_reference_t<R>& given, const Call& call) {
  if constexpr (Memory<R>) {
    const auto span = view_of<R>(given, call);
    return algorithm::Sequence<ElementOf<R>*>{span.data, {span.size}, {algorithm::Column::of(span)}};
  } else if constexpr (AnyView<R>) {
    const Strided shape = Access::state(given, call);
    if (shape.size() * shape.element != shape.memory.bytes) {
      call.fail(Errc::invalid_argument, "the view has gaps between its ", shape.size(),
                " elements; copy it to a buffer");
    }
    return algorithm::Sequence<ElementIn<R>*>{
        given.data_handle(), {shape.size()}, {algorithm::Column::of(Access::state(given))}};
  } else {
    return decltype(algorithm::base_of(given)){given};
  }
}

template <Input R>
using SequenceOf = decltype(sequence_of<R&>(std::declval<R&>(), std::declval<const Call&>()));

template <Input R>
using ValueIn = typename SequenceOf<R>::Value;

/// Memory to write, or the `first` of such.
template <class R>
concept Writable = Input<R> && std::same_as<decltype(SequenceOf<R>::reader), ValueIn<R>*>;

template <class T, class R>
concept StorableIn = Writable<R> && (std::same_as<T, ValueIn<R>> || std::convertible_to<T, ValueIn<R>>);

/// `To` can take the elements of `From`.
template <class To, class From>
concept WritableFor = Input<From> && StorableIn<ValueIn<From>, To>;

template <class Out, class In>
concept RoomFor = WritableFor<Out, In> && Memory<Out>;

template <class R>
concept WritableCount = CountMemory<R> && Writable<R>;

template <class R>
concept IntegerInput = Input<R> && std::integral<ValueIn<R>>;

/// A user's function of an element of each of the `Inputs`.
template <class F, class... Inputs>
concept FunctionOn = std::is_trivially_copyable_v<F> && std::invocable<const F&, const ValueIn<Inputs>&...>;

template <class F, class... Inputs>
using ResultOn = std::decay_t<std::invoke_result_t<const F&, const ValueIn<Inputs>&...>>;

/// Only a function of one element may be a pointer to a member.
template <class F, class... Inputs>
concept PredicateOn = FunctionOn<F, Inputs...> && (sizeof...(Inputs) == 1 || !std::is_member_pointer_v<F>) &&
                      std::constructible_from<bool, ResultOn<F, Inputs...>>;

/// `Op` combines two elements of `Out` into another. A kernel's arguments have room for one of those.
template <class Op, class Out>
concept OperationOn = FunctionOn<Op, Out, Out> && !std::is_member_pointer_v<Op> && std::copyable<ValueIn<Out>> &&
                      StorableIn<ResultOn<Op, Out, Out>, Out> && sizeof(ValueIn<Out>) <= 512;

namespace algorithm {

template <class F, class Reader, std::size_t Columns, AnySequence... More>
auto mapped(const Call& call, const F& f, const Sequence<Reader, Columns>& first, const More&... more) {
  const auto reader = [](F function, auto... readers) {
    const auto at = [function, readers...](Index i) { return std::invoke(function, readers[i]...); };
    return Computed<std::remove_const_t<decltype(at)>>{at};
  }(f, first.read_only().reader, more.read_only().reader...);
  constexpr std::size_t columns = (Columns + ... + std::tuple_size_v<decltype(more.memory)>);
  Sequence<std::remove_const_t<decltype(reader)>, columns> all{reader, first.size, {}};
  [[maybe_unused]] auto next = std::ranges::copy(first.memory, all.memory.begin()).out;
  ((all.size.join(more.size, "a later input", call), next = std::ranges::copy(more.memory, next).out), ...);
  return all;
}

template <class F, class... Inputs>
using Mapped =
    decltype(mapped(std::declval<const Call&>(), std::declval<const F&>(), std::declval<SequenceOf<Inputs>>()...));

}  // namespace algorithm
}  // namespace hetero::detail
