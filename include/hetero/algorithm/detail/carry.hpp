// What one tile of a scan tells the later ones.
#pragma once

#include <cstdint>
#include <hetero/algorithm/detail/kernel.hpp>
#include <hetero/kernel/atomic.hpp>

namespace hetero::detail::algorithm {

/// The launches of one kernel that make a scan. They pass sums on in scratch memory, the `words`.
enum class Phase : unsigned {
  totals,   // each group leaves its tile's total,
  offsets,  // one group adds up the blocks, if there are several,
  results,  // and each group finishes its tile.
  clear,    // Or the words are set to zero,
  single,   // and each group waits for the totals of those before it.
  only      // A lone tile needs no words.
};

/// How the tiles of a scan pass on their sums. Each 256 tiles are a block. A tile needs the totals of the earlier ones
/// in its block, and the sum before that block. However long it waits for those, it adds them in one order.
///
/// The words are a count of the groups that have started, each tile's total, and the sum before each block. Each word
/// of a sum has 32 of its bits and a flag, so that no fence is needed. `T{}` is the identity of `Op`.
template <class T, Combines<T> Op>
class TileCarry {
  /// Larger sums of rows lie before the words.
  static constexpr bool rows_are_local = sizeof(T) <= 128;

 public:
  struct Local {
    T before_row[rows_are_local ? lane_count : 1];
    /// In a block too, 16 tiles are a row. These are the totals in this tile's row.
    T in_row[row_items];
    T before_block;
    T before_tile;
    std::uint64_t ticket;
  };

  static constexpr Index words_for(Index size) noexcept {
    return 1 + ((tiles_for(size) + (tiles_for(size) / lane_count) + 1) * parts);
  }

  static constexpr Index row_words_for(Index size) noexcept {
    return rows_are_local ? 0 : tiles_for(size) * lane_count * sizeof(T) / sizeof(std::uint64_t);
  }

  /// In words.
  static constexpr Index scratch_for(Index size) noexcept {
    return row_words_for(size) + (size > tile_items ? words_for(size) : 0);
  }

  TileCarry(Phase phase, std::uint64_t* scratch, Index size, const Op& add) noexcept
      : add_{add},
        waits_{groups_may_wait() && phase == Phase::single},
        scratch_{scratch},
        words_{scratch + row_words_for(size)},
        tiles_{tiles_for(size)} {}

  /// The sum before each row, from the start of its tile.
  T* before_rows(Local& local, Index tile) const noexcept {
    return rows_are_local ? local.before_row : reinterpret_cast<T*>(scratch_) + (tile * lane_count);
  }

  template <AnyGroup G>
  void clear(const G& group, Index size) const {
    group.for_each(items_in(group.index, words_for(size)),
                   [&](Index i) { words_[(group.index * tile_items) + i] = 0; });
  }

  /// Where groups wait, tiles go to them as they start, so that a group waits only for running ones.
  template <AnyGroup G>
  Index take_tile(const G& group, Local& local) const {
    if (!waits_) {
      return group.index;
    }
    group.once([&] { local.ticket = atomic_add(words_, 1); });
    return local.ticket;
  }

  void publish(Index place, const T& sum) const noexcept {
    std::uint32_t bits[parts]{};
    __builtin_memcpy(bits, &sum, sizeof sum);
    for (Index part = 0; part < parts; ++part) {
      if (std::uint64_t* word = words_ + 1 + (place * parts) + part; waits_) {
        AtomicBits<std::uint64_t>{word}.store(flag | bits[part]);
      } else {
        *word = flag | bits[part];
      }
    }
  }

  template <AnyGroup G>
  void add_up_blocks(const G& group) const {
    T before{};
    for (Index end = lane_count; end < tiles_; end += lane_count) {
      const auto total = [&](Index i) { return await(end - lane_count + i); };
      before = add_(before, group.scan(lane_count, total, [](Index /*i*/, const T& /*sum*/) {}, add_));
      group.once([&] { publish(tiles_ + (end / lane_count), before); });
    }
  }

  /// The sum of the tiles before `tile`, whose own is `total`.
  template <AnyGroup G>
  T look_back(const G& group, Local& local, Index tile, const T& total) const {
    const Index block = tile / lane_count;
    const Index own = tile % lane_count;
    const Index row_start = own - (own % row_items);
    if (waits_) {
      group.once([&] { publish(tile, total); });
    }
    const auto take = [&](Index i) {
      const T found = i == own && block == 0 ? T{} : await(i == own ? tiles_ + block : tile - own + i);
      if (i >= row_start) {
        (i == own ? local.before_block : local.in_row[i - row_start]) = found;
      }
      return i == own ? T{total} : T{found};
    };
    const T of_block = group.scan(
        own + 1, take,
        [&](Index i, const T& sum) {
          if (i == row_start) {
            local.before_tile = add_(local.before_block, sum);
            // Each sum is stored, so that no flag lets a compiler reorder them.
            for (Index k = 0; k < own % row_items; ++k) {
              local.before_tile = local.in_row[k] = add_(local.before_tile, local.in_row[k]);
            }
          }
        },
        add_);
    if (waits_ && own + 1 == lane_count) {
      group.once([&] { publish(tiles_ + block + 1, add_(local.before_block, of_block)); });
    }
    return local.before_tile;
  }

 private:
  static constexpr Index parts = (sizeof(T) + 3) / 4;
  static constexpr std::uint64_t flag = std::uint64_t{1} << 32U;

  T await(Index place) const noexcept {
    std::uint32_t bits[parts];
    for (std::uint64_t flags = 0; flags == 0;) {
      if (waits_ && launch_failed()) {
        return T{};
      }
      flags = flag;
      for (Index part = 0; part < parts; ++part) {
        std::uint64_t* word = words_ + 1 + (place * parts) + part;
        const std::uint64_t found = waits_ ? AtomicBits<std::uint64_t>{word}.load() : *word | flag;
        flags &= found;
        bits[part] = static_cast<std::uint32_t>(found);
      }
    }
    T sum;
    __builtin_memcpy(static_cast<void*>(&sum), bits, sizeof sum);
    return sum;
  }

  const Op& add_;
  bool waits_;
  std::uint64_t* scratch_;
  std::uint64_t* words_;
  Index tiles_;
};

}  // namespace hetero::detail::algorithm
