// What each thread of a GPU runs. The kernel compiler makes a module of it.
#pragma once

#if defined(HETERO_DETAIL_KERNELC)

#include <cstddef>
#include <hetero/kernel/detail/cooperate.hpp>
#include <hetero_kernelc/library.hpp>
#include <initializer_list>
#include <utility>

namespace hetero::detail {

/// Of the first `count` sizes.
constexpr std::size_t sum_of(std::size_t count, std::initializer_list<std::size_t> sizes) {
  return count == 0 ? 0 : sum_of(count - 1, sizes) + sizes.begin()[count - 1];
}

template <class First, class Kernel, class... Args>
struct GpuEntry {
  using Item = typename ItemTraits<First>::Position;
  static constexpr int sides = std::same_as<Item, Index> ? 1 : std::same_as<Item, Index2> ? 2 : 3;
  static constexpr std::size_t all = sizeof...(Args);

  // What the arguments before the `N`th take.
  template <std::size_t N>
  static constexpr std::size_t record = sum_of(N, {record_bytes<Args>...});
  /// A `Group` has no room for copies of bins.
  template <std::size_t N>
  static constexpr std::size_t histograms = AnyGroup<First> ? 0 : sum_of(N, {BinsOutput<Args>...});

  /// 0 unless the kernel cooperates.
  static constexpr std::size_t local_bytes =
      !Cooperates<First, Args...>
          ? 0
          : GpuSteps::exchange_bytes + ItemTraits<First>::local_bytes + (histograms<all> != 0 ? own_bins_bytes : 0);

  static void run(const LaunchHeader& header, const Kernel& kernel, const Args&... args) {
    thread_state().report = header.report;
    thread_state().counts = true;
    thread_state().failed = false;
    if constexpr (local_bytes == 0) {
      const Index x = header.origin.x + item_on<0>();
      const Index y = sides > 1 ? header.origin.y + item_on<1>() : 0;
      const Index z = sides > 2 ? header.origin.z + item_on<2>() : 0;
      if (x < header.end.x && (sides < 2 || y < header.end.y) && (sides < 3 || z < header.end.z)) {
        kernel(narrow_to<First>(x, y, z), args...);
      }
    } else {
      // After a failure, the groups and passes that have not started do nothing.
      if (may_fail() && GpuSteps::lane() == 0) {
        group_flag() = __atomic_load_n(&header.report->failed, __ATOMIC_RELAXED);
      }
      if (!group_failed()) {
        run_group(header, std::index_sequence_for<Args...>{}, kernel, args...);
      }
    }
  }

  /// Never called. The steps show the compiler each part's type.
  static void shapes(const LaunchHeader* header, const Kernel* kernel, const Args*... args) {
    ((++header, ++kernel), ..., ++args);
  }

 private:
  template <int Axis>
  static Index item_on() noexcept {
    return (group_index(Axis) * group_size(Axis)) + thread_index(Axis);
  }

  template <std::size_t... N>
  static void run_group(const LaunchHeader& header, std::index_sequence<N...> /*each*/, const Kernel& kernel,
                        const Args&... args) {
    constexpr int axes = AnyGroup<First> ? sides : 1;  // tiles are in a row
    const GroupState group{header,
                           {header.origin.x + group_index(0), axes > 1 ? header.origin.y + group_index(1) : 0,
                            axes > 2 ? header.origin.z + group_index(2) : 0},
                           record<all>,
                           histograms<all>};
    cooperate<First, Kernel, Args...>(group, kernel, {args, group, BinsOutput<Args> ? histograms<N> : record<N>}...);
  }
};

}  // namespace hetero::detail

#endif
