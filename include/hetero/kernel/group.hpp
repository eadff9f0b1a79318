// Work that shares fast local memory, and goes in parallel steps.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/kernel/assert.hpp>
#include <hetero/kernel/detail/gpu_steps.hpp>
#include <hetero/kernel/detail/host_steps.hpp>
#include <hetero/kernel/detail/reducer.hpp>
#include <limits>
#include <type_traits>

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is the call of a member
#if defined(HETERO_DETAIL_KERNELC)
#define HETERO_DETAIL_STEPS(...) (detail::on_gpu() ? detail::GpuSteps::__VA_ARGS__ : steps_.__VA_ARGS__)
#else
#define HETERO_DETAIL_STEPS(...) steps_.__VA_ARGS__
#endif
// NOLINTEND(bugprone-macro-parentheses)

namespace hetero {
namespace detail {

/// The range of a step. A negative side is empty. One of 2^64 items or more fails the launch.
template <AnyIndex Item>
struct Extent {
  template <std::integral... Sides>
    requires(sizeof...(Sides) == sizeof(Item) / sizeof(Index))
  Extent(Sides... sides) {
    Index all[]{(sides > 0 ? static_cast<Index>(sides) : 0)..., 1, 1};
    const bool empty = all[0] == 0 || all[1] == 0 || all[2] == 0;
    size = {all[0], empty ? 0 : all[1], empty ? 0 : all[2]};
    // A kernel that may fail has more barriers on a GPU, so sides too narrow to overflow are not checked.
    if constexpr ((std::numeric_limits<Sides>::digits + ...) > std::numeric_limits<Index>::digits) {
      constexpr Index most = ~Index{0};
      if (!empty && (size.y > most / size.x || size.z > most / (size.x * size.y))) {
        fail_kernel("a step has 2^64 items or more", "", step_overflow);
      }
    }
  }

  Extent(Index2 sides)
    requires std::same_as<Item, Index2>
      : Extent{sides.x, sides.y} {}

  Extent(Index3 sides)
    requires std::same_as<Item, Index3>
      : Extent{sides.x, sides.y, sides.z} {}

  Index3 size;
};

template <class F>
using ValueOf = std::decay_t<std::invoke_result_t<const F&, Index>>;

template <class Local>
inline constexpr std::size_t local_bytes_of = sizeof(Local);
template <>
inline constexpr std::size_t local_bytes_of<void> = 0;

inline constexpr std::size_t local_alignment = 128;

template <class Local>
concept FitsLocalMemory = std::is_void_v<Local> || (std::is_trivially_copyable_v<Local> &&
                                                    sizeof(Local) <= 48 * 1024UL && alignof(Local) <= local_alignment);

}  // namespace detail

/// As a kernel's first parameter, makes the launch's range count groups. Each has a `Local` of its own, of up to 48
/// KiB.
///
/// The items of a step run in any order and at once, and see all that the steps before it wrote. The code between the
/// steps may run on every thread of the group: it reads, computes values and calls reducers, but writes nothing else
/// that a thread shares. A step must not start another, nor assign to a variable from outside it.
template <detail::AnyIndex Item, detail::FitsLocalMemory Local = void>
class Group {
 public:
  /// Its position in the launch's range.
  Item index;

  /// Its local memory, which starts uninitialised.
  std::add_lvalue_reference_t<Local> local() const noexcept
    requires(!std::is_void_v<Local>)
  {
    return *static_cast<Local*>(local_);
  }

  /// A step that calls `f(i)` for each `i` below `count`, which may have any size. `F` is not constrained, as trying a
  /// generic lambda with the wrong index would not compile.
  template <class F>
  void for_each(detail::Extent<Index> count, const F& f) const {
    step<Index>(count.size, f);
  }

  /// A step that calls `f` with each `Index2` of `{width, height}`. If their product overflows, the launch fails with
  /// `invalid_argument`.
  template <class F>
  void for_each(detail::Extent<Index2> range, const F& f) const {
    step<Index2>(range.size, f);
  }

  /// A step that calls `f` with each `Index3` of `{width, height, depth}`.
  template <class F>
  void for_each(detail::Extent<Index3> range, const F& f) const {
    step<Index3>(range.size, f);
  }

  /// A step that calls `f()` once.
  template <std::invocable F>
  void once(const F& f) const {
    step<Index>({1, 1, 1}, [&](Index /*only*/) { f(); });
  }

  /// A step that gives the whole group `f(0)` to `f(count - 1)`, combined with `op`, which is associative and
  /// commutative. No items give what they give a `Reduce`. It has the same bits on every backend.
  template <std::invocable<Index> F, detail::Combines<detail::ValueOf<F>> Op>
  [[nodiscard]] detail::ValueOf<F> reduce(detail::Extent<Index> count, const Op& op, const F& f) const {
    using T = detail::ValueOf<F>;
    return count.size.x != 0 ? detail::canonical(HETERO_DETAIL_STEPS(template reduce<T>(count.size.x, op, f)))
                             : detail::result_of_no_values<T, Op>();
  }

  /// `reduce` with `+`. Integers wrap.
  template <std::invocable<Index> F>
    requires detail::Summable<detail::ValueOf<F>>
  [[nodiscard]] detail::ValueOf<F> sum(detail::Extent<Index> count, const F& f) const {
    return detail::Add{}(detail::ValueOf<F>{}, reduce(count, detail::Add{}, f));  // from +0, as a `Sum` is
  }

  /// A step that calls `f(i)` for each `i` below `count`, and after it `store(i, f(0) + ... + f(i - 1))`. It returns
  /// the sum of them all. The sums have the same bits on every backend. `add`, which is `+` unless given, need not be
  /// commutative. It returns the type of `f`, whose value of `{}` is its identity.
  template <std::invocable<Index> F, std::invocable<Index, detail::ValueOf<F>> Store,
            detail::Combines<detail::ValueOf<F>> Op = detail::Add>
  detail::ValueOf<F> scan(detail::Extent<Index> count, const F& f, const Store& store, const Op& add = {}) const {
    return detail::canonical(HETERO_DETAIL_STEPS(template scan<detail::ValueOf<F>>(count.size.x, f, store, add)));
  }

 private:
  friend detail::KernelAccess;
  Group(Item position, void* memory, detail::HostSteps steps) noexcept
      : index{position}, local_{memory}, steps_{steps} {}

  template <class At, class F>
  void step(const Index3& size, const F& f) const {
    static_assert(std::invocable<const F&, At>,
                  "hetero: a step's function is const, and takes an Index for n, an Index2 for {x, y}, or an Index3 "
                  "for {x, y, z}");
    HETERO_DETAIL_STEPS(template each<At>(size, f));
  }

  void* local_;
  detail::HostSteps steps_;
};

namespace detail {

/// What a kernel's first parameter says of it.
template <class First>
struct ItemTraits {
  using Position = First;
  static constexpr bool group = false;
  static constexpr std::size_t local_bytes = 0;
};

template <class Item, class Local>
struct ItemTraits<Group<Item, Local>> {
  using Position = Item;
  static constexpr bool group = true;
  static constexpr std::size_t local_bytes = local_bytes_of<Local>;
};

template <class First>
concept AnyGroup = ItemTraits<First>::group;

/// On a GPU, the threads of such a kernel work together.
template <class First, class... Args>
concept Cooperates = AnyGroup<First> || (AnyOutput<Args> || ...);

}  // namespace detail
}  // namespace hetero
