// The algorithms' kernels, which hetero::algorithm builds for GPUs. A group does a tile. Each kernel is a module to
// build, so only what speed depends on is a type, and the rest are arguments.
#pragma once

#include <cstdint>
#include <hetero/algorithm/detail/gpu_sort.hpp>
#include <hetero/algorithm/detail/tile.hpp>

namespace hetero::detail::algorithm {

HETERO_KERNEL_TEMPLATE(sum_values, T, (std::uint32_t, std::uint64_t, float, double), Index i, const T* values,
                       Sum<T>& total) {
  total += values[i];
}

/// What a GPU's thread loads at once.
template <class T>
struct alignas(16) Wide {
  static constexpr Index width = 16 / sizeof(T);

  T at[width];
};

/// Gives each tile's sum as a `Sum` would. A thread has `width` neighbouring lanes, so a group has as many tiles.
/// `values` is aligned as a `Wide` is.
HETERO_KERNEL_TEMPLATE(sum_tiles, T, (std::uint32_t, std::uint64_t, float, double),
                       Group<Index, Wide<T>[lane_count]> group, Index size, const T* values, T* sums) {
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

template <class T>
struct ScanTile {
  Rows<T> values;
  typename TileCarry<T>::Local carry;
};

HETERO_KERNEL_TEMPLATE(scan_values, T, (std::uint32_t, std::uint64_t, float, double), Group<Index, ScanTile<T>> group,
                       Phase phase, std::uint64_t* words, Index size, const T* in, T* out, bool inclusive) {
  Rows<T>& values = group.local().values;
  const auto load = [&](Index first, Index count) {
    load_tile(group, count, [&](Index i, bool inside) { values[i] = inside ? in[first + i] : T{}; });
  };
  const auto scan_row = [&](Index row) {
    T sum{};
    for (Index k = 0; k < row_items; ++k) {
      const T next = Add{}(sum, values.at(row, k));
      values.at(row, k) = inclusive ? next : sum;
      sum = next;
    }
    return sum;
  };
  const auto finish = [&](Index i, Index at, const auto& place) { out[at] = canonical(place(values[i])); };
  scan_tiles<T>(group, phase, words, size, group.local().carry, load, scan_row, finish);
}

/// Which of a tile's items are marked. Each byte starts as 0 or 1.
struct Marks : Rows<Byte> {
  /// Returns how many marks the row has, and notes in each item how many come before it.
  std::uint64_t count(Index row) noexcept {
    unsigned marks = 0;
    for (Index k = 0; k < row_items; ++k) {
      const unsigned own = at(row, k);
      at(row, k) = static_cast<Byte>(own + (2 * marks));
      marks += own;
    }
    return marks;
  }

  bool has(Index i) noexcept { return (*this)[i] % 2 != 0; }
  std::uint64_t earlier_in_row(Index i) noexcept { return (*this)[i] / 2U; }
};

/// Elements of 4 and 8 bytes are loaded with their flags, and wait here. Any other is a `Byte`, and is not.
template <class T>
struct CompactTile {
  static constexpr bool stages = sizeof(T) > 1;

  Marks kept;
  TileCarry<std::uint64_t>::Local carry;
  T values[stages ? tile_items : 1];
};

HETERO_KERNEL_TEMPLATE(compact_values, T, (Byte, std::uint32_t, std::uint64_t), Group<Index, CompactTile<T>> group,
                       Phase phase, std::uint64_t* words, Index size, const T* in, const Byte* flags, T* out,
                       std::uint64_t* count, unsigned unit, Index units) {
  CompactTile<T>& local = group.local();
  const auto load = [&](Index first, Index items) {
    load_tile(group, items, [&](Index i, bool inside) {
      local.kept[i] = inside && flags[first + i] != 0;
      if (local.stages && inside && phase != Phase::totals) {
        local.values[i] = in[first + i];
      }
    });
  };
  const auto finish = [&](Index i, Index at, const auto& place) {
    const std::uint64_t before = place(local.kept.earlier_in_row(i));
    if (local.kept.has(i)) {
      if constexpr (CompactTile<T>::stages) {
        out[before] = local.values[i];
      } else {
        move_element(out, before, in, at, unit, units);
      }
    }
    if (at + 1 == size) {
      *count = before + (local.kept.has(i) ? 1 : 0);
    }
  };
  const auto count_row = [&](Index row) { return local.kept.count(row); };
  scan_tiles<std::uint64_t>(group, phase, words, size, local.carry, load, count_row, finish);
}

/// A stretch of items: how many runs end in it, and the sum of the values after the last of those.
template <class T>
struct Runs {
  friend Runs operator+(const Runs& left, const Runs& right) noexcept {
    return {left.ended + right.ended, right.ended != 0 ? right.open : Add{}(left.open, right.open)};
  }

  std::uint64_t ended;
  T open;
};

template <class T>
struct RunsTile {
  Rows<T> values;
  typename TileCarry<Runs<T>>::Local carry;
  Marks ends;
};

// The largest of these, with the library's own share, fits a GPU that has 48 KiB.
static_assert(sizeof(RunsTile<double>) <= (44 * 1024) - 128);

HETERO_KERNEL_TEMPLATE(sum_runs, T, (std::uint32_t, std::uint64_t, float, double), Group<Index, RunsTile<T>> group,
                       Phase phase, std::uint64_t* words, Index size, const Byte* keys, const T* values, Byte* out_keys,
                       T* sums, std::uint64_t* runs, unsigned key_bytes) {
  RunsTile<T>& local = group.local();
  const auto load = [&](Index first, Index count) {
    const auto with = [&](const auto* typed) {
      load_tile(group, count, [&](Index i, bool inside) {
        const Index at = first + i;
        const bool last = at + 1 == size;
        local.values[i] = inside ? values[at] : T{};
        local.ends[i] = inside && (typed[at] != typed[last ? at : at + 1] || last);
      });
    };
    if (key_bytes == 4) {
      with(reinterpret_cast<const std::uint32_t*>(keys));
    } else {
      with(reinterpret_cast<const std::uint64_t*>(keys));
    }
  };
  const auto scan_row = [&](Index row) {
    T sum{};
    for (Index k = 0; k < row_items; ++k) {
      sum = Add{}(sum, local.values.at(row, k));
      local.values.at(row, k) = sum;
      sum = local.ends.at(row, k) != 0 ? T{} : sum;
    }
    return Runs<T>{local.ends.count(row), sum};
  };
  const auto finish = [&](Index i, Index at, const auto& place) {
    if (local.ends.has(i)) {
      const Runs<T> run = place(Runs<T>{local.ends.earlier_in_row(i), local.values[i]});
      sums[run.ended] = canonical(run.open);
      move_element(out_keys, run.ended, keys, at, key_bytes, 1);
      if (at + 1 == size) {
        *runs = run.ended + 1;
      }
    }
  };
  scan_tiles<Runs<T>>(group, phase, words, size, local.carry, load, scan_row, finish);
}

}  // namespace hetero::detail::algorithm
