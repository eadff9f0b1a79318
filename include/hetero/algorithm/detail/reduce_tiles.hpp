// The kernels of a reduction. Each gives a result for each tile, in the order of a reducer.
#pragma once

#include <hetero/algorithm/detail/kernel.hpp>
#include <hetero/algorithm/detail/sequence.hpp>

namespace hetero::detail::algorithm {

/// `in` has the results of so many `levels` of tiles of the `size` elements.
template <class In, class T, class Op>
struct ReduceTiles : Kernel<Side::any> {
  static constexpr const char* name = "reduce";

  void operator()(const Tile& group, Index size, unsigned levels, In in, T* out) const {
    for (; levels != 0; --levels) {
      size = tiles_for(size);
    }
    const Index count = items_in(group.index, size);
    if (count == 0 && group.index != 0) {
      return;
    }
    // A tile's count of truths takes narrow lanes.
    using Lane = std::conditional_t<std::same_as<ValueAt<In>, bool> && std::same_as<Op, Add>, unsigned, T>;
    const auto item = [&](Index i) { return static_cast<Lane>(in[(group.index * tile_items) + i]); };
    // A whole tile is a loop of known length, whose loads can all be in flight at once.
    auto total =
        static_cast<T>(count == tile_items ? group.reduce(tile_items, op, item) : group.reduce(count, op, item));
    if constexpr (std::same_as<Op, Add>) {
      total = op(opaque(T{}), total);  // from +0, as a `Sum` is
    }
    group.once([&] { out[group.index] = total; });
  }

  Op op;
};

/// What a GPU's thread loads at once.
template <class T>
struct alignas(16) Wide {
  static constexpr Index width = 16 / sizeof(T);

  T at[width];
};

/// The first level of a sum of numbers. A thread has `width` neighbouring lanes, so a group has as many tiles. `values`
/// is aligned as a `Wide` is.
template <class T>
struct SumTiles : Kernel<Side::gpu, Wide<T>[lane_count]> {
  static constexpr const char* name = "sum_tiles";

  void operator()(const typename SumTiles::Tile& group, Index size, const T* values, T* sums) const {
    constexpr Index width = Wide<T>::width;
    group.for_each(lane_count, [&](Index thread) {
      const Index tile = (group.index * width) + (thread * width / lane_count);
      const Index first = (tile * tile_items) + (thread * width % lane_count);
      Wide<T> lanes{};
      const auto add = [&](const auto& load) {
        for (Index row = 0; row < tile_items; row += lane_count) {
          const Wide<T> loaded = load(first + row);
          for (Index k = 0; k < width; ++k) {
            lanes.at[k] = Add{}(lanes.at[k], loaded.at[k]);
          }
        }
      };
      if (items_in(tile, size) == tile_items) {
        add([&](Index at) { return *reinterpret_cast<const Wide<T>*>(values + at); });
      } else {
        add([&](Index at) {
          Wide<T> part;
          for (Index k = 0; k < width; ++k) {
            part.at[k] = at + k < size ? values[at + k] : T{};
          }
          return part;
        });
      }
      group.local()[thread] = lanes;
    });
    for (Index k = 0, tile = group.index * width; k < width && tile < tiles_for(size); ++k, ++tile) {
      const T sum = group.sum(
          lane_count, [&](Index lane) { return group.local()[((k * lane_count) + lane) / width].at[lane % width]; });
      group.once([&] { sums[tile] = sum; });
    }
  }
};

}  // namespace hetero::detail::algorithm
