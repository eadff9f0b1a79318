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
      !Cooperates<First, Args...> ? 0
      : histograms<all> != 0      ? own_bins_bytes
                                  : ItemTraits<First>::local_bytes + (ItemTraits<First>::local_bytes == 0 ? 1 : 0);

  static void run(const LaunchHeader& header, const Kernel& kernel, const Args&... args) {
    thread_state() = {header.report, header.launch, true, false};
    // After a failure, the kernels and groups that have not started do nothing. The flag changes during a kernel only
    // if that may fail, and then a late look does no harm; an atomic load would miss the cache in every thread.
    const auto skipped = [&] {
      return (may_fail() || static_cast<std::uint32_t>(header.launch) != 0) && header.report->failed != 0;
    };
    if constexpr (local_bytes == 0) {
      const std::uint32_t x = item_on<0>();
      const std::uint32_t y = sides > 1 ? item_on<1>() : 0;
      const std::uint32_t z = sides > 2 ? item_on<2>() : 0;
      const auto within = [](std::uint32_t item, Index end) { return item < static_cast<std::uint32_t>(end); };
      if (within(x, header.end.x) && (sides < 2 || within(y, header.end.y)) && (sides < 3 || within(z, header.end.z)) &&
          !skipped()) {
        kernel(narrow_to<First>(header.origin.x + x, header.origin.y + y, header.origin.z + z), args...);
      }
    } else if (may_fail() ? !any_in_group(skipped()) : !skipped()) {
      run_group(header, std::index_sequence_for<Args...>{}, kernel, args...);
    }
  }

  /// Never called. The steps show the compiler each part's type.
  static void shapes(const LaunchHeader* header, const Kernel* kernel, const Args*... args) {
    ((++header, ++kernel), ..., ++args);
  }

 private:
  template <int Axis>
  static std::uint32_t item_on() noexcept {
    return static_cast<std::uint32_t>((group_index(Axis) * group_size(Axis)) + thread_index(Axis));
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
