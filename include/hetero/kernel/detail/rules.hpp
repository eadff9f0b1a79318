// How each reducer keeps and combines its values. A rule has:
//
//   State                  what a lane holds
//   none(), of(value)      the state of no values, and of one
//   operator()(a, b)       the state of the values of both
//   store(result, state)   writes what the user is given
#pragma once

#include <bit>
#include <concepts>
#include <functional>
#include <hetero/kernel/atomic.hpp>
#include <hetero/kernel/detail/order.hpp>
#include <limits>
#include <type_traits>

namespace hetero::detail {

template <class Op, template <class> class Standard>
inline constexpr bool is_operation = false;
template <class T, template <class> class Standard>
inline constexpr bool is_operation<Standard<T>, Standard> = true;

/// Whether `Op` is one of these function objects of the standard library.
template <class Op, template <class> class... Standard>
concept OperationAmong = (is_operation<Op, Standard> || ...);

/// A real or a complex number.
template <class T>
concept Numeric = std::is_arithmetic_v<T> || requires(const T& value) { T(value.real(), value.imag()); };

/// The identity of a standard operation, and otherwise `T{}`.
template <class T, Combines<T> Op>
constexpr T result_of_no_values() {
  if constexpr (Numeric<T> && OperationAmong<Op, std::multiplies, std::logical_and>) {
    return T(1);
  } else if constexpr (OperationAmong<Op, std::bit_and> && requires { static_cast<T>(~T{}); }) {
    return static_cast<T>(~std::conditional_t<std::same_as<T, bool>, int, T>{});
  } else {
    return T{};
  }
}

/// For an operation whose identity is known: lanes start at that.
template <class T, Combines<T> Op>
struct IdentityRule {
  using State = T;

  static constexpr State none() { return result_of_no_values<T, Op>(); }
  static constexpr const State& of(const T& value) noexcept {
    return value;  // NOLINT(bugprone-return-const-ref-from-parameter): it is used within the same expression
  }
  static void store(T* result, const State& state) noexcept { *result = canonical(state); }
  constexpr State operator()(const State& left, const State& right) const { return static_cast<T>(Op{}(left, right)); }
};

/// For any other operation: a lane starts at its first value, so `Op` sees only the user's values.
template <class T, Combines<T> Op>
struct FirstValueRule {
  struct State {
    T value;
    unsigned filled;
  };

  static constexpr State none() { return {}; }
  static constexpr State of(const T& value) noexcept { return {value, 1}; }

  static void store(T* result, const State& state) {
    *result = state.filled != 0 ? canonical(state.value) : result_of_no_values<T, Op>();
  }

  constexpr State operator()(const State& left, const State& right) const {
    if (left.filled == 0 || right.filled == 0) {
      return left.filled != 0 ? left : right;
    }
    return of(static_cast<T>(Op{}(left.value, right.value)));
  }
};

template <class T, Combines<T> Op>
using RuleFor =
    std::conditional_t<Numeric<T> && OperationAmong<Op, std::plus, std::multiplies, std::logical_and, std::logical_or,
                                                    std::bit_and, std::bit_or, std::bit_xor>,
                       IdentityRule<T, Op>, FirstValueRule<T, Op>>;

template <class T>
concept Ordered = std::integral<T> || (std::floating_point<T> && AtomicNumber<T>);

/// Keeps the least value, or else the greatest.
template <Ordered T, bool Least>
struct ExtremeRule {
  using State = T;

  static constexpr State none() noexcept {
    return Least ? (std::numeric_limits<T>::max)() : std::numeric_limits<T>::lowest();
  }
  static constexpr State of(T value) noexcept { return value; }
  static void store(T* result, State state) noexcept { *result = state; }
  constexpr State operator()(State best, State next) const noexcept {
    return (Least ? next < best : best < next) ? next : best;
  }
};

/// It works on bits alone, so no floating-point flag or mode can change it. The state is a value's rank: how many
/// numbers would beat it. NaNs of both signs come out behind every number.
template <Ordered T, bool Least>
  requires std::floating_point<T>
struct ExtremeRule<T, Least> {
  using State = BitsOf<T>;

  static constexpr State none() noexcept { return (2 * infinity) + 1; }

  static constexpr State of(const T& value) noexcept {
    const State bits = std::bit_cast<State>(value) ^ flip;
    return (bits ^ spread(bits)) - (sign - 1 - infinity);
  }

  static void store(T* result, State rank) noexcept {
    const State ordered = rank + (sign - 1 - infinity);
    const State bits = ordered ^ spread(~ordered) ^ flip;
    __builtin_memcpy(result, &bits, sizeof bits);
  }

  constexpr State operator()(State best, State next) const noexcept { return next < best ? next : best; }

 private:
  static constexpr unsigned sign_bit = (8 * sizeof(T)) - 1;
  static constexpr State sign = State{1} << sign_bit;
  static constexpr State infinity = sign - (State{1} << (std::numeric_limits<T>::digits - 1));
  static constexpr State flip = Least ? 0 : sign;

  /// The bits whose flipping puts a number's own in the order of numbers.
  static constexpr State spread(State bits) noexcept { return (State{0} - (bits >> sign_bit)) | sign; }
};

}  // namespace hetero::detail
