// What the GPUs' kernels share: a tile in local memory, and a scan that goes from tile to tile.
#pragma once

#include <concepts>
#include <cstdint>
#include <hetero/algorithm/detail/carry.hpp>

namespace hetero::detail::algorithm {

/// A tile, which is read both by neighbouring lanes and as a row of neighbours for each lane. A gap after each turn of
/// local memory's banks, which are as many as a sub-group's threads, keeps either way free of conflicts.
template <class T>
struct Rows {
  static constexpr Index gap = sizeof(T) < 4 ? 4 / sizeof(T) : 1;

  T& operator[](Index i) noexcept {
    return items[i + (i / (sizeof(T) > 4 ? row_items : sub_group_size() * gap) * gap)];
  }
  T& at(Index row, Index k) noexcept { return (&(*this)[row * row_items])[k]; }

  T items[tile_items + lane_count];
};

/// Copies an element that is `units` of `unit` bytes: 1, 4 or 8.
inline void move_element(Byte* to, Index to_index, const Byte* from, Index from_index, unsigned unit, Index units) {
  const auto move = [&]<class Unit>(Unit* first) {
    for (Index part = 0; part < units; ++part) {
      first[(to_index * units) + part] = reinterpret_cast<const Unit*>(from)[(from_index * units) + part];
    }
  };
  if (unit == 4) {
    move(reinterpret_cast<std::uint32_t*>(to));
  } else if (unit == 8) {
    move(reinterpret_cast<std::uint64_t*>(to));
  } else {
    move(to);
  }
}

/// A step that calls `load(i, i < count)` for each item of a tile. A whole tile has no test, so that all its loads can
/// be in flight at once.
template <Index Items = tile_items, AnyGroup G, std::invocable<Index, bool> Load>
void load_tile(const G& group, Index count, const Load& load) {
  if (count == Items) {
    group.for_each(Items, [&](Index i) { load(i, true); });
  } else {
    group.for_each(Items, [&](Index i) { load(i, i < count); });
  }
}

/// A group's part in one phase of a scan over `size` items. In what follows, `i` counts in the tile and `at` in all.
///
///   load(first, count)      a step that brings the tile into local memory
///   scan_row(row, first)    scans a row there, and returns its total
///   finish(i, at, place)    writes an item's results; `place(sum)` turns a sum in its row into one from the start
template <class T, class Op, AnyGroup G, std::invocable<Index, Index> Load, std::invocable<Index, Index> ScanRow,
          class Finish>
void scan_tiles(const G& group, Phase phase, std::uint64_t* words, Index size, typename TileCarry<T, Op>::Local& local,
                const Op& add, const Load& load, const ScanRow& scan_row, const Finish& finish) {
  const TileCarry<T, Op> carry{phase, words, size, add};
  if (phase == Phase::offsets) {
    carry.add_up_blocks(group);
    return;
  }
  if (groups_may_wait() && phase == Phase::clear) {
    carry.clear(group, size);
    return;
  }
  const Index tile = carry.take_tile(group, local);
  const Index first = tile * tile_items;
  if (first >= size) {
    return;
  }
  load(first, items_in(tile, size));
  T* before_row = carry.before_rows(local, tile);
  const T total = group.scan(
      lane_count, [&](Index row) { return scan_row(row, first); },
      [&](Index row, const T& sum) { before_row[row] = sum; }, add);
  if (phase == Phase::totals) {
    group.once([&] { carry.publish(tile, total); });
    return;
  }
  const T before = carry.look_back(group, local, tile, total);
  group.for_each(items_in(tile, size), [&](Index i) {
    finish(i, first + i, [&](const T& sum) { return add(before, add(before_row[i / row_items], sum)); });
  });
}

/// Which of a tile's items are marked. Each byte starts as 0 or 1.
struct Marks : Rows<Byte> {
  /// Returns how many marks the row has, and notes in each item how many come before it.
  Index count(Index row) noexcept {
    unsigned marks = 0;
    for (Index k = 0; k < row_items; ++k) {
      const unsigned own = at(row, k);
      at(row, k) = static_cast<Byte>(own + (2 * marks));
      marks += own;
    }
    return marks;
  }

  bool has(Index i) noexcept { return (*this)[i] % 2 != 0; }
  Index earlier_in_row(Index i) noexcept { return (*this)[i] / 2U; }
};

}  // namespace hetero::detail::algorithm
