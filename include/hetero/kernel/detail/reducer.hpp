// What reducers are made of, and how a launch tells them from other parameters.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <hetero/kernel/atomic.hpp>
#include <hetero/kernel/detail/order.hpp>
#include <limits>
#include <type_traits>

namespace hetero::detail {

/// The library's door into reducers and groups.
struct KernelAccess {
  template <class Public, class... Args>
  static Public make(const Args&... args) {
    return Public{args...};
  }

  template <class Public>
  static auto& value(Public& reducer) noexcept {
    return reducer.value_;
  }
};

namespace bases {

/// A copy would lose what is combined into it.
class Reducer {
 public:
  Reducer(const Reducer&) = delete;  // hetero: take a reducer by reference
  Reducer& operator=(const Reducer&) = delete;
  ~Reducer() = default;

#if defined(HETERO_DETAIL_DEVICE)
 protected:
  explicit Reducer(const bool* counts) noexcept : counts_{counts} {}
  /// Every thread of a group runs the code between its steps, and only the first one's values count there.
  bool counts() const noexcept { return *counts_; }

 private:
  const bool* counts_;
#else
 protected:
  explicit Reducer(const bool* /*counts*/) noexcept {}
  static constexpr bool counts() noexcept { return true; }
#endif
};

/// One lane of a reduction. `R` has `identity()`, `finish(result)`, and a call that combines two values.
template <class T, class R>
class Fold : public Reducer {
 public:
  using value_type = T;

  /// Takes `value` into the result. An item may do so any number of times.
  void combine(const T& value) {
    if (counts()) {
      value_ = R{}(value_, value);
    }
  }

 protected:
  Fold(const T& start, const bool* counts) noexcept : Reducer{counts}, value_{start} {}

 private:
  friend KernelAccess;
  T value_;
};

}  // namespace bases

template <class T, class R>
R rule_of(const bases::Fold<T, R>& reducer);

template <class P>
concept AnyReducer = std::derived_from<P, bases::Reducer>;

/// Any reducer but a histogram.
template <class P>
concept AnyFold = requires(const P& reducer) { detail::rule_of(reducer); };

template <AnyFold P>
using RuleOf = decltype(detail::rule_of(std::declval<const P&>()));

template <class T, class Op>
struct OpRule {
  static constexpr T identity() { return T{}; }
  static constexpr T finish(const T& result) noexcept { return canonical(result); }
  constexpr T operator()(const T& left, const T& right) const { return static_cast<T>(Op{}(left, right)); }
};

template <class T>
concept Ordered = std::integral<T> || (std::floating_point<T> && AtomicNumber<T>);

/// `best` is never a NaN, as none wins a comparison. Two equal numbers differ at most in the sign of a zero.
template <Ordered T, bool Least>
struct ExtremeRule {
  static constexpr T identity() noexcept {
    using Limits = std::numeric_limits<T>;
    if constexpr (Limits::has_infinity) {
      return Least ? Limits::infinity() : -Limits::infinity();
    } else {
      return Least ? (Limits::max)() : Limits::lowest();
    }
  }

  static constexpr T finish(T result) noexcept { return result; }

  T operator()(T best, T value) const noexcept {
    const T winner = (Least ? value < best : best < value) ? value : best;
    if constexpr (std::floating_point<T>) {
      const auto bits = Least ? bits_of(best) | bits_of(value) : bits_of(best) & bits_of(value);
      return value == best ? std::bit_cast<T>(bits) : winner;
    } else {
      return winner;
    }
  }
};

/// The argument of a reducer, as a launch carries it.
template <AnyReducer R>
struct ReducerOutput {
  using Reducer = R;
  using pointer = typename R::value_type*;

  pointer data() const noexcept { return first; }
  std::size_t size() const noexcept { return count; }
  /// Never called. It says which parameter this is for.
  operator R&() const noexcept { __builtin_trap(); }

  pointer first;
  std::size_t count;
};

template <class A>
concept AnyOutput = std::same_as<A, ReducerOutput<typename A::Reducer>>;
template <class A>
concept FoldOutput = AnyOutput<A> && AnyFold<typename A::Reducer>;
template <class A>
concept BinsOutput = AnyOutput<A> && !FoldOutput<A>;

template <class P>
struct Carry : std::decay<P> {};
template <AnyReducer R>
struct Carry<R&> : std::type_identity<ReducerOutput<R>> {};

/// What travels to a device for the parameter `P`.
template <class P>
using Carried = typename Carry<P>::type;

/// On a GPU, each tile leaves a record of its results. This is the share of the argument `A`.
template <class A>
inline constexpr std::size_t record_bytes = 0;
template <FoldOutput A>
inline constexpr std::size_t record_bytes<A> = (sizeof(typename A::Reducer::value_type) + 7) / 8 * 8;

/// How many records it takes to reduce those of `tiles`. The last one goes to the results instead.
constexpr Index records_for(Index tiles) noexcept {
  Index records = 0;
  for (; tiles > 1; tiles = tiles_for(tiles)) {
    records += tiles;
  }
  return records;
}

}  // namespace hetero::detail
