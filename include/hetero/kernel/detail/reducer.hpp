// What reducers are made of, and how a launch tells them from other parameters.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/kernel/detail/builtins.hpp>
#include <hetero/kernel/detail/rules.hpp>
#include <type_traits>

namespace hetero::detail {

/// The library's door into reducers and groups.
struct KernelAccess {
  template <class Public, class... Args>
  static Public make(const Args&... args) {
    return Public{args...};
  }

  template <class Public>
  static auto& state(Public& reducer) noexcept {
    return reducer.state_;
  }

  template <class Public, class State>
  static void spread(Public& reducer, State* lanes, const Index* lane) noexcept {
    reducer.lanes_ = lanes;
    reducer.lane_ = lane;
  }
};

/// The kernel compiler knows this by name, and has the lanes of a vector take turns in it.
template <Summable T>
void add_to_bin(T* bin, T amount) noexcept {
  *bin = Add{}(*bin, amount);
}

namespace bases {

/// A copy would lose what is combined into it.
class Reducer {
 public:
  Reducer(const Reducer&) = delete;  // hetero: take a reducer by reference
  Reducer& operator=(const Reducer&) = delete;
  ~Reducer() = default;

 protected:
  Reducer() = default;
};

/// One lane of a reduction. `R` is its rule.
template <class T, class R>
class Fold : public Reducer {
 public:
  using value_type = T;

  /// Takes `value` into the result. An item may do so any number of times.
  void combine(const T& value) {
    if (reducers_count()) {
      // Only copies have their addresses taken, so that the reducer itself stays in registers.
      const bool spread = !on_gpu() && lane_ != nullptr;
      typename R::State state = state_;
      if (spread) {
        state = lanes_[*lane_];
      }
      const typename R::State next = R{}(state, R::of(value));
      if (spread) {
        lanes_[*lane_] = next;
      } else {
        state_ = next;
      }
    }
  }

 protected:
  explicit Fold(const typename R::State& start) noexcept : state_{start} {}

 private:
  friend KernelAccess;
  typename R::State state_;
  /// On the host, one reducer serves all the items of a group. It then uses the running one of these.
  typename R::State* lanes_ = nullptr;
  const Index* lane_ = nullptr;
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

template <AnyFold P>
using StateOf = typename RuleOf<P>::State;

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
inline constexpr std::size_t record_bytes<A> = (sizeof(StateOf<typename A::Reducer>) + 7) / 8 * 8;

/// How many records it takes to reduce those of `tiles`. The last one goes to the results instead.
constexpr Index records_for(Index tiles) noexcept {
  Index records = 0;
  for (; tiles > 1; tiles = tiles_for(tiles)) {
    records += tiles;
  }
  return records;
}

}  // namespace hetero::detail
