// What the host keeps for each argument of a launch with reducers: a `Tally` for the whole run, and a `Share` for each
// piece that a thread takes. Those of an ordinary argument only pass it on.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/base/ref.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <hetero/kernel/detail/host_steps.hpp>
#include <hetero/kernel/reducers.hpp>
#include <mutex>
#include <type_traits>
#include <utility>
#include <vector>

namespace hetero::detail::host_code {

struct Tiling {
  /// Or groups, each of which is a tile to a reducer.
  Index tiles;
  /// Whether threads share a tile, lane by lane. Its lanes are then kept until the end.
  bool by_lanes;
  /// How many bins a thread may copy, so that the copies cost no more than the items do.
  Index most_own_bins;
  /// The most that run at once.
  Index threads;
};

/// Hands out a list's scratch memory, in parts that have cache lines of their own.
struct ScratchParts {
  template <class T>
  static std::size_t bytes_for(Index count, const Call& call) {
    constexpr std::size_t slack = std::max(alignof(T), cache_line);
    return count != 0 ? checked_sum(checked_product(count, sizeof(T), call), slack, call) : 0;
  }

  template <class T>
  T* take(Index count) noexcept {
    if (count == 0) {
      return nullptr;
    }
    std::byte* first = next + (-address_of(next) % std::max(alignof(T), cache_line));
    next = first + (count * sizeof(T));
    return reinterpret_cast<T*>(first);
  }

  std::byte* next;
};

template <class A>
struct TallyOptions {
  const A& argument;
  const Tiling& tiling;
  ScratchParts& scratch;
};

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
  explicit Tally(const TallyOptions<A>& options) noexcept : argument{options.argument} {}

  static std::size_t scratch_bytes(const A& /*argument*/, const Tiling& /*tiling*/, const Call& /*call*/) noexcept {
    return 0;
  }

  struct Share : NoWork {
    explicit Share(const Tally& tally) noexcept : argument{tally.argument} {}
    const A& cursor(Index /*tile*/, Index /*lane*/) const noexcept { return argument; }

    const A& argument;
  };

  /// A pointer may have been made for this run. Any other is the command's own, which a checked device may redirect.
  std::conditional_t<std::is_pointer_v<A>, A, const A&> argument;
};

/// A reducer that holds its own lane for as long as it lives.
template <AnyFold R>
class Lane : Immovable {
 public:
  using State = StateOf<R>;

  explicit Lane(State* own) noexcept : own_{own}, reducer_{KernelAccess::make<R>(*own)} {}

  ~Lane() {
    if (!spread_) {
      *own_ = KernelAccess::state(reducer_);
    }
  }

  operator R&() noexcept { return reducer_; }

  /// From now on it uses the lane that is `*running` after its own.
  void spread(const Index* running) noexcept {
    KernelAccess::spread(reducer_, own_, running);
    spread_ = true;
  }

 private:
  State* own_;
  R reducer_;
  bool spread_ = false;
};

template <FoldOutput A>
struct Tally<A> : NoWork {
  using R = typename A::Reducer;
  using State = StateOf<R>;
  using Rule = RuleOf<R>;

  explicit Tally(const TallyOptions<A>& options)
      : result{options.argument.data()},
        tiling{options.tiling},
        values{options.scratch.template take<State>(states_for(tiling))} {
    std::fill_n(values, tiling.by_lanes ? states_for(tiling) : 0, Rule::none());
  }

  static Index states_for(const Tiling& tiling) noexcept { return tiling.tiles * (tiling.by_lanes ? lane_count : 1); }

  static std::size_t scratch_bytes(const A& /*argument*/, const Tiling& tiling, const Call& call) {
    return ScratchParts::bytes_for<State>(states_for(tiling), call);
  }

  struct Lanes {
    using IsCursor = void;
    Lane<R> at(Index lane) const noexcept { return Lane<R>{first + lane}; }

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
  State* values;  // of each tile, or of each of its lanes
};

/// Each thread that is running has a copy of the first bins. The rest, if any, are counted in place, with atomics.
template <BinsOutput A>
struct Tally<A> : NoWork {
  using R = typename A::Reducer;
  using T = typename R::value_type;

  explicit Tally(const TallyOptions<A>& options)
      : result{options.argument},
        own_size{own_size_for(result, options.tiling)},
        unused{options.scratch.template take<T>(options.tiling.threads * stride_for(own_size))} {
    idle.reserve(options.tiling.threads);
  }

  static Index own_size_for(const A& bins, const Tiling& tiling) noexcept {
    return std::min(bins.size(), tiling.most_own_bins);
  }

  /// Copies lie a page apart. Any closer, a processor's prefetcher would fetch the lines that another is counting in.
  static Index stride_for(Index bins) noexcept {
    return bins != 0 ? round_up(bins, cache_line / sizeof(T)) + (4 * kib / sizeof(T)) : 0;
  }

  static std::size_t scratch_bytes(const A& bins, const Tiling& tiling, const Call& call) {
    return ScratchParts::bytes_for<T>(tiling.threads * stride_for(own_size_for(bins, tiling)), call);
  }

  struct Bins {
    using IsCursor = void;

    struct Held {
      operator R&() noexcept { return reducer; }
      R reducer;
    };

    Held at(Index /*lane*/) const noexcept {
      return {KernelAccess::make<R>(own, own_size, result.data(), result.size())};
    }

    T* own;
    Index own_size;
    A result;
  };

  struct Share : NoWork, Immovable {
    explicit Share(Tally& whole) noexcept : tally{whole}, copy{whole.take()} {}

    ~Share() {
      const std::lock_guard lock{tally.idle_lock};
      tally.idle.push_back(copy);
    }

    Bins cursor(Index /*tile*/, Index /*lane*/) const noexcept { return {copy, tally.own_size, tally.result}; }

    Tally& tally;
    T* copy;
  };

  [[gnu::noinline]] T* take() noexcept {
    std::unique_lock lock{idle_lock};
    if (!idle.empty()) {
      T* copy = idle.back();
      idle.pop_back();
      return copy;
    }
    T* copy = std::exchange(unused, unused + stride_for(own_size));
    lock.unlock();
    std::fill_n(copy, own_size, T{});
    return copy;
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
      for (const T* copy : idle) {
        const T* bins = copy + first;
        vector_loop(count, [=](Index bin) { sums[bin] = Add{}(sums[bin], bins[bin]); });
      }
    }
  }

  A result;
  Index own_size;
  T* unused;  // the room for the copies that no thread has needed yet
  SpinLock idle_lock;
  std::vector<T*> idle;  // all the others, once the items have run
};

}  // namespace hetero::detail::host_code
