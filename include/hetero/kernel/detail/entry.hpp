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

/// The groups of a `Counted` launch are few, and each goes on until the count is reached.
template <bool Counted, class First, class Kernel, class... Args>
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
    if constexpr (local_bytes == 0 && Counted) {
      const Index count = skipped() ? 0 : checked_count(*header.count, header.end.x);
      for (Index i = item_on<0>(); i < count; i += header.groups * group_size(0)) {
        kernel(Index{i}, args...);
      }
    } else if constexpr (local_bytes == 0) {
      const std::uint32_t x = item_on<0>();
      const std::uint32_t y = sides > 1 ? item_on<1>() : 0;
      const std::uint32_t z = sides > 2 ? item_on<2>() : 0;
      const auto within = [](std::uint32_t item, Index end) { return item < static_cast<std::uint32_t>(end); };
      if (within(x, header.end.x) && (sides < 2 || within(y, header.end.y)) && (sides < 3 || within(z, header.end.z)) &&
          !skipped()) {
        kernel(narrow_to<First>(header.origin.x + x, header.origin.y + y, header.origin.z + z), args...);
      }
    } else if (may_fail() ? !any_in_group(skipped()) : !skipped()) {
      if constexpr (Counted) {
        run_counted_groups(header, kernel, args...);
      } else {
        constexpr int axes = AnyGroup<First> ? sides : 1;  // tiles are in a row
        run_group(header,
                  {header.origin.x + group_index(0), axes > 1 ? header.origin.y + group_index(1) : 0,
                   axes > 2 ? header.origin.z + group_index(2) : 0},
                  std::index_sequence_for<Args...>{}, kernel, args...);
      }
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

  static void run_counted_groups(const LaunchHeader& header, const Kernel& kernel, const Args&... args) {
    Index size = checked_count(*header.count, header.end.x);
    Index groups = AnyGroup<First> ? size : tiles_for(size);
    for (Index fold = 0; fold < header.fold; ++fold) {
      size = std::exchange(groups, tiles_for(groups));
    }
    // No values still have a result.
    groups = header.pass == Pass::clear || (header.pass == Pass::fold && groups == 0) ? header.groups : groups;
    LaunchHeader own = header;
    own.end = {size, 1, 1};
    for (Index group = group_index(0); group < groups; group += header.groups) {
      run_group(own, {group, 0, 0}, std::index_sequence_for<Args...>{}, kernel, args...);
      barrier();
    }
  }

  template <std::size_t... N>
  static void run_group(const LaunchHeader& header, const Index3& position, std::index_sequence<N...> /*each*/,
                        const Kernel& kernel, const Args&... args) {
    const GroupState group{header, position, record<all>, histograms<all>};
    cooperate<First, Kernel, Args...>(group, kernel, {args, group, BinsOutput<Args> ? histograms<N> : record<N>}...);
  }
};

}  // namespace hetero::detail

#endif
