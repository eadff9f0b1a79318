// The algorithms' kernels, which hetero::algorithm builds for GPUs. A group does a tile. Each kernel is a module to
// build, so sizes and kinds of key are arguments and not types.
#pragma once

#include <cstdint>
#include <hetero/algorithm/detail/tile.hpp>

namespace hetero::detail::algorithm {

HETERO_KERNEL_TEMPLATE(sum_values, T, (std::uint32_t, std::uint64_t, float, double), Index i, const T* values,
                       Sum<T>& total) {
  total += values[i];
}

template <class T>
struct ScanTile {
  Rows<T> values;
  TileCarry<T> carry;
};

HETERO_KERNEL_TEMPLATE(scan_values, T, (std::uint32_t, std::uint64_t, float, double), Group<Index, ScanTile<T>> group,
                       Phase phase, std::uint64_t* words, Index size, const T* in, T* out, bool inclusive) {
  Rows<T>& values = group.local().values;
  const auto load = [&](Index i, Index at) { values[i] = at < size ? in[at] : T{}; };
  const auto scan_row = [&](Index row) {
    T sum{};
    for (Index k = 0; k < row_items; ++k) {
      const T next = Add{}(sum, values.at[row][k]);
      values.at[row][k] = inclusive ? next : sum;
      sum = next;
    }
    return sum;
  };
  const auto finish = [&](Index i, Index at, const auto& place) { out[at] = canonical(place(values[i])); };
  scan_tiles(group, phase, words, size, group.local().carry, load, scan_row, finish);
}

/// Which of a tile's items are marked. Each byte starts as 0 or 1.
struct Marks : Rows<Byte> {
  /// Returns how many marks the row has, and notes in each item how many come before it.
  std::uint64_t count(Index row) noexcept {
    unsigned marks = 0;
    for (Index k = 0; k < row_items; ++k) {
      const unsigned own = at[row][k];
      at[row][k] = static_cast<Byte>(own + (2 * marks));
      marks += own;
    }
    return marks;
  }

