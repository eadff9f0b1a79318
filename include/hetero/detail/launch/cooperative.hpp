// Runs a kernel that takes a `Group` or a reducer.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <hetero/detail/backend/member_loop.hpp>
#include <hetero/detail/launch/rows.hpp>
#include <hetero/detail/launch/tallies.hpp>
#include <hetero/kernel/group.hpp>
#include <tuple>
#include <utility>

namespace hetero::detail::host_code {

/// A checked device's part in a launch of groups. It runs their steps too.
class Inspection : public StepRunner {
 public:
  /// The local memory of the group with this number, which is about to run.
  virtual void* begin_group(Index number, std::size_t local_bytes) = 0;

 protected:
  ~Inspection() = default;
};

/// The host that a job runs on.
struct Host {
  /// The most that run the job at once.
  Index threads = 1;
  /// As `DevicePort::inspects`.
  bool inspects = false;
  ChosenLoops loops = {};
};

template <class First, class Kernel, class... Args>
class CooperativeJob final : public Job {
 public:
  /// The kernel and the arguments are the command's.
  CooperativeJob(const Host& host, Scratch scratch, Inspection* inspection, const Index3& size, const Kernel& kernel,
                 const Args&... args)
      : loops_{host.loops},
        inspection_{inspection},
        size_{size},
        kernel_{kernel},
        tiling_{tiling_for(items(), host, scratch.size() >= bytes_for(tiling_for(items(), host, true), {}, args...))},
        scratch_{scratch.data()},
        tallies_{TallyOptions<Args>{args, tiling_, scratch_}...} {}

  /// With less than it wants, histograms are counted in place.
  static ScratchSize scratch_size(const Host& host, const LaunchRequest& request, const Args&... args) {
    const auto for_items = [&](Index items) -> ScratchSize {
      return {bytes_for(tiling_for(items, host, false), request.call, args...),
              bytes_for(tiling_for(items, host, true), request.call, args...)};
    };
    ScratchSize size = for_items(request.items);
    if (request.count != nullptr) {  // fewer items may take more, as threads then share their tiles
      size.cover(for_items(std::min(request.items, ((few_tiles * host.threads) - 1) * tile_items)));
    }
    return size;
  }

  Loop next() override {
    Index count = 0;
    while (count == 0 && stage_ != Stage::finish) {
      stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
      count = pieces();
    }
    const bool fast = stage_ == Stage::items && (inspection_ == nullptr || !AnyGroup<First>);
    const bool of_items = fast && !AnyGroup<First> && (!has_lanes || tiling_.by_lanes);
    return {fast ? loops_.items : loops_.rest, this, count, of_items ? loops_.grain : 1, loops_.unflushed};
  }

  /// Knowing that there is no inspection lets the compiler vectorise a group's steps.
  template <bool Compiled>
  void run_items(Index begin, Index end) {
    const Held<Compiled, Kernel> held = kernel_;
    run<false>(held, begin, end);
  }

  void run_rest(Index begin, Index end) {
    if constexpr (AnyGroup<First>) {
      if (stage_ == Stage::items) {
        run<true>(kernel_, begin, end);
        return;
      }
    }
    [[maybe_unused]] const auto run_stage = [&](auto& tally) {
      if (stage_ == Stage::clear) {
        tally.clear(begin, end);
      } else if (stage_ == Stage::merge) {
        tally.merge(begin, end);
      } else {
        tally.finish();
      }
    };
    std::apply([&](auto&... tally) { (run_stage(tally), ...); }, tallies_);
  }

 private:
  using Item = typename ItemTraits<First>::Position;
  /// Histograms alone need no order, and so no tiles.
  static constexpr bool has_lanes = (FoldOutput<Args> || ...);
  /// For each thread.
  static constexpr Index few_tiles = 4;
  enum class Stage { none, clear, items, merge, finish };

  Index items() const noexcept { return size_.x * size_.y * size_.z; }

  static Tiling tiling_for(Index items, const Host& host, bool copies_bins) noexcept {
    constexpr Index few_bins = 4096;
    const Index each = std::min(items / host.threads, gib);
    const Index own_bins = copies_bins ? std::max(few_bins, each * (AnyGroup<First> ? lane_count : 4)) : 0;
    if constexpr (AnyGroup<First> || !has_lanes) {
      return {items, false, own_bins, host.threads};
    } else {
      // A few items may each be long work.
      const Index tiles = tiles_for(items);
      return {tiles, host.inspects || tiles < few_tiles * host.threads, own_bins, host.threads};
    }
  }

