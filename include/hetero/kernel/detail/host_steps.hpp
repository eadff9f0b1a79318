// A group's steps on the host, where they are loops.
#pragma once

#include <concepts>
#include <hetero/kernel/detail/builtins.hpp>
#include <hetero/kernel/detail/order.hpp>

// Where the processor has fused multiply-adds, GCC makes them unasked, even of a kernel's product and a reducer's sum.
#if defined(__FP_FAST_FMAF) && !defined(__clang__)
#define HETERO_DETAIL_UNFUSED [[gnu::flatten, gnu::optimize("fp-contract=off")]]
#else
#define HETERO_DETAIL_UNFUSED
#endif

// For what lies between a loop and the user's code. Clang's `flatten` goes only one call deep, and GCC's stops at a
// function that is always inlined.
#if defined(__clang__)
#define HETERO_DETAIL_IN_LOOP [[gnu::always_inline]] inline
#else
#define HETERO_DETAIL_IN_LOOP inline
#endif

namespace hetero::detail {

/// Calls `f` for each index below `count`, as items that are independent. At -O2, GCC vectorises only a loop that
/// leaves no remainder and needs no test for aliasing: hence the two loops, and the pragma.
template <std::invocable<Index> F>
HETERO_DETAIL_IN_LOOP void vector_loop(Index count, const F& f) {
  const Index whole_vectors = count & ~Index{15};
#if !defined(__clang__)
#pragma GCC ivdep
#endif
  for (Index i = 0; i != whole_vectors; ++i) {
    f(i);
  }
  for (Index i = whole_vectors; i < count; ++i) {
    f(i);
  }
}

/// The same for the user's items, which the kernel compiler vectorises itself.
template <std::invocable<Index> F>
HETERO_DETAIL_IN_LOOP void item_loop(Index count, const F& f) {
#if defined(HETERO_DETAIL_KERNELC) && !defined(__clang_analyzer__)
  for (Index i = 0; more_items(i, count); ++i) {
    f(i);
  }
#else
  vector_loop(count, f);
#endif
}

/// Folds the first `used` lanes by halves. There is at least one.
template <class T, Combines<T> Op>
[[gnu::always_inline]] inline T fold_lanes(T* lanes, Index used, const Op& op) {
#pragma GCC unroll 8
  for (Index half = lane_count / 2; half != 0; half /= 2) {
    if (used > half) {
      vector_loop(used - half, [&](Index lane) { lanes[lane] = static_cast<T>(op(lanes[lane], lanes[lane + half])); });
      used = half;
    }
  }
  return lanes[0];
}

/// Runs a step where a plain loop will not do: in a seeded order.
class StepRunner {
 public:
  template <std::invocable<Index> F>
  void run(Index count, const F& f) {
    run_erased(count, run_item<F>, &f);
  }

 protected:
  using Body = void (*)(const void* context, Index item);

  ~StepRunner() = default;
  virtual void run_erased(Index count, Body body, const void* context) = 0;

 private:
  template <class F>
  HETERO_DETAIL_UNFUSED static void run_item(const void* context, Index item) {
    (*static_cast<const F*>(context))(item);
  }
};

class HostSteps {
 public:
  /// `lane` is where a kernel's reducers look for the lane that is running, and is null if it has none. With constants
  /// for the two, the compiler keeps only the loops.
  explicit HostSteps(StepRunner* runner, Index* lane = nullptr) noexcept : runner_{runner}, lane_{lane} {}

  /// An item has the lane of the thread that would run it on a GPU, so that reducers combine in one order. The code
  /// between steps has lane 0.
  template <AnyIndex Item, std::invocable<Item> F>
  void each(const Index3& size, const F& f) const {
    if (may_be_inspected() && runner_ != nullptr) {
      const Index count = size.x * size.y * size.z;
      const Index lanes = lane_ != nullptr && lane_count < count ? lane_count : count;
      runner_->run(lanes, [*this, &f, size, count, lanes](Index lane) {
        enter(lane);
        for (Index number = lane; number < count; number += lanes) {
          f(item_at<Item>(number, size));
        }
      });
    } else {
      in_rows<Item>(size, f);
    }
    enter(0);
  }

  /// `count` is not 0.
  template <class T, Combines<T> Op, std::invocable<Index> F>
  T reduce(Index count, const Op& op, const F& f) const {
    T lanes[lane_count];
    round(0, count, [&](Index lane) { lanes[lane] = f(lane); });
    for (Index first = lane_count; first < count; first += lane_count) {
      round(first, count, [&](Index lane) { lanes[lane] = static_cast<T>(op(lanes[lane], f(first + lane))); });
    }
    return fold_lanes(lanes, width_of(0, count), op);
  }

  template <class T, std::invocable<Index> F, std::invocable<Index, T> Store, Combines<T> Op>
  T scan(Index count, const F& f, const Store& store, const Op& add) const {
    T total{};
    for (Index first = 0; first < count; first += lane_count) {
      T lanes[lane_count];
      round(first, count, [&](Index lane) { lanes[lane] = f(first + lane); });
      for (Index row = 0, width = width_of(first, count); row < width; row += row_items) {
        T in_row{};
        for (Index lane = row; lane < row + row_items && lane < width; ++lane) {
          const T value = lanes[lane];
          lanes[lane] = add(total, in_row);
          in_row = add(in_row, value);
        }
        total = add(total, in_row);
      }
      round(first, count, [&](Index lane) { store(first + lane, canonical(lanes[lane])); });
    }
    return total;
  }

 private:
  static Index width_of(Index first, Index count) noexcept {
    return count - first < lane_count ? count - first : lane_count;
  }

  /// One item for each lane, from `first` on.
  template <std::invocable<Index> F>
  void round(Index first, Index count, const F& f) const {
    each<Index>({width_of(first, count), 1, 1}, f);
  }

  void enter(Index lane) const noexcept {
    if (lane_ != nullptr) {
      *lane_ = lane;
    }
  }

  /// A row is cut where its lanes start again.
  template <AnyIndex Item, std::invocable<Item> F>
  void in_rows(const Index3& size, const F& f) const {
    for (Index z = 0, lane = 0; z < size.z; ++z) {
      for (Index y = 0; y < size.y; ++y) {
        for (Index x = 0, width = 0; x < size.x;
             x += width, lane = std::same_as<Item, Index> ? 0 : (lane + width) % lane_count) {
          width = lane_ != nullptr && lane_count - lane < size.x - x ? lane_count - lane : size.x - x;
          item_loop(width, [&](Index i) {
            enter(lane + i);
            f(narrow_to<Item>(x + i, y, z));
          });
        }
      }
    }
  }

  StepRunner* runner_;
  Index* lane_;
};

}  // namespace hetero::detail
