// What the host keeps for each argument of a launch with reducers: a `Tally` for the whole run, and a `Share` for each
// piece that a thread takes. Those of an ordinary argument only pass it on.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/os/pages.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <hetero/kernel/detail/host_steps.hpp>
#include <hetero/kernel/reducers.hpp>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

namespace hetero::detail::cpu {

struct Tiling {
  /// Or groups, each of which is a tile to a reducer.
  Index tiles;
  /// Whether threads share a tile, lane by lane. Its lanes are then kept until the end.
  bool by_lanes;
  /// How many bins a thread may copy, so that the copies cost no more than the items do.
  Index most_own_bins;
};

template <class A>
using TallyOptions = std::pair<const A&, const Tiling&>;

struct NoWork {
  /// In tiles of bins, for the two loops below.
  static Index to_clear() noexcept { return 0; }
  static Index to_merge() noexcept { return 0; }
  static void clear(Index /*begin*/, Index /*end*/) noexcept {}
  static void merge(Index /*begin*/, Index /*end*/) noexcept {}
  static void finish() noexcept {}

  static void begin_tile() noexcept {}
  static void end_tile(Index /*tile*/) noexcept {}
};

template <class A>
struct Tally : NoWork {
  explicit Tally(const TallyOptions<A>& options) noexcept : argument{options.first} {}

  struct Share : NoWork {
    explicit Share(const Tally& tally) noexcept : argument{tally.argument} {}
    const A& cursor(Index /*tile*/, Index /*lane*/) const noexcept { return argument; }

    const A& argument;
  };

  const A& argument;  // the command's own, which a checked device may redirect
};

/// A reducer that holds one of `lanes` for as long as it lives.
template <AnyFold R>
class Lane : Immovable {
 public:
  using State = StateOf<R>;

  Lane(State* lanes, Index lane) noexcept
      : lanes_{lanes}, lane_{lane}, reducer_{KernelAccess::make<R>(lanes[lane], nullptr)} {}
  ~Lane() { lanes_[lane_] = KernelAccess::state(reducer_); }

  operator R&() noexcept { return reducer_; }

  void switch_to(Index lane) noexcept {
    lanes_[std::exchange(lane_, lane)] = KernelAccess::state(reducer_);
    KernelAccess::state(reducer_) = lanes_[lane];
  }

 private:
  State* lanes_;
  Index lane_;
  R reducer_;
};

template <FoldOutput A>
struct Tally<A> : NoWork {
  using R = typename A::Reducer;
  using State = StateOf<R>;
  using Rule = RuleOf<R>;

  explicit Tally(const TallyOptions<A>& options)
      : result{options.first.data()},
        tiling{options.second},
        values{new State[tiling.tiles * (tiling.by_lanes ? lane_count : 1)]} {
    std::fill_n(values.get(), tiling.by_lanes ? tiling.tiles * lane_count : 0, Rule::none());
  }

  struct Lanes {
    using IsCursor = void;
    Lane<R> at(Index lane) const noexcept { return {first, lane}; }

    State* first;
  };

  struct Share : Immovable {
    explicit Share(Tally& whole) : tally{whole} {}

    void begin_tile() { std::fill_n(own.data(), tally.tiling.by_lanes ? 0 : lane_count, Rule::none()); }

    Lanes cursor(Index tile, Index lane) noexcept {
      return {(tally.tiling.by_lanes ? &tally.values[tile * lane_count] : own.data()) + lane};
    }

    void end_tile(Index tile) {
      if (!tally.tiling.by_lanes) {
        tally.values[tile] = fold_lanes(own.data(), lane_count, Rule{});
      }
    }

    Tally& tally;
    alignas(cache_line) alignas(State) std::array<State, lane_count> own;
  };

