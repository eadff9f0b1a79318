// Runs a kernel's items as loops that the compiler can vectorise.
#pragma once

#include <algorithm>
#include <concepts>
#include <hetero/kernel/detail/order.hpp>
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
[[gnu::always_inline]] inline void run_row(const Kernel& __restrict kernel, Index x, Index length, Index y, Index z,
                                           [[maybe_unused]] Index lane, const Args... args) {
  const Index whole_vectors = length & ~Index{31};
#if !defined(__clang__)
#pragma GCC ivdep
#pragma GCC unroll 4
#endif
  for (Index step = 0; step != whole_vectors; ++step) {
    kernel(narrow_to<Item>(x + step, y, z), host_code::for_item(args, lane + step)...);
  }
  for (Index step = whole_vectors; step < length; ++step) {
    kernel(narrow_to<Item>(x + step, y, z), host_code::for_item(args, lane + step)...);
  }
}

/// Runs the items numbered from `begin` to `end` in a range of `size`.
template <AnyIndex Item, class Kernel, class... Args>
[[gnu::always_inline]] inline void run_items(const Kernel& kernel, const Index3& size, Index begin, Index end,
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

/// A launch with neither a `Group` nor a reducer. The kernel compiler's loops take it from another compiler's code.
template <AnyIndex Item, class Kernel, class... Args>
struct PlainJob {  // NOLINT(clang-analyzer-optin.performance.Padding): the arguments decide that
  void run_items(Index begin, Index end) const { run(begin, end, std::index_sequence_for<Args...>{}); }

  template <std::size_t... N>
  void run(Index begin, Index end, std::index_sequence<N...> /*each*/) const {
    host_code::run_items<Item>(kernel, range, begin, end, std::get<N>(args)...);
  }

  Kernel kernel;
  mutable std::tuple<Args...> args;
  Index3 range;
};

}  // namespace hetero::detail::host_code
