// A GPU's scans, selections and sums by key. A group does a tile.
#pragma once

#include <hetero/algorithm/detail/sums.hpp>
#include <hetero/algorithm/detail/tile.hpp>

namespace hetero::detail::algorithm {

/// Where a tile's sums wait between its steps. Large ones are in the device's memory, at `spare`.
template <class T>
struct Cells {
  static constexpr bool are_local = sizeof(T) <= 8;

  T& at(Index i, Index first, T* spare) noexcept {
    if constexpr (are_local) {
      return rows[i];
    } else {
      return spare[first + i];
    }
  }

  /// Where `Op` has a zero, that stands beyond the end.
  template <class Op>
  void load(Index i, bool inside, const auto& in, Index first) {
    if constexpr (are_local && std::same_as<Op, Add>) {
      rows[i] = inside ? static_cast<T>(in[first + i]) : T{};
    } else if constexpr (are_local) {
      if (inside) {
        rows[i] = static_cast<T>(in[first + i]);
      }
    }
  }

  /// Calls `visit(k, cell, value)` along a row.
  template <class Op>
  void walk(Index row, const auto& in, Index first, Index size, T* spare, const auto& visit) {
    for (Index k = 0, at = first + (row * row_items); k < row_items; ++k, ++at) {
      if constexpr (are_local) {
        if (std::same_as<Op, Add> || at < size) {
          visit(k, &rows.at(row, k), T{rows.at(row, k)});
        }
      } else if (at < size) {
        visit(k, spare != nullptr ? spare + at : nullptr, static_cast<T>(in[at]));
      }
    }
  }

  std::conditional_t<are_local, Rows<T>, Byte> rows;
};

template <class T, class Op>
struct ScanTile {
  Cells<T> cells;
  typename TileCarry<typename Monoid<T, Op>::Sum, Monoid<T, Op>>::Local carry;
};

/// Each result begins with `start`, which is empty in an inclusive scan.
template <class In, class T, class Op>
struct ScanTiles : Kernel<Side::gpu, ScanTile<T, Op>> {
  using Adder = Monoid<T, Op>;
  using Sum = typename Adder::Sum;
  static constexpr const char* name = "scan_tiles";

  void operator()(const typename ScanTiles::Tile& group, Index size, Phase phase, std::uint64_t* words, In in, T* out,
                  Sum start, bool inclusive) const {
    Cells<T>& cells = group.local().cells;
    const auto load = [&](Index first, Index count) {
      load_tile(group, count, [&](Index i, bool inside) { cells.template load<Op>(i, inside, in, first); });
    };
    const auto scan_row = [&](Index row, Index first) {
      Sum sum{};
      // `out` may be `in`, which a later phase reads again.
      cells.template walk<Op>(row, in, first, size, phase != Phase::totals ? out : nullptr,
                              [&](Index k, T* cell, const T& value) {
                                const Sum before = std::exchange(sum, add(sum, Sum{value}));
                                if (cells.are_local || cell != nullptr) {
                                  *cell = Adder::value(inclusive || (k == 0 && !std::same_as<Op, Add>) ? sum : before);
                                }
                              });
      return sum;
    };
    const auto finish = [&](Index i, Index at, const auto& place) {
      const bool has_sum = std::same_as<Op, Add> || inclusive || i % row_items != 0;
      out[at] = Adder::result(add(start, place(has_sum ? Sum{cells.at(i, at - i, out)} : Sum{})));
    };
    scan_tiles<Sum>(group, phase, words, size, group.local().carry, add, load, scan_row, finish);
  }

  Adder add;
};

/// Small elements are loaded with their marks, and wait here.
template <class T>
struct SelectTile {
  static constexpr bool stages = sizeof(T) > 1 && sizeof(T) <= 8;

  Marks kept;
  TileCarry<Index, Add>::Local carry;
  std::conditional_t<stages, T[tile_items], Byte> values;
};

/// How `SelectTiles` copies. `Byte`s stand for elements of any size, which are `units` of `unit` bytes.
struct Selection {
  /// It takes those that are not to be kept, and puts them after the `count` that were.
  bool rest = false;
  unsigned unit = 1;
  Index units = 1;
};

/// Keeps the elements for which `keep(in, at, size, extra)` is true.
template <class In, class T, class Keep>
struct SelectTiles : Kernel<Side::gpu, SelectTile<T>> {
  static constexpr const char* name = "select_tiles";