  void finish() {  // NOLINT(bugprone-derived-method-shadowing-base-method): the base has the defaults
    for (Index tile = 0; tiling.by_lanes && tile < tiling.tiles; ++tile) {
      values[tile] = fold_lanes(&values[tile * lane_count], lane_count, Rule{});
    }
    for (Index count = tiling.tiles; count > 1; count = tiles_for(count)) {
      for (Index first = 0; first < count; first += tile_items) {
        std::array<State, lane_count> lanes;
        lanes.fill(Rule::none());
        for (Index row = first, end = std::min(first + tile_items, count); row < end; row += lane_count) {
          vector_loop(std::min(lane_count, end - row),
                      [&](Index lane) { lanes[lane] = Rule{}(lanes[lane], values[row + lane]); });
        }
        values[first / tile_items] = fold_lanes(lanes.data(), lane_count, Rule{});
      }
    }
    Rule::store(result, tiling.tiles != 0 ? values[0] : Rule::none());
  }

  typename A::pointer result;
  const Tiling& tiling;
  std::unique_ptr<State[]> values;  // of each tile, or of each of its lanes
};

/// Each thread that is running has a copy of the first bins. The rest, if any, are counted in place, with atomics.
template <BinsOutput A>
struct Tally<A> : NoWork {
  using R = typename A::Reducer;
  using T = typename R::value_type;

  /// It has cache lines of its own, and a large one has huge pages, which spare scattered counts a walk of the page
  /// table.
  struct Copy : Immovable {
    explicit Copy(Index size)
        : bytes{round_up((size * sizeof(T)) + 1, cache_line)},
          bins{static_cast<T*>(allocate_pages(bytes, cache_line))} {
      bins != nullptr ? void(std::fill_n(bins, size, T{})) : throw std::bad_alloc{};
    }
    ~Copy() { free_pages(bins, bytes); }

    std::size_t bytes;
    T* bins;
    std::unique_ptr<Copy> next;
  };

  explicit Tally(const TallyOptions<A>& options) noexcept
      : result{options.first}, own_size{std::min(result.size(), options.second.most_own_bins)} {}

  struct Bins {
    using IsCursor = void;

    struct Held {
      operator R&() noexcept { return reducer; }
      R reducer;
    };

    Held at(Index /*lane*/) const noexcept {
      return {KernelAccess::make<R>(own, own_size, result.data(), result.size(), nullptr)};
    }

    T* own;
    Index own_size;
    A result;
  };

  struct Share : NoWork, Immovable {
    explicit Share(Tally& whole) : tally{whole}, copy{whole.take()} {}

    ~Share() {
      const std::lock_guard lock{tally.idle_lock};
      copy->next = std::move(tally.idle);
      tally.idle = std::move(copy);
    }

    Bins cursor(Index /*tile*/, Index /*lane*/) const noexcept { return {copy->bins, tally.own_size, tally.result}; }

    Tally& tally;
    std::unique_ptr<Copy> copy;
  };

  [[gnu::noinline]] std::unique_ptr<Copy> take() {
    if (const std::lock_guard lock{idle_lock}; idle) {
      std::unique_ptr<Copy> copy = std::move(idle);
      idle = std::move(copy->next);
      return copy;
    }
    return std::make_unique<Copy>(own_size);
  }

  Index to_clear() const noexcept { return tiles_for(result.size() - own_size); }
  Index to_merge() const noexcept { return tiles_for(own_size); }

  void clear(Index begin, Index end) const noexcept {
    const auto bound = [&](Index tile) {
      return result.data() + std::min(own_size + (tile * tile_items), result.size());
    };
    std::fill(bound(begin), bound(end), T{});
  }

  void merge(Index begin, Index end) const noexcept {
    for (Index first = begin * tile_items; first < std::min(end * tile_items, own_size); first += tile_items) {
      const Index count = std::min(tile_items, own_size - first);
      T* sums = result.data() + first;
      std::fill_n(sums, count, T{});
      for (const Copy* copy = idle.get(); copy != nullptr; copy = copy->next.get()) {
        const T* bins = copy->bins + first;
        vector_loop(count, [=](Index bin) { sums[bin] = Add{}(sums[bin], bins[bin]); });
      }
    }
  }

  A result;
  Index own_size;
  SpinLock idle_lock;
  std::unique_ptr<Copy> idle;  // all of them, once the items have run
};

}  // namespace hetero::detail::cpu