  static std::size_t bytes_for([[maybe_unused]] const Tiling& tiling, [[maybe_unused]] const Call& call,
                               const Args&... args) {
    std::size_t bytes = 0;
    ((bytes = checked_sum(bytes, Tally<Args>::scratch_bytes(args, tiling, call), call)), ...);
    return bytes;
  }

  /// Of the present stage.
  Index pieces() const noexcept {
    if (stage_ == Stage::items) {
      return tiling_.by_lanes ? std::min(tiling_.tiles * lane_count, items()) : tiling_.tiles;
    }
    [[maybe_unused]] const auto of = [&](const auto& tally) {
      return stage_ == Stage::clear ? tally.to_clear() : tally.to_merge();
    };
    const auto most = [&](const auto&... tally) { return std::max({Index{0}, of(tally)...}); };
    return stage_ == Stage::finish ? Index{has_lanes} : std::apply(most, tallies_);
  }

  template <bool Inspected>
  void run(const Kernel& kernel, Index begin, Index end) {
    std::apply(
        [&](Tally<Args>&... tally) { run_with<Inspected>(kernel, begin, end, typename Tally<Args>::Share{tally}...); },
        tallies_);
  }

  template <bool Inspected>
  void run_with(const Kernel& kernel, Index begin, Index end, typename Tally<Args>::Share&&... shares) const {
    if constexpr (AnyGroup<First>) {
      for (Index group = begin; group < end; ++group) {
        (shares.begin_tile(), ...);
        run_group<Inspected>(kernel, group, host_code::for_item(shares.cursor(group, 0), 0)...);
        (shares.end_tile(group), ...);
      }
    } else if constexpr (has_lanes) {
      const Index unit = tiling_.by_lanes ? lane_count : 1;
      for (Index tile = begin / unit; tile * unit < end; ++tile) {
        const Index lane = std::max(begin, tile * unit) - (tile * unit);
        const Index width = tiling_.by_lanes ? std::min(end - (tile * unit), lane_count) - lane : lane_count;
        (shares.begin_tile(), ...);
        run_lanes(kernel, tile, lane, width, shares.cursor(tile, lane)...);
        (shares.end_tile(tile), ...);
      }
    } else {
      host_code::run_items<Item>(kernel, size_, begin, end, shares.cursor(0, 0)...);
    }
  }

  /// The items of `width` lanes of a tile, from `lane` on.
  template <class... Cursors>
  void run_lanes(const Kernel& kernel, Index tile, Index lane, Index width, const Cursors&... cursors) const {
    const Index start = tile * tile_items;
    for (Index first = lane, count = std::min(tile_items, items() - start); first < count; first += lane_count) {
      host_code::run_items<Item>(kernel, size_, start + first, start + std::min(first + width, count), cursors...);
    }
  }

  template <bool Inspected, class... Given>
  void run_group(const Kernel& kernel, Index number, Given&&... held) const {
    constexpr std::size_t local_bytes = ItemTraits<First>::local_bytes;
    alignas(local_alignment) std::byte own[local_bytes != 0 ? local_bytes : 1];
    Inspection* inspection = Inspected ? inspection_ : nullptr;
    void* local = inspection != nullptr ? inspection->begin_group(number, local_bytes) : own;
    Index lane = 0;
    (spread(held, &lane), ...);
    const HostSteps steps{inspection, has_lanes ? &lane : nullptr};
    kernel(KernelAccess::make<First>(item_at<Item>(number, size_), local, steps), held...);
  }

  template <AnyFold R>
  static void spread(Lane<R>& reducer, const Index* lane) noexcept {
    reducer.spread(lane);
  }
  static void spread(const auto& /*other*/, const Index* /*lane*/) noexcept {}

  const ChosenLoops& loops_;
  Inspection* inspection_;
  Index3 size_;
  const Kernel& kernel_;
  Tiling tiling_;
  ScratchParts scratch_;
  std::tuple<Tally<Args>...> tallies_;
  Stage stage_ = Stage::none;
};

}  // namespace hetero::detail::host_code
