// A GPU's radix sort, byte by byte from the lowest. A tile learns where its keys of each digit go in one of three ways:
//
//   Phase::only     It is the only tile.
//   Phase::single   It waits for the counts of the tiles before it, so each key moves once for each byte and is counted
//                   once in all. That is the design of CUB's Onesweep.
//   Phase::results  From a table, with a row for each digit and a column for each tile, which has been scanned.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <hetero/algorithm/detail/order.hpp>
#include <hetero/algorithm/detail/tile.hpp>
#include <utility>

namespace hetero::detail::algorithm {

inline constexpr unsigned digits = 256;

template <std::unsigned_integral Key>
struct SortPass {
  /// What a thread holds, and a tile.
  static constexpr unsigned each = 64 / sizeof(Key);
  static constexpr unsigned items = each * lane_count;
  /// How many tiles a group counts before a single phase.
  static constexpr Index span = 8;

  static Index items_of(Index tile, Index size) noexcept {
    return tile * items >= size ? 0 : std::min<Index>(size - (tile * items), items);
  }

  /// In halves, as some GPUs have no shift of 8 bytes.
  unsigned digit(Key key, unsigned of_byte) const noexcept {
    const std::uint64_t ordered = order(key);
    const auto half = static_cast<std::uint32_t>(sizeof(Key) == 8 && of_byte >= 4 ? ordered >> 32U : ordered);
    return (half >> (of_byte % 4 * 8)) % digits;
  }

  // The words of a single phase: for each byte, the groups that have started and each digit's count; and then each
  // tile's state for each digit.
  static constexpr Index counts_at(Index of_byte) noexcept { return (1 + of_byte) * digits; }
  static constexpr Index states_at(Index tile) noexcept { return counts_at(sizeof(Key) + tile); }

  /// Enough for the most keys that there may be.
  Index tiles;
  KeyOrder<Key> order;
  Phase phase;
  unsigned byte;
};

/// A state is a count of this many bits, under a tag.
inline constexpr unsigned count_bits = 30;

/// Before `Phase::results`, writes a column of the table. Before `Phase::single`, adds to the counts of all bytes, and
/// clears the tiles' states; `Phase::clear` comes before that.
template <class Key>
struct CountDigits : Kernel<Side::gpu, unsigned[sizeof(Key) * digits]> {
  static constexpr const char* name = "count_digits";

  void operator()(const typename CountDigits::Tile& group, Index size, SortPass<Key> pass, const Key* keys,
                  std::uint64_t* table, std::uint32_t* words) const {
    unsigned* counts = group.local();
    const auto count = [&](Index tile, unsigned first_byte, unsigned bytes) {
      load_tile<SortPass<Key>::items>(group, pass.items_of(tile, size), [&](Index i, bool inside) {
        const Key key = inside ? keys[(tile * pass.items) + i] : 0;
        for (unsigned k = 0; inside && k < bytes; ++k) {
          atomic_add(&counts[(k * digits) + pass.digit(key, first_byte + k)], 1);
        }
      });
    };
    group.for_each(sizeof(Key) * digits, [&](Index i) { counts[i] = 0; });
    if (!groups_may_wait() || pass.phase == Phase::results) {
      count(group.index, pass.byte, 1);
      group.for_each(digits, [&](Index digit) { table[(digit * pass.tiles) + group.index] = counts[digit]; });
    } else if (pass.phase == Phase::clear) {
      group.for_each(pass.states_at(0), [&](Index i) { words[i] = 0; });
    } else {
      for (Index tile = group.index * pass.span; tile < (group.index + 1) * pass.span && tile * pass.items < size;
           ++tile) {
        count(tile, 0, sizeof(Key));
        group.for_each(digits, [&](Index digit) { words[pass.states_at(tile) + digit] = 0; });
      }
      group.for_each(sizeof(Key) * digits, [&](Index i) { atomic_add(words + pass.counts_at(0) + i, counts[i]); });
    }
  }
};

template <class Key>
struct SortTile {
  /// The keys in the order of their digits, and later the values.
  Key sorted[SortPass<Key>::items];
  /// For each row of threads, how many of its keys have each digit; and later where in `sorted` those start.
  std::uint16_t counts[lane_count / row_items][digits];
  /// For each thread's keys: the digit, over the rank among the row's keys of that digit; and later the place in
  /// `sorted`. Intel's GPUs have too few registers for these.
  std::uint16_t ranks[SortPass<Key>::each][lane_count];
  /// From a place in `sorted` to one in the result.
  std::uint64_t shift[digits];
  std::uint32_t ticket;
};

/// Each is `units` of `unit` bytes. There may be no units.
struct SortValues {
  unsigned unit;
  Index units;
};

template <class Key>
class TileMover;

#if defined(HETERO_DETAIL_KERNELC)

/// A thread's part in moving a tile. Unlike a group's steps, it keeps its keys in registers from barrier to barrier. It
/// also has the digit of its own number.
template <class Key>
class TileMover {
 public:
  TileMover(Group<Index, SortTile<Key>> group, Index size, const SortPass<Key>& pass, std::uint32_t* words)
      : group_{group}, pass_{pass}, words_{words} {
    for (auto& of_row : local_.counts) {
      of_row[lane_] = 0;
    }
    if (waits_ && lane_ == 0) {
      local_.ticket = atomic_add(words + pass.byte, 1);
    }
    barrier();
    tile_ = waits_ ? local_.ticket : group.index;
    count_ = static_cast<unsigned>(pass.items_of(tile_, size));
  }