  bool has(Index i) noexcept { return (*this)[i] % 2 != 0; }
  std::uint64_t earlier_in_row(Index i) noexcept { return (*this)[i] / 2U; }
};

struct CompactTile {
  Marks kept;
  TileCarry<std::uint64_t> carry;
};

HETERO_KERNEL(compact_values, Group<Index, CompactTile> group, Phase phase, std::uint64_t* words, Index size,
              const Byte* in, const Byte* flags, Byte* out, std::uint64_t* count, unsigned unit, Index units) {
  Marks& kept = group.local().kept;
  const auto load = [&](Index i, Index at) { kept[i] = at < size && flags[at] != 0; };
  const auto finish = [&](Index i, Index at, const auto& place) {
    const std::uint64_t before = place(kept.earlier_in_row(i));
    if (kept.has(i)) {
      move_element(out, before, in, at, unit, units);
    }
    if (at + 1 == size) {
      *count = before + (kept.has(i) ? 1 : 0);
    }
  };
  scan_tiles(group, phase, words, size, group.local().carry, load, [&](Index row) { return kept.count(row); }, finish);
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
  TileCarry<Runs<T>> carry;
  Marks ends;
};

// The largest of these, with the library's own share, fits a GPU that has 48 KiB.
static_assert(sizeof(RunsTile<double>) <= (44 * 1024) - 128);

HETERO_KERNEL_TEMPLATE(sum_runs, T, (std::uint32_t, std::uint64_t, float, double), Group<Index, RunsTile<T>> group,
                       Phase phase, std::uint64_t* words, Index size, const Byte* keys, const T* values, Byte* out_keys,
                       T* sums, std::uint64_t* runs, unsigned key_bytes) {
  RunsTile<T>& local = group.local();
  const auto load = [&](Index i, Index at) {
    local.values[i] = at < size ? values[at] : T{};
    local.ends[i] = at < size && (at + 1 == size || load_key(keys, at, key_bytes) != load_key(keys, at + 1, key_bytes));
  };
  const auto scan_row = [&](Index row) {
    T sum{};
    for (Index k = 0; k < row_items; ++k) {
      sum = Add{}(sum, local.values.at[row][k]);
      local.values.at[row][k] = sum;
      sum = local.ends.at[row][k] != 0 ? T{} : sum;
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
  scan_tiles(group, phase, words, size, local.carry, load, scan_row, finish);
}

// A sort goes byte by byte, from the lowest. Its table has a row for each value of a byte, and a column for each tile.
inline constexpr Index digits = 256;

inline Byte digit_of(std::uint64_t key, std::uint64_t sign, std::uint64_t if_negative, unsigned byte) noexcept {
  return static_cast<Byte>(KeyOrder<std::uint64_t>{sign, if_negative}(key) >> (8 * byte));
}

HETERO_KERNEL(count_digits, Group<Index, unsigned[digits]> group, Index size, const Byte* keys, unsigned key_bytes,
              std::uint64_t sign, std::uint64_t if_negative, unsigned byte, std::uint64_t* table) {
  unsigned* counts = group.local();
  group.for_each(digits, [&](Index digit) { counts[digit] = 0; });
  group.for_each(items_in(group.index, size), [&](Index i) {
    atomic_add(counts + digit_of(load_key(keys, (group.index * tile_items) + i, key_bytes), sign, if_negative, byte),
               1);
  });
  group.for_each(digits, [&](Index digit) { table[(digit * tiles_for(size)) + group.index] = counts[digit]; });
}

struct SortTile {
  Byte digit[tile_items];
  /// Positions in the tile. The first ends in the order of their digits.
  Rows<std::uint16_t> order[2];
  /// One for each value of half a digit, in each lane.
  Rows<std::uint16_t> counters;
  /// From a place in `order` to one in the result.
  std::uint64_t shift[digits];
};

/// A stable sort of `order` by half a digit, in which each lane counts its own row.
template <AnyGroup G>
void sort_by_half(const G& group, SortTile& local, unsigned half) {
  constexpr Index values = 16;
  const auto counter = [&](Index row, Index k) -> std::uint16_t& {
    const unsigned digit = local.digit[local.order[half].at[row][k]];
    return local.counters[((digit >> (4 * half)) % values * lane_count) + row];
  };
  group.for_each(lane_count, [&](Index row) {
    for (Index value = 0; value < values; ++value) {
      local.counters[(value * lane_count) + row] = 0;
    }
    for (Index k = 0; k < row_items; ++k) {
      ++counter(row, k);
    }
  });
  scan_in_place<std::uint16_t>(group, tile_items, [&](Index i) -> std::uint16_t& { return local.counters[i]; });
  group.for_each(lane_count, [&](Index row) {
    for (Index k = 0; k < row_items; ++k) {
      local.order[1 - half][counter(row, k)++] = local.order[half].at[row][k];
    }
  });
}

/// The table has been scanned. The tile is sorted first, so that neighbouring lanes write neighbouring places.
HETERO_KERNEL(move_by_digit, Group<Index, SortTile> group, Index size, const Byte* keys, unsigned key_bytes,
              std::uint64_t sign, std::uint64_t if_negative, unsigned byte, const std::uint64_t* table, Byte* out_keys,
              const Byte* values, Byte* out_values, unsigned unit, Index units) {
  SortTile& local = group.local();
  const Index first = group.index * tile_items;
  const Index count = items_in(group.index, size);
  group.for_each(tile_items, [&](Index i) {
    local.digit[i] = i < count ? digit_of(load_key(keys, first + i, key_bytes), sign, if_negative, byte) : digits - 1;
    local.order[0][i] = static_cast<std::uint16_t>(i);
  });
  for (unsigned half = 0; half < 2; ++half) {
    sort_by_half(group, local, half);
  }
  group.for_each(count, [&](Index place) {
    const Byte digit = local.digit[local.order[0][place]];
    if (place == 0 || digit != local.digit[local.order[0][place - 1]]) {
      local.shift[digit] = table[(digit * tiles_for(size)) + group.index] - place;
    }
  });
  group.for_each(count, [&](Index place) {
    const Index i = local.order[0][place];
    const Index to = local.shift[local.digit[i]] + place;
    move_element(out_keys, to, keys, first + i, key_bytes, 1);
    move_element(out_values, to, values, first + i, unit, units);
  });
}

}  // namespace hetero::detail::algorithm
