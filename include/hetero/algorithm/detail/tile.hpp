// What the algorithms' kernels share: a tile in local memory, and a scan that goes from tile to tile.
#pragma once

#include <concepts>
#include <cstdint>
#include <hetero/kernel/define.hpp>
#include <hetero/kernel/group.hpp>
#include <hetero/kernel/reducers.hpp>

namespace hetero::detail::algorithm {

using Byte = unsigned char;

/// A tile, as a row of neighbours for each lane. The padding keeps the rows' starts in different banks of local memory.
template <class T>
struct Rows {
  static constexpr Index pitch = row_items + (sizeof(T) < 4 ? 4 / sizeof(T) : 1);

  T& operator[](Index i) noexcept { return at[i / row_items][i % row_items]; }

  T at[lane_count][pitch];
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

inline std::uint64_t load_key(const Byte* keys, Index i, unsigned bytes) noexcept {
  return bytes == 4 ? reinterpret_cast<const std::uint32_t*>(keys)[i] : reinterpret_cast<const std::uint64_t*>(keys)[i];
}

/// A step that replaces each of `at(0)` to `at(count - 1)` with the sum of those before it.
template <Summable T, AnyGroup G, std::invocable<Index> At>
void scan_in_place(const G& group, Index count, const At& at) {
  const auto add_row = [&](Index row, T sum, bool stores) {
    for (Index k = 0; k < row_items && (row * row_items) + k < count; ++k) {
      T& element = at((row * row_items) + k);
      const T value = element;
      if (stores) {
        element = sum;
      }
      sum = Add{}(sum, value);
    }
    return sum;
  };
  group.scan((count + row_items - 1) / row_items, [&](Index row) { return add_row(row, T{}, false); },
             [&](Index row, const T& before) { add_row(row, before, true); });
}

/// The launches of one kernel that make a scan. They pass sums on in scratch memory, the `words`.
enum class Phase : unsigned {
  totals,   // each group leaves its tile's total,
  offsets,  // one group turns those into the sums before each tile,
  results,  // and each group finishes its tile.
  clear,    // Or the words are set to zero,
  single,   // and each group waits for the totals of those before it.
  only      // A lone tile needs no words.
};

/// Of a scan over `size` items. In a single phase they hold a count of the groups that have started, and then each
/// tile's state.
constexpr Index carry_words(Index size) noexcept { return 1 + (2 * tiles_for(size)); }

/// Whether a scan of `T` can be a single phase. Only integers have a sum that does not depend on how far a group had to
/// look back. The device must also let `groups_may_wait`.
template <class T>
concept LooksBack = std::integral<T>;

/// The local memory of `scan_tiles`.
template <Summable T>
struct TileCarry {
  static constexpr Index window = 64;

  T before_row[lane_count];
  std::uint64_t ticket;
  std::uint64_t sums[window];
};

/// Tells later tiles this one's `total`, and returns the sum of the earlier ones. `sums` is a window of local memory.
template <std::integral T, AnyGroup G>
T look_back(const G& group, std::uint64_t* sums, std::uint64_t* states, Index tile, T total) {
  // A state is a word for each 32 bits of a sum. Each word has the kind above those, so that no fence is needed.
  constexpr Index state_words = sizeof(T) / 4;
  enum Kind : std::uint64_t { unknown, own_total, running_total };
  const auto publish = [&](std::uint64_t kind, std::uint64_t sum) {
    for (Index word = 0; word < state_words; ++word) {
      atomic_exchange(states + (tile * state_words) + word, (kind << 32U) | (sum >> (32 * word) & UINT32_MAX));
    }
  };
  const auto await = [&](Index other, std::uint64_t& sum) {
    for (std::uint64_t* state = states + (other * state_words);;) {
      const std::uint64_t low = AtomicBits<std::uint64_t>{state}.load();
      const std::uint64_t high = state_words == 2 ? AtomicBits<std::uint64_t>{state + 1}.load() : low;
      if (low >> 32U != unknown && low >> 32U == high >> 32U) {
        sum = (high << 32U) | (low & UINT32_MAX);
        return low >> 32U;
      }
    }
  };
  group.once([&] { publish(own_total, total); });
  T before = 0;
  for (Index end = tile; end != 0;) {
    const auto width = static_cast<unsigned>(end < TileCarry<T>::window ? end : TileCarry<T>::window);
    const auto distance = [&](Index back) {
      return await(end - 1 - back, sums[back]) == running_total ? static_cast<unsigned>(back) : width;
    };
    const unsigned nearest = group.reduce(width, [](unsigned a, unsigned b) { return a < b ? a : b; }, distance);
    before += group.sum(nearest < width ? nearest + 1 : width, [&](Index back) { return static_cast<T>(sums[back]); });
    end = nearest < width ? 0 : end - width;
  }
  group.once([&] { publish(running_total, before + total); });
  return before;
}

/// A group's part in one phase of a scan over `size` items. In what follows, `i` counts in the tile and `at` in all.
///
///   load(i, at)             brings an item into local memory; `at` may be beyond `size`
///   scan_row(row)           scans a row there, and returns its total
///   finish(i, at, place)    writes an item's results; `place(sum)` turns a sum in its row into one from the start
template <Summable T, AnyGroup G, std::invocable<Index, Index> Load, std::invocable<Index> ScanRow, class Finish>
void scan_tiles(const G& group, Phase phase, std::uint64_t* words, Index size, TileCarry<T>& carry, const Load& load,
                const ScanRow& scan_row, const Finish& finish) {
  T* totals = reinterpret_cast<T*>(words);
  Index tile = group.index;
  if (phase == Phase::offsets) {
    scan_in_place<T>(group, tiles_for(size), [&](Index i) -> T& { return totals[i]; });
    return;
  }
  if constexpr (LooksBack<T>) {
    if (phase == Phase::clear) {
      group.for_each(items_in(tile, carry_words(size)), [&](Index i) { words[(tile * tile_items) + i] = 0; });
      return;
    }
    if (groups_may_wait() &&
        phase == Phase::single) {  // tiles go to groups as they start, so that a group waits only for running ones
      group.once([&] { carry.ticket = atomic_add(words, 1); });
      tile = carry.ticket;
    }
  }
  group.for_each(tile_items, [&](Index i) { load(i, (tile * tile_items) + i); });
  const T total = group.scan(lane_count, scan_row, [&](Index row, const T& sum) { carry.before_row[row] = sum; });
  if (phase == Phase::totals) {
    group.once([&] { totals[tile] = total; });
    return;
  }
  T before = phase == Phase::results ? totals[tile] : T{};
  if constexpr (LooksBack<T>) {
    before =
        groups_may_wait() && phase == Phase::single ? look_back(group, carry.sums, words + 1, tile, total) : before;
  }
  group.for_each(items_in(tile, size), [&](Index i) {
    const auto place = [&](const T& sum) { return Add{}(before, Add{}(carry.before_row[i / row_items], sum)); };
    finish(i, (tile * tile_items) + i, place);
  });
}

/// Turns a key's bits into an unsigned number of the same order. For floating point that is `std::strong_order`.
template <std::unsigned_integral Bits>
struct KeyOrder {
  Bits operator()(Bits key) const noexcept { return key ^ ((key & sign) != 0 ? if_negative : sign); }

  /// The key's top bit, or 0 if it is unsigned.
  Bits sign;
  /// The bits to flip if that is set.
  Bits if_negative;
};

}  // namespace hetero::detail::algorithm