  bool has_keys() const noexcept { return count_ != 0; }

  void move_keys(Key* out, const Key* in, const std::uint64_t* table, bool has_values) {
    Key keys[each];
    const Key* own = in + (tile_ * pass_.items) + first_;
#pragma unroll
    for (unsigned k = 0; k < each; ++k) {
      keys[k] = first_ + (k * width) < count_ ? own[k * width] : pass_.order.last();
    }
#pragma unroll
    for (unsigned k = 0; k < each; ++k) {
      rank(k) = static_cast<std::uint16_t>((digit(keys[k]) * digits) + rank_in_row(digit(keys[k])));
    }
    const auto [start, count] = scan_counts();
#pragma unroll
    for (unsigned k = 0; k < each; ++k) {
      rank(k) = static_cast<std::uint16_t>(local_.counts[lane_ / width][rank(k) / digits] + (rank(k) % digits));
      local_.sorted[rank(k)] = keys[k];
    }
    const std::uint64_t before = waits_                       ? look_back(count)
                                 : pass_.phase == Phase::only ? start
                                                              : table[(lane_ * pass_.tiles) + tile_];
    local_.shift[lane_] = before - start;
    write_out([&](unsigned place) {
      const Key key = local_.sorted[place];
      out[local_.shift[digit(key)] + place] = key;
      if (has_values) {
        digit_at(place) = static_cast<Byte>(digit(key));
      }
    });
  }

  /// Values that are no larger than keys take the same way as those, so that neighbours both read and write together.
  template <std::unsigned_integral Value>
  void move_values(Value* out, const Value* in) {
    scatter([&, own = in + (tile_ * pass_.items) + first_](unsigned k) { return own[k * width]; });
    write_out(
        [&](unsigned place) { out[local_.shift[digit_at(place)] + place] = static_cast<Value>(local_.sorted[place]); });
  }

  /// For any other values, `sorted` gets the place that each comes from.
  void gather_values(Byte* out, const Byte* in, SortValues values) {
    scatter([&](unsigned k) { return first_ + (k * width); });
    write_out([&](unsigned place) {
      const Index from = (tile_ * pass_.items) + local_.sorted[place];
      move_element(out, local_.shift[digit_at(place)] + place, in, from, values.unit, values.units);
    });
  }

 private:
  static constexpr unsigned each = SortPass<Key>::each;
  static constexpr unsigned width = row_items;

  unsigned digit(Key key) const noexcept { return pass_.digit(key, pass_.byte); }

  std::uint16_t& rank(unsigned k) const noexcept { return local_.ranks[k][lane_]; }

  /// Of the key at `place` in `sorted`, once the counts are no longer needed.
  Byte& digit_at(unsigned place) const noexcept { return reinterpret_cast<Byte*>(local_.counts)[place]; }

  /// Puts `item(k)` where this thread's `k`th key was. In a whole tile, all the loads can be in flight at once.
  void scatter(const auto& item) const {
    barrier();
    if (count_ == pass_.items) {
#pragma unroll
      for (unsigned k = 0; k < each; ++k) {
        local_.sorted[rank(k)] = item(k);
      }
    }
    for (unsigned k = 0; count_ != pass_.items && k < each && first_ + (k * width) < count_; ++k) {
      local_.sorted[rank(k)] = item(k);
    }
  }

  void write_out(const auto& write) const {
    barrier();
    for (unsigned place = lane_; place < count_; place += unsigned{lane_count}) {
      write(place);
    }
  }

