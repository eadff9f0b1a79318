// What the algorithms' kernels share: a tile in local memory, and the ways to learn the sum of the tiles before it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <hetero/kernel/define.hpp>
#include <hetero/kernel/group.hpp>
#include <hetero/kernel/reducers.hpp>
#include <type_traits>

namespace hetero::detail::algorithm {

using Byte = unsigned char;

/// A tile, as a row of neighbours for each lane. The padding keeps the rows' starts in different banks of local memory.
template <class T>
struct Rows {
  static constexpr Index pitch = row_items + (sizeof(T) < 4 ? 4 / sizeof(T) : 1);

  T& operator[](Index i) noexcept { return at[i / row_items][i % row_items]; }

  T at[lane_count][pitch];
};

constexpr Index items_in(Index tile, Index size) noexcept {
  return size - (tile * tile_items) < tile_items ? size - (tile * tile_items) : tile_items;
}

/// Copies an element that is `units` of `unit` bytes: 1, 4 or 8.
inline void move_element(Byte* to, Index to_index, const Byte* from, Index from_index, unsigned unit, Index units) {
  const auto move = [&]<class Unit>(Unit* first) {
    for (Index part = 0; part < units; ++part) {
      first[(to_index * units) + part] = reinterpret_cast<const Unit*>(from)[(from_index * units) + part];
    }
  };
  unit == 4   ? move(reinterpret_cast<std::uint32_t*>(to))
  : unit == 8 ? move(reinterpret_cast<std::uint64_t*>(to))
              : move(to);
}

inline std::uint64_t load_key(const Byte* keys, Index i, unsigned bytes) noexcept {
  return bytes == 4 ? reinterpret_cast<const std::uint32_t*>(keys)[i] : reinterpret_cast<const std::uint64_t*>(keys)[i];
}

/// A scan of tiles is the first three launches of one kernel, or else the next two: in `single`, groups wait for those
/// before them. The scan of a lone tile is its `only` launch.
enum class Phase : unsigned { totals, offsets, results, clear, single, only };

/// Of a `TileCarry` over `size` items.
constexpr Index carry_words(Index size) noexcept { return 1 + (2 * tiles_for(size)); }

#if defined(HETERO_DETAIL_DEVICE) && !defined(__NVPTX__)
inline constexpr bool can_look_back = false;  // it would need 64-bit atomics, which such a device may lack
#else
inline constexpr bool can_look_back = true;
#endif

/// The local memory of a `TileCarry`.
struct CarryRoom {
  static constexpr Index window = 64;

  std::uint64_t ticket;
  std::uint64_t sums[window];
};

/// What passes from tile to tile. A lone tile needs no `words`. In three phases it holds a `T` for each tile.
/// In a single one it starts as zeros, and holds a count of the groups that have started, and then each tile's state.
template <Summable T, AnyGroup G>
class TileCarry {
 public:
  /// Only integers need `room`.
  TileCarry(const G& group, CarryRoom* room, Phase phase, std::uint64_t* words) noexcept
      : group_{group}, room_{room}, phase_{phase}, words_{words} {}

  /// If this is a phase that works on the words alone, does that: clears them, or turns the tiles' totals into the sums
  /// before them.
  bool prepares(Index size) const {
    if constexpr (looks_back) {
      if (phase_ == Phase::clear) {
        group_.for_each(items_in(group_.index, carry_words(size)),
                        [&](Index i) { words_[(group_.index * tile_items) + i] = 0; });
        return true;
      }
    }
    T* totals = reinterpret_cast<T*>(words_);
    const Index tiles = phase_ == Phase::offsets ? tiles_for(size) : 0;
    const auto add_row = [&](Index row, T sum, bool stores) {
      for (Index tile = row * row_items; tile < tiles && tile < (row + 1) * row_items; ++tile) {
        const T total = totals[tile];
        if (stores) {
          totals[tile] = sum;
        }
        sum = Add{}(sum, total);
      }
      return sum;
    };
    if (tiles != 0) {
      group_.scan((tiles + row_items - 1) / row_items, [&](Index row) { return add_row(row, T{}, false); },
                  [&](Index row, const T& before) { add_row(row, before, true); });
    }
    return tiles != 0;
  }

  /// Tiles go to groups as they start, so that a group waits only for those that are running.
  Index take_tile() const {
    if constexpr (looks_back) {
      if (phase_ == Phase::single) {
        group_.once([&] { room_->ticket = atomic_add(words_, 1); });
        return room_->ticket;
      }
    }
    return group_.index;
  }

  /// Passes on this tile's total. Returns whether its results are wanted now; `before` is then the sum of those before.
  bool pass(Index tile, const T& total, T& before) const {
    if constexpr (looks_back) {
      if (phase_ == Phase::single) {
        before = look_back(tile, total);
        return true;
      }
    }
    if (phase_ == Phase::totals) {
      group_.once([&] { reinterpret_cast<T*>(words_)[tile] = total; });
      return false;
    }
    before = phase_ != Phase::only ? reinterpret_cast<const T*>(words_)[tile] : T{};
    return true;
  }

 private:
  /// Only integers have a sum that does not depend on how far a group had to look.
  static constexpr bool looks_back = can_look_back && std::is_integral_v<T>;
  /// A state is a word for each 32 bits of a sum. Each has the kind above those, so that no fence is needed.
  static constexpr Index state_words = sizeof(T) / 4;
  enum Kind : std::uint64_t { unknown, own_total, running_total };

  void publish(Index tile, Kind kind, std::uint64_t sum) const {
    for (Index word = 0; word < state_words; ++word) {
      atomic_exchange(words_ + 1 + (tile * state_words) + word,
                      (std::uint64_t{kind} << 32U) | (sum >> (32 * word) & UINT32_MAX));
    }
  }

  Kind await(Index tile, std::uint64_t& sum) const {
    for (std::uint64_t* state = words_ + 1 + (tile * state_words);;) {
      const std::uint64_t low = AtomicBits<std::uint64_t>{state}.load();
      const std::uint64_t high = state_words == 2 ? AtomicBits<std::uint64_t>{state + 1}.load() : low;
      if (low >> 32U != unknown && low >> 32U == high >> 32U) {
        sum = (high << 32U) | (low & UINT32_MAX);
        return static_cast<Kind>(low >> 32U);
      }
    }
  }

  T look_back(Index tile, T total) const {
    group_.once([&] { publish(tile, own_total, total); });
    T before = 0;
    for (Index end = tile; end != 0;) {
      const auto width = static_cast<unsigned>(end < CarryRoom::window ? end : CarryRoom::window);
      const auto distance = [&](Index back) {
        return await(end - 1 - back, room_->sums[back]) == running_total ? static_cast<unsigned>(back) : width;
      };
      const unsigned nearest = group_.reduce(width, [](unsigned a, unsigned b) { return a < b ? a : b; }, distance);
      before += group_.sum(nearest < width ? nearest + 1 : width,
                           [&](Index back) { return static_cast<T>(room_->sums[back]); });
      end = nearest < width ? 0 : end - width;
    }
    group_.once([&] { publish(tile, running_total, before + total); });
    return before;
  }

  const G& group_;
  CarryRoom* room_;
  Phase phase_;
  std::uint64_t* words_;
};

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
