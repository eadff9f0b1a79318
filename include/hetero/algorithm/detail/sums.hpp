// What scans and reductions add: each has an identity, whether or not the user's operation does.
#pragma once

#include <functional>
#include <hetero/algorithm/detail/kernel.hpp>
#include <hetero/algorithm/detail/order.hpp>
#include <hetero/kernel/detail/rules.hpp>
#include <optional>

namespace hetero::detail::algorithm {

/// The sum of numbers becomes `Add`, which wraps, and which no flag lets a compiler reorder.
template <class T, class Op>
auto operation_for(const Op& op) noexcept {
  if constexpr (std::is_arithmetic_v<T> && Summable<T> && OneOf<Op, std::plus<>, std::plus<T>>) {
    return Add{};
  } else {
    return op;
  }
}

/// Its `Sum{}` is an identity, which the user's operation never sees.
template <class T, class Op>
struct Monoid {
  using Value = T;
  using Sum = std::conditional_t<std::same_as<Op, Add>, T, std::optional<T>>;

  Sum operator()(const Sum& left, const Sum& right) const {
    if constexpr (std::same_as<Op, Add>) {
      return opaque(op(opaque(left), opaque(right)));
    } else {
      return !left ? right : !right ? left : of(op(*left, *right));
    }
  }

  static Sum of(const auto& value) { return static_cast<T>(value); }

  /// `sum` is of some values.
  static T value(const Sum& sum) noexcept {
    if constexpr (std::same_as<Op, Add>) {
      return sum;
    } else {
      return *sum;  // NOLINT(bugprone-unchecked-optional-access)
    }
  }

  static T result(const Sum& sum) noexcept { return canonical(value(sum)); }

  Op op;
};

/// A stretch of items: how many runs of equal keys end in it, and the sum of the values after the last of those.
template <class Sum>
struct Runs {
  Index ended;
  Sum open;
};

template <class Values>
struct AddRuns {
  using Sum = Runs<typename Values::Sum>;

  Sum operator()(const Sum& left, const Sum& right) const {
    return {left.ended + right.ended, right.ended != 0 ? right.open : add(left.open, right.open)};
  }

  Values add;
};

/// The run numbered `run` ends at the key `at`. Each run's first key is written by the end of the run before.
template <class Key>
void end_run(Index run, Index at, Index size, const auto& keys, Key* out_keys, Index* count) {
  if (run == 0) {
    put(out_keys[0], keys[0]);
  }
  if (at + 1 != size) {
    put(out_keys[run + 1], keys[at + 1]);
  } else {
    *count = run + 1;
  }
}

}  // namespace hetero::detail::algorithm