  /// How many earlier keys of the row have `digit`. A vote on each bit finds the threads that have it in this round.
  std::uint16_t rank_in_row(unsigned digit) {
    std::uint32_t same = ~0U;
#pragma unroll
    for (unsigned bit = 1; bit < digits; bit *= 2) {
      const bool set = (digit & bit) != 0;
      same &= ballot(set) ^ (set ? 0 : ~0U);
    }
    same = (same >> (lane_ % sub_group_size() & width)) & 0xFFFFU;
    std::uint16_t& count = local_.counts[lane_ / width][digit];
    const auto earlier = static_cast<std::uint16_t>(count + std::popcount(same & ((1U << (lane_ % width)) - 1)));
    row_barrier();
    if (same >> (lane_ % width) == 1) {  // the last of them
      count = static_cast<std::uint16_t>(earlier + 1);
    }
    row_barrier();
    return earlier;
  }

  /// Gives where this thread's digit starts in `sorted`, and its count, which later tiles are told as early as can be.
  std::pair<unsigned, unsigned> scan_counts() {
    unsigned start = 0;
    unsigned own = 0;
    const auto add_up = [&](Index /*digit*/) {
      for (const auto& of_row : local_.counts) {
        own += of_row[lane_];
      }
      if (waits_ && tile_ != 0) {
        publish(1, own);
      }
      return own;
    };
    group_.scan(digits, add_up, [&](Index /*digit*/, unsigned before) {
      start = before;
      for (auto& of_row : local_.counts) {
        before += std::exchange(of_row[lane_], static_cast<std::uint16_t>(before));
      }
    });
    return {start, own};
  }

  /// A state is of kind 1 for a tile's own count, and 2 for the place after its keys. Tags go round, so that what the
  /// byte before has left is of kind 0.
  void publish(unsigned kind, unsigned count) {
    AtomicBits<std::uint32_t>{words_ + pass_.states_at(tile_) + lane_}.store((((2 * pass_.byte) + kind) << count_bits) |
                                                                             count);
  }

  /// Where the tile's keys of this thread's digit start in the result.
  unsigned look_back(unsigned own) {
    unsigned before = 0;
    if (tile_ == 0) {
      const auto of_all = [&](Index digit) { return words_[pass_.counts_at(pass_.byte) + digit]; };
      group_.scan(digits, of_all, [&](Index /*digit*/, unsigned sum) { before = sum; });
    }
    for (Index tile = tile_; tile != 0;) {
      const std::uint32_t state = AtomicBits<std::uint32_t>{words_ + pass_.states_at(tile - 1) + lane_}.load();
      if (const unsigned kind = ((state >> count_bits) - (2 * pass_.byte)) % 4; kind != 0) {
        before += state % (1U << count_bits);
        tile = kind == 2 ? 0 : tile - 1;
      }
    }
    publish(2, (before + own) % (1U << count_bits));  // the last tile counts keys beyond the end
    return before;
  }

  const Group<Index, SortTile<Key>> group_;
  SortTile<Key>& local_ = group_.local();
  const SortPass<Key> pass_;
  std::uint32_t* words_;
  const bool waits_ = groups_may_wait() && pass_.phase == Phase::single;
  const unsigned lane_ = static_cast<unsigned>(GpuSteps::lane());
  // A row's items are neighbours, and in each round so are those of its threads.
  const unsigned first_ = (lane_ / width * width * each) + (lane_ % width);
  Index tile_ = 0;
  unsigned count_ = 0;
};

#endif

/// The tile is sorted first, so that neighbouring threads write neighbouring places.
template <class Key>
struct MoveByDigit : Kernel<Side::gpu, SortTile<Key>> {
  static constexpr const char* name = "move_by_digit";

  void operator()(const typename MoveByDigit::Tile& group, Index size, SortPass<Key> pass, const Key* keys,
                  Key* out_keys, const std::uint64_t* table, std::uint32_t* words, const Byte* values, Byte* out_values,
                  SortValues shape) const {
    if (TileMover<Key> mover{group, size, pass, words}; mover.has_keys()) {
      mover.move_keys(out_keys, keys, table, shape.units != 0);
      if (shape.units == 1 && shape.unit == 4) {
        mover.move_values(reinterpret_cast<std::uint32_t*>(out_values), reinterpret_cast<const std::uint32_t*>(values));
      } else if (sizeof(Key) == 8 && shape.units == 1 && shape.unit == 8) {
        mover.move_values(reinterpret_cast<Key*>(out_values), reinterpret_cast<const Key*>(values));
      } else if (shape.units != 0) {
        mover.gather_values(out_values, values, shape);
      }
    }
  }
};

}  // namespace hetero::detail::algorithm
