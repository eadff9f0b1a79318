// How one of a GPU's groups runs its part of a kernel that takes a `Group` or a reducer. The host's side of this is
// backends/gpu/passes.hpp.
#pragma once

#if defined(HETERO_DETAIL_DEVICE)

#include <cstddef>
#include <hetero/kernel/detail/packet.hpp>
#include <hetero/kernel/group.hpp>
#include <hetero/kernel/reducers.hpp>

namespace hetero::detail {

/// Of local memory, which a kernel's histograms share.
inline constexpr std::size_t own_bins_bytes = 8 * 1024UL;

struct GroupState {
  Pass pass;
  /// In the fold pass, `x` is the number of records.
  Index3 range;
  /// This group's: a tile's number, or a `Group`'s index.
  Index3 position;
  /// The records of the pass before, and those of this one. The last pass has none, and writes the results.
  const char* from;
  char* to;
  std::size_t record_bytes;
  /// The local memory beside that of `steps`.
  char* local;
  std::size_t histograms;
  bool counts;
  Steps steps;
};

/// A thread's part in one argument. An ordinary one is only passed on.
template <class A>
struct Part {
  Part(const A& argument, GroupState& /*group*/, std::size_t /*offset*/) : value{argument} {}
  A& get() noexcept { return value; }
  void begin() noexcept {}
  void end(Index /*record*/) noexcept {}
  void clear() noexcept {}
  void fold() noexcept {}

  A value;
};

template <FoldOutput A>
struct Part<A> {
  using R = typename A::Reducer;
  using T = typename R::value_type;

  /// `offset` is its place in a record.
  Part(const A& argument, GroupState& state, std::size_t place)
      : result{argument.data()},
        group{state},
        offset{place},
        reducer{KernelAccess::make<R>(RuleOf<R>::none(), &state.counts)} {}

  R& get() noexcept { return reducer; }
  void begin() noexcept {}
  void clear() noexcept {}

  void fold() {
    Steps::share(items_in(group.position.x, group.range.x), [&](Index i) {
      StateOf<R> state;
      __builtin_memcpy(&state, word_at(group.from, (group.position.x * tile_items) + i), sizeof state);
      KernelAccess::state(reducer) = RuleOf<R>{}(KernelAccess::state(reducer), state);
    });
  }

  void end(Index record) {
    const StateOf<R> state = group.steps.fold_lanes(KernelAccess::state(reducer), lane_count, RuleOf<R>{});
    if (Steps::lane() == 0 && group.to != nullptr) {
      __builtin_memcpy(const_cast<Word*>(word_at(group.to, record)), &state, sizeof state);
    } else if (Steps::lane() == 0) {
      RuleOf<R>::store(result, state);
    }
  }

  /// As a `Word`, so that a copy knows the alignment.
  const Word* word_at(const char* records, Index record) const noexcept {
    return reinterpret_cast<const Word*>(records + (record * group.record_bytes) + offset);
  }

  T* result;
  GroupState& group;
  std::size_t offset;
  R reducer;
};

/// A tile counts in local memory if the bins fit there, and then adds those that it used to the result.
template <BinsOutput A>
struct Part<A> {
  using R = typename A::Reducer;
  using T = typename R::value_type;

  /// `number` counts the histograms before it.
  Part(const A& argument, GroupState& state, std::size_t number)
      : bins{argument},
        group{state},
        own{reinterpret_cast<T*>(state.local + (number * room(state)))},
        own_size{bins.size() <= room(state) / sizeof(T) ? bins.size() : 0},
        reducer{KernelAccess::make<R>(own, own_size, bins.data(), bins.size(), &state.counts)} {}

  static std::size_t room(const GroupState& state) noexcept {
    return state.histograms != 0 ? own_bins_bytes / state.histograms / 8 * 8 : 0;
  }

  R& get() noexcept { return reducer; }
  void fold() noexcept {}

  void clear() {
    Steps::share(items_in(group.position.x, bins.size()),
                 [&](Index i) { bins.data()[(group.position.x * tile_items) + i] = 0; });
  }

  void begin() {
    Steps::share(own_size, [&](Index bin) { own[bin] = 0; });
    hetero_barrier();
  }

  void end(Index /*record*/) {
    hetero_barrier();
    Steps::share(group.pass == Pass::items ? own_size : 0, [&](Index bin) {
      if (own[bin] != 0) {
        atomic_add(bins.data() + bin, own[bin]);
      }
    });
  }

  A bins;
  GroupState& group;
  T* own;
  Index own_size;
  R reducer;
};

template <class Body, class First, class... Args>
void run_items(GroupState& group, Part<Args>&... parts) {
  using Item = typename ItemTraits<First>::Position;
  if constexpr (AnyGroup<First>) {
    const auto [x, y, z] = group.position;
    group.counts = Steps::lane() == 0;
    Body::hetero_run(KernelAccess::make<First>(narrow_to<Item>(x, y, z), static_cast<void*>(group.local), group.steps),
                     parts.get()...);
  } else {
    const auto item = [&](Index i) {
      Body::hetero_run(item_at<Item>((group.position.x * tile_items) + i, group.range), parts.get()...);
    };
    // A whole tile is a loop of known length, whose loads can all be in flight at once.
    const Index count = items_in(group.position.x, group.range.x * group.range.y * group.range.z);
    if (count == tile_items) {
      Steps::share(tile_items, item);
    } else {
      Steps::share(count, item);
    }
  }
}

template <class Body, class First, class... Args>
void cooperate(GroupState& group, Part<Args>... parts) {
  if ((BinsOutput<Args> || ...) && group.pass == Pass::clear) {
    (parts.clear(), ...);
    return;
  }
  (parts.begin(), ...);
  Index record = group.position.x;
  if ((FoldOutput<Args> || ...) && group.pass == Pass::fold) {
    (parts.fold(), ...);
  } else {
    run_items<Body, First>(group, parts...);
    record += (group.position.y + (group.position.z * group.range.y)) * group.range.x;
  }
  (parts.end(record), ...);
}

}  // namespace hetero::detail

#endif
