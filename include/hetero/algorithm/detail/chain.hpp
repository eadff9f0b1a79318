// How the host's threads scan in one pass over memory: each adds up a chunk, takes its turn to learn the sum before
// that chunk, and finishes the chunk from its cache.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <hetero/algorithm/detail/kernel.hpp>
#include <hetero/detail/sync/waiting.hpp>

namespace hetero::detail::algorithm {

/// It is in scratch memory, and starts as zeros.
template <class State>
struct Chain {
  Index taken;
  Index passed;
  bool broken;
  State state;
};

struct ClearChain : Kernel<Side::host> {
  static constexpr const char* name = "clear";

  void operator()(const Tile& /*group*/, Index bytes, Byte* chain) const noexcept { std::memset(chain, 0, bytes); }
};

/// One group's place in a chain, which is null if there is one chunk. Chunks are taken in order, whatever the group, so
/// a thread waits only for one that is running.
///
/// The kernel compiler takes only what a GPU could run, so it is shown no atomic there.
template <class State>
class Turn : Immovable {
 public:
  explicit Turn(Chain<State>* chain) noexcept
      : chain_{on_gpu() ? nullptr : chain},
        // Relaxed: it publishes nothing.
        chunk{!on_gpu() && chain != nullptr ? std::atomic_ref{chain->taken}.fetch_add(1, std::memory_order_relaxed)
                                            : 0} {}

  /// The user's function has thrown if the turn was never passed on.
  ~Turn() {
    if (!on_gpu() && chain_ != nullptr) {
      std::atomic_ref{chain_->broken}.store(true, std::memory_order_relaxed);  // it publishes nothing
    }
  }

  /// Calls `change(state)` after the chunk before has. Returns false if that never will.
  template <std::invocable<State&> Change>
  bool take(const Change& change) {
    State lone{};
    if (!on_gpu() && chain_ != nullptr && !await()) {
      return false;
    }
    change(chain_ != nullptr ? chain_->state : lone);
    if (!on_gpu() && chain_ != nullptr) {
      std::atomic_ref{std::exchange(chain_, nullptr)->passed}.store(
          chunk + 1, std::memory_order_release);  // pairs with the load in await
    }
    return true;
  }

 private:
  bool await() const noexcept {
    // Pairs with the store in take.
    for (Backoff backoff; std::atomic_ref{chain_->passed}.load(std::memory_order_acquire) != chunk; backoff.pause()) {
      if (std::atomic_ref{chain_->broken}.load(std::memory_order_relaxed)) {  // nothing is read after it
        return false;
      }
    }
    return true;
  }

  Chain<State>* chain_;

 public:
  const Index chunk;
};

/// Adds the totals of tiles in the order of a GPU's `TileCarry`.
template <class Sum>
struct TileSums {
  /// Gives the sum before `tile`.
  Sum next(Index tile, const Sum& total, const auto& add) {
    if (tile % row_items == 0) {
      in_block = add(in_block, std::exchange(in_row, Sum{}));
      if (tile % lane_count == 0) {
        before_block = add(before_block, std::exchange(in_block, Sum{}));
      }
      running = add(before_block, in_block);
    }
    in_row = add(in_row, total);
    return std::exchange(running, add(running, total));
  }

  Sum before_block;
  Sum in_block;
  Sum in_row;
  Sum running;
};

/// A chunk is whole tiles, of about 128 KiB.
template <class T>
inline constexpr Index chunk_items = std::clamp<Index>(32 / sizeof(T), 1, 8) * tile_items;

/// A group's part in a scan of `size` items, in the order of a GPU's `scan_tiles`. A row has `length` items from `at`.
///
///   load(first, count)                 begins the chunk
///   scan_row(at, length)               returns a row's total
///   finish(at, length, tile, row)      writes a row's results, given the sum before its tile, and before it in that
///   tile
template <Index Items, class Sum>
void scan_chunk(Index group, Index size, Chain<TileSums<Sum>>* chain, const auto& add, const auto& load,
                const auto& scan_row, const auto& finish) {
  if (group * Items >= size) {
    return;
  }
  Turn turn{chain};
  const Index first = turn.chunk * Items;
  const Index count = std::min(Items, size - first);
  const Index rows = divide_up(count, row_items);
  const auto with_row = [&](Index row, const auto& f, const auto&... sums) {
    const Index at = first + (row * row_items);
    return row < count / row_items ? f(at, row_items, sums...) : f(at, count % row_items, sums...);
  };
  load(first, count);
  Sum of_row[Items / row_items];
  Sum of_tile[Items / tile_items];
  for (Index tile = 0; tile * lane_count < rows; ++tile) {
    Sum total{};
    for (Index start = tile * lane_count; start < std::min(rows, (tile + 1) * lane_count); start += row_items) {
      Sum in_row{};
      for (Index row = start; row < std::min(rows, start + row_items); ++row) {
        of_row[row] = add(total, in_row);
        in_row = add(in_row, with_row(row, scan_row));
      }
      total = add(total, in_row);
    }
    of_tile[tile] = total;
  }
  const auto pass = [&](TileSums<Sum>& sums) {
    for (Index tile = 0; tile * lane_count < rows; ++tile) {
      of_tile[tile] = sums.next((first / tile_items) + tile, Sum{of_tile[tile]}, add);
    }
  };
  if (turn.take(pass)) {
    for (Index row = 0; row < rows; ++row) {
      with_row(row, finish, of_tile[row / lane_count], of_row[row]);
    }
  }
}

}  // namespace hetero::detail::algorithm
