// Runs a kernel's items as loops that the compiler can vectorise.
#pragma once

#include <algorithm>
#include <concepts>
#include <hetero/kernel/detail/host_steps.hpp>
#include <limits>
#include <tuple>
#include <utility>

namespace hetero::detail::host_code {

/// It stands for a reducer, and gives each item its own.
template <class A>
concept Cursor = requires { typename A::IsCursor; };

template <class A>
[[gnu::always_inline]] inline decltype(auto) for_item(const A& argument, [[maybe_unused]] Index lane) {
  if constexpr (Cursor<A>) {
    return argument.at(lane);
  } else {
    return argument;
  }
}

/// The arguments are copies, so that they can stay in registers. The two loops and the first pragma are those of
/// `vector_loop`. Clang unrolls a vector loop unasked, which keeps more loads in flight.
template <AnyIndex Item, class Kernel, class... Args>
HETERO_DETAIL_IN_LOOP void run_row(const Kernel& __restrict kernel, Index x, Index length, Index y, Index z,
                                   [[maybe_unused]] Index lane, const Args... args) {
#if defined(HETERO_DETAIL_KERNELC)
  item_loop(length,
            [&](Index step) { kernel(narrow_to<Item>(x + step, y, z), host_code::for_item(args, lane + step)...); });
#else
  // A grid's rows are counted in `int`, or a kernel that makes one of `x` would seem to wrap, and so to need gathers.
  using Step = std::conditional_t<std::same_as<Item, Index>, Index, int>;
  const Index whole_vectors = x + length <= std::numeric_limits<Step>::max() ? length & ~Index{31} : 0;
#if !defined(__clang__)
#pragma GCC ivdep
#pragma GCC unroll 4
#endif
  for (Step step = 0; step != (static_cast<Step>(whole_vectors) & ~Step{31}); ++step) {
    const Step at = static_cast<Step>(x) + step;
    kernel(narrow_to<Item>(static_cast<Index>(at), y, z),
           host_code::for_item(args, lane + static_cast<Index>(step))...);
  }
  for (Index step = whole_vectors; step < length; ++step) {
    kernel(narrow_to<Item>(x + step, y, z), host_code::for_item(args, lane + step)...);
  }
#endif
}

/// Runs the items numbered from `begin` to `end` in a range of `size`.
template <AnyIndex Item, class Kernel, class... Args>
HETERO_DETAIL_IN_LOOP void run_items(const Kernel& kernel, const Index3& size, Index begin, Index end,
                                     const Args&... args) {
  if constexpr (std::same_as<Item, Index>) {
    host_code::run_row<Item, Kernel, Args...>(kernel, begin, end - begin, 0, 0, 0, args...);
  } else {
    auto [x, y, z] = item_at<Index3>(begin, size);
    for (Index done = 0; done != end - begin; x = 0) {
      const Index length = std::min(size.x - x, end - begin - done);
      host_code::run_row<Item, Kernel, Args...>(kernel, x, length, y, z, done, args...);
      done += length;
      if (++y == size.y) {
        y = 0;
        ++z;
      }
    }
  }
}

/// A loop takes a copy of a small closure, as a GPU does. So its members are in registers, even in a branch. A function
/// object that only the host can run is not copied, as its items may share a `mutable` member.
template <bool Compiled, class Kernel>
using Held =
    std::conditional_t<(Compiled || !std::is_copy_assignable_v<Kernel>) && std::is_trivially_copyable_v<Kernel> &&
                           std::copy_constructible<Kernel> && sizeof(Kernel) <= 1024,
                       Kernel, const Kernel&>;

/// A launch with neither a `Group` nor a reducer. The kernel compiler's loops take it from another compiler's code.
template <AnyIndex Item, class Kernel, class... Args>
struct PlainJob {  // NOLINT(clang-analyzer-optin.performance.Padding): the arguments decide that
  template <bool Compiled>
  void run_items(Index begin, Index end) const {
    run<Held<Compiled, Kernel>>(begin, end, std::index_sequence_for<Args...>{});
  }

  template <class Copy, std::size_t... N>
  HETERO_DETAIL_IN_LOOP void run(Index begin, Index end, std::index_sequence<N...> /*each*/) const {
    const Copy held = kernel;
    host_code::run_items<Item>(held, range, begin, end, std::get<N>(args)...);
  }

  Kernel kernel;
  mutable std::tuple<Args...> args;
  Index3 range;
};

}  // namespace hetero::detail::host_code
