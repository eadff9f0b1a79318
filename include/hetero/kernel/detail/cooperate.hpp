// How one of a GPU's groups runs its part of a kernel that takes a `Group` or a reducer. The host's side of this is
// backends/gpu/embedded_launch.hpp.
#pragma once

#if defined(HETERO_DETAIL_KERNELC)

#include <cstddef>
#include <hetero/kernel/detail/packet.hpp>
#include <hetero/kernel/group.hpp>
#include <hetero/kernel/reducers.hpp>

namespace hetero::detail {

/// Of local memory, which a kernel's histograms share.
inline constexpr std::size_t own_bins_bytes = 8 * 1024UL;

struct GroupState {
  const LaunchHeader& launch;
  /// This group's: a tile's number, or a `Group`'s index.
  Index3 position;
  std::size_t record_bytes;
  std::size_t histograms;
};

/// A thread's part in one argument. An ordinary one is only passed on.
template <class A>
struct Part {
  Part(const A& argument, const GroupState& /*group*/, std::size_t /*offset*/) : value{argument} {}
  const A& get() const noexcept { return value; }
  void begin() noexcept {}
  void end(Index /*record*/) noexcept {}
  void clear() noexcept {}
  void fold() noexcept {}

  const A& value;
};

template <FoldOutput A>
struct Part<A> {
  using R = typename A::Reducer;
  using T = typename R::value_type;

  /// `offset` is its place in a record.
  Part(const A& argument, const GroupState& state, std::size_t place)
      : result{argument.data()}, group{state}, offset{place}, reducer{KernelAccess::make<R>(RuleOf<R>::none())} {}

  R& get() noexcept { return reducer; }
  void begin() noexcept {}
  void clear() noexcept {}

  void fold() {
    GpuSteps::share(items_in(group.position.x, group.launch.end.x), [&](Index i) {
      StateOf<R> state;
      __builtin_memcpy(&state, word_at(group.launch.from, (group.position.x * tile_items) + i), sizeof state);
      KernelAccess::state(reducer) = RuleOf<R>{}(KernelAccess::state(reducer), state);
    });
  }

  void end(Index record) {
    const StateOf<R> state = GpuSteps::fold_lanes(KernelAccess::state(reducer), lane_count, RuleOf<R>{});
    if (GpuSteps::lane() == 0 && group.launch.to != nullptr) {
      __builtin_memcpy(const_cast<Word*>(word_at(group.launch.to, record)), &state, sizeof state);
    } else if (GpuSteps::lane() == 0) {
      RuleOf<R>::store(result, state);
    }
  }

  /// As a `Word`, so that a copy knows the alignment.
  const Word* word_at(const std::byte* records, Index record) const noexcept {
    return reinterpret_cast<const Word*>(records + (record * group.record_bytes) + offset);
  }

  T* result;
  const GroupState& group;
  std::size_t offset;
  R reducer;
};

/// A tile counts in local memory if the bins fit there, and then adds those that it used to the result.
template <BinsOutput A>
struct Part<A> {
  using R = typename A::Reducer;
  using T = typename R::value_type;

  /// `number` counts the histograms before it.
  Part(const A& argument, const GroupState& state, std::size_t number)
      : bins{argument},
        group{state},
        own{reinterpret_cast<T*>(local_memory() + (number * room(state)))},
        own_size{bins.size() <= room(state) / sizeof(T) ? bins.size() : 0},
        reducer{KernelAccess::make<R>(own, own_size, bins.data(), bins.size())} {}

  static std::size_t room(const GroupState& state) noexcept {
    return state.histograms != 0 ? own_bins_bytes / state.histograms / 8 * 8 : 0;
  }

  R& get() noexcept { return reducer; }
  void fold() noexcept {}

  void clear() {
    GpuSteps::share(items_in(group.position.x, bins.size()),
                    [&](Index i) { bins.data()[(group.position.x * tile_items) + i] = 0; });
  }

  void begin() {
    GpuSteps::share(own_size, [&](Index bin) { own[bin] = 0; });
    barrier();
  }

  void end(Index /*record*/) {
    barrier();
    GpuSteps::share(group.launch.pass == Pass::items ? own_size : 0, [&](Index bin) {
      if (own[bin] != 0) {
        atomic_add(bins.data() + bin, own[bin]);
      }
    });
  }

  A bins;
  const GroupState& group;
  T* own;
  Index own_size;
  R reducer;
};

template <class First, class Kernel, class... Args>
void run_items(const GroupState& group, const Kernel& kernel, Part<Args>&... parts) {
  using Item = typename ItemTraits<First>::Position;
  if constexpr (AnyGroup<First>) {
    const auto [x, y, z] = group.position;
    thread_state().counts = GpuSteps::lane() == 0;
    kernel(KernelAccess::make<First>(narrow_to<Item>(x, y, z), static_cast<void*>(local_memory()), HostSteps{nullptr}),
           parts.get()...);
  } else {
    const auto run = [&](Index count) {
      GpuSteps::walk<Item>(group.position.x * tile_items, count, group.launch.end,
                           [&](Item item) { kernel(item, parts.get()...); });
    };
    // A whole tile is a loop of known length, whose loads can all be in flight at once.
    const Index3& end = group.launch.end;
    const Index left = (std::same_as<Item, Index> ? end.x : end.x * end.y * end.z) - (group.position.x * tile_items);
    if (left >= tile_items) {
      run(tile_items);
    } else {
      run(left);
    }
  }
}

template <class First, class Kernel, class... Args>
void cooperate(const GroupState& group, const Kernel& kernel, Part<Args>... parts) {
  if ((BinsOutput<Args> || ...) && group.launch.pass == Pass::clear) {
    (parts.clear(), ...);
    return;
  }
  (parts.begin(), ...);
  Index record = group.position.x;
  if ((FoldOutput<Args> || ...) && group.launch.pass == Pass::fold) {
    (parts.fold(), ...);
  } else {
    run_items<First>(group, kernel, parts...);
    record += (group.position.y + (group.position.z * group.launch.end.y)) * group.launch.end.x;
  }
  (parts.end(record), ...);
}

}  // namespace hetero::detail

#endif