  void operator()(const typename SelectTiles::Tile& group, Index size, Phase phase, std::uint64_t* words, In in,
                  const Byte* extra, T* out, Index* count, Selection how) const {
    SelectTile<T>& local = group.local();
    if (size == 0) {
      group.once([&] { *count = 0; });
      return;
    }
    const auto load = [&](Index first, Index items) {
      load_tile(group, items, [&](Index i, bool inside) {
        local.kept[i] = inside && keep(in, first + i, size, extra) != how.rest;
        if constexpr (SelectTile<T>::stages) {
          if (inside && phase != Phase::totals) {
            put(local.values[i], in[first + i]);
          }
        }
      });
    };
    const Index start = how.rest ? *count : 0;
    const auto finish = [&](Index i, Index at, const auto& place) {
      // A predicate that changes its mind could fill more than there is.
      if (const Index to = start + place(local.kept.earlier_in_row(i)); local.kept.has(i) && to < size) {
        if constexpr (SelectTile<T>::stages) {
          put(out[to], local.values[i]);
        } else if constexpr (std::same_as<In, const Byte*> && std::same_as<T, Byte>) {
          move_element(out, to, in, at, how.unit, how.units);
        } else {
          put(out[to], in[at]);
        }
      }
      if (at + 1 == size && !how.rest) {
        *count = place(local.kept.earlier_in_row(i)) + (local.kept.has(i) ? 1 : 0);
      }
    };
    const auto count_row = [&](Index row, Index /*first*/) { return local.kept.count(row); };
    scan_tiles<Index>(group, phase, words, size, local.carry, Add{}, load, count_row, finish);
  }

  Keep keep;
};

template <class T, class Op>
struct RunsTile {
  using Adder = AddRuns<Monoid<T, Op>>;

  Cells<T> cells;
  typename TileCarry<typename Adder::Sum, Adder>::Local carry;
  Marks ends;
};

// The largest that hetero::algorithm has, with the library's own share, fits a GPU that has 48 KiB.
static_assert(sizeof(RunsTile<double, Add>) <= (44 * 1024) - 128);

template <class Keys, class Key, class In, class T, class Op>
struct RunTiles : Kernel<Side::gpu, RunsTile<T, Op>> {
  using Values = Monoid<T, Op>;
  using Adder = AddRuns<Values>;
  using Sum = typename Adder::Sum;
  static constexpr const char* name = "run_tiles";

  void operator()(const typename RunTiles::Tile& group, Index size, Phase phase, std::uint64_t* words, Keys keys, In in,
                  Key* out_keys, T* out, Index* count, T* spare) const {
    RunsTile<T, Op>& local = group.local();
    if (size == 0) {
      group.once([&] { *count = 0; });
      return;
    }
    const auto load = [&](Index first, Index items) {
      load_tile(group, items, [&](Index i, bool inside) {
        const Index at = first + i;
        const bool last = at + 1 == size;
        local.cells.template load<Op>(i, inside, in, first);
        local.ends[i] = inside && (!Equal{}(keys[at], keys[last ? at : at + 1]) || last);
      });
    };
    const auto scan_row = [&](Index row, Index first) {
      typename Values::Sum sum{};
      local.cells.template walk<Op>(row, in, first, size, spare, [&](Index k, T* cell, const T& value) {
        sum = add.add(sum, Values::of(value));
        *cell = Values::value(sum);
        sum = local.ends.at(row, k) != 0 ? decltype(sum){} : sum;
      });
      return Sum{local.ends.count(row), sum};
    };
    const auto finish = [&](Index i, Index at, const auto& place) {
      if (local.ends.has(i)) {
        const Sum run = place(Sum{local.ends.earlier_in_row(i), local.cells.at(i, at - i, spare)});
        out[run.ended] = Values::result(run.open);
        end_run(run.ended, at, size, keys, out_keys, count);
      }
    };
    scan_tiles<Sum>(group, phase, words, size, local.carry, add, load, scan_row, finish);
  }

  Adder add;
};

}  // namespace hetero::detail::algorithm
