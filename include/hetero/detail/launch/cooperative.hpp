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
  const HostLoops* loops = nullptr;
};

/// Runs a step lane by lane, as a GPU's threads do, so that reducers combine in the same order. Between steps they are
/// in lane 0.
template <std::invocable<Index> Switch>
class LaneRunner final : public StepRunner {
 public:
  LaneRunner(StepRunner* order, Switch switch_to) noexcept : order_{order}, switch_to_{switch_to} {}

 private:
  void run_erased(Index count, Body body, const void* context) override {
    const auto run_lane = [&](Index lane) {
      switch_to_(lane);
      for (Index item = lane; item < count; item += lane_count) {
        body(context, item);
      }
    };
    if (const Index lanes = std::min(count, lane_count); order_ != nullptr) {
      order_->run(lanes, run_lane);
    } else {
      for (Index lane = 0; lane < lanes; ++lane) {
        run_lane(lane);
      }
    }
    switch_to_(0);
  }

  StepRunner* order_;
  Switch switch_to_;
};

template <class First, class Kernel, class... Args>
class CooperativeJob final : public Job {
 public:
  /// The kernel and the arguments are the command's.
  CooperativeJob(const Host& host, Scratch scratch, Inspection* inspection, const Index3& size, const Kernel& kernel,
                 const Args&... args)
      : loops_{*host.loops},
        inspection_{inspection},
        size_{size},
        kernel_{kernel},
        tiling_{tiling_for(items(), host, scratch.size() >= bytes_for(tiling_for(items(), host, true), {}, args...))},
        scratch_{scratch.data()},
        tallies_{TallyOptions<Args>{args, tiling_, scratch_}...} {}

  /// With less than it wants, histograms are counted in place.
  static ScratchSize scratch_size(const Host& host, const LaunchRequest& request, const Args&... args) {
    return {bytes_for(tiling_for(request.items, host, false), request.call, args...),
            bytes_for(tiling_for(request.items, host, true), request.call, args...)};
  }

  Loop next() override {
    Index count = 0;
    while (count == 0 && stage_ != Stage::finish) {
      stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
      count = pieces();
    }
    const bool fast = stage_ == Stage::items && (inspection_ == nullptr || !AnyGroup<First>);
    return {fast ? loops_.items[vector_level()] : loops_.rest, this, count};
  }

  /// Knowing that there is no inspection lets the compiler vectorise a group's steps.
  void run_items(Index begin, Index end) { run<false>(begin, end); }

  void run_rest(Index begin, Index end) {
    if constexpr (AnyGroup<First>) {
      if (stage_ == Stage::items) {
        run<true>(begin, end);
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
      return {tiles, host.inspects || tiles < 4 * host.threads, own_bins, host.threads};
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
  void run(Index begin, Index end) {
    std::apply([&](Tally<Args>&... tally) { run_with<Inspected>(begin, end, typename Tally<Args>::Share{tally}...); },
               tallies_);
  }

  template <bool Inspected>
  void run_with(Index begin, Index end, typename Tally<Args>::Share&&... shares) const {
    if constexpr (AnyGroup<First>) {
      for (Index group = begin; group < end; ++group) {
        (shares.begin_tile(), ...);
        run_group<Inspected>(group, host_code::for_item(shares.cursor(group, 0), 0)...);
        (shares.end_tile(group), ...);
      }
    } else if constexpr (has_lanes) {
      const Index unit = tiling_.by_lanes ? lane_count : 1;
      for (Index tile = begin / unit; tile * unit < end; ++tile) {
        const Index lane = std::max(begin, tile * unit) - (tile * unit);
        const Index width = tiling_.by_lanes ? std::min(end - (tile * unit), lane_count) - lane : lane_count;
        (shares.begin_tile(), ...);
        run_lanes(tile, lane, width, shares.cursor(tile, lane)...);
        (shares.end_tile(tile), ...);
      }
    } else {
      host_code::run_items<Item>(kernel_, size_, begin, end, shares.cursor(0, 0)...);
    }
  }

  /// The items of `width` lanes of a tile, from `lane` on.
  template <class... Cursors>
  void run_lanes(Index tile, Index lane, Index width, const Cursors&... cursors) const {
    const Index start = tile * tile_items;
    for (Index first = lane, count = std::min(tile_items, items() - start); first < count; first += lane_count) {
      host_code::run_items<Item>(kernel_, size_, start + first, start + std::min(first + width, count), cursors...);
    }
  }

  template <bool Inspected, class... Held>
  void run_group(Index number, Held&&... held) const {
    constexpr std::size_t local_bytes = ItemTraits<First>::local_bytes;
    alignas(local_alignment) std::byte own[local_bytes != 0 ? local_bytes : 1];
    Inspection* inspection = Inspected ? inspection_ : nullptr;
    void* local = inspection != nullptr ? inspection->begin_group(number, local_bytes) : own;
    const auto call = [&](StepRunner* runner) {
      kernel_(KernelAccess::make<First>(item_at<Item>(number, size_), local, HostSteps{runner}), held...);
    };
    if constexpr (has_lanes) {
      LaneRunner runner{inspection, [&](Index lane) { (switch_lane(held, lane), ...); }};
      call(&runner);
    } else {
      call(inspection);
    }
  }

  template <AnyFold R>
  static void switch_lane(Lane<R>& reducer, Index lane) noexcept {
    reducer.switch_to(lane);
  }
  static void switch_lane(const auto& /*other*/, Index /*lane*/) noexcept {}

  const HostLoops& loops_;
  Inspection* inspection_;
  Index3 size_;
  const Kernel& kernel_;
  Tiling tiling_;
  ScratchParts scratch_;
  std::tuple<Tally<Args>...> tallies_;
  Stage stage_ = Stage::none;
};

}  // namespace hetero::detail::host_code
