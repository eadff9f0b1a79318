// Vector clocks that share structure, so that copying one is free and joining two costs only their difference.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

namespace hetero::detail::checked {

/// A chain is a sequence of accesses, each ordered after the one before. An epoch is access number `tick`, from 1, of a
/// chain. Chain 0 is the host's.
struct Epoch {
  std::size_t chain = 0;
  std::uint64_t tick = 0;
};

/// For each chain, the last tick that is known to have finished. One lock guards all clocks that share cells.
class VectorClock {
 public:
  bool knows(Epoch epoch) const noexcept {
    const Cell* cell = root_.get();
    for (std::size_t chain = epoch.chain; cell != nullptr && chain != 0; chain = (chain - 1) / 2) {
      cell = cell->below[(chain - 1) % 2].get();
    }
    return epoch.tick <= (cell != nullptr ? cell->tick : 0);
  }

  void learn(Epoch epoch) { root_ = with(root_.get(), epoch.chain, epoch.tick); }
  void learn(const VectorClock& other) { root_ = join(root_, other.root_); }

 private:
  struct Cell;
  using Tree = std::shared_ptr<const Cell>;

  /// Chain 0 is at the root, odd chains are on the left, and even ones on the right.
  struct Cell {
    std::uint64_t tick = 0;
    std::array<Tree, 2> below;
    /// Trees that this one has been found to include, so that a large difference is walked only once.
    mutable std::array<std::weak_ptr<const Cell>, 2> includes = {};
  };

  static Tree with(const Cell* old, std::size_t chain, std::uint64_t tick) {
    Cell cell = old != nullptr ? Cell{old->tick, old->below} : Cell{};
    if (chain == 0) {
      cell.tick = std::max(cell.tick, tick);
    } else {
      Tree& side = cell.below[(chain - 1) % 2];
      side = with(side.get(), (chain - 1) / 2, tick);
    }
    return std::make_shared<const Cell>(std::move(cell));
  }

  static bool includes(const Tree& whole, const Tree& part) noexcept {
    const auto is_part = [&](const auto& known) { return !known.owner_before(part) && !part.owner_before(known); };
    return !part || whole == part || (whole && (is_part(whole->includes[0]) || is_part(whole->includes[1])));
  }

  static Tree join(const Tree& a, const Tree& b) {
    if (includes(b, a)) {
      return b;
    }
    if (includes(a, b)) {
      return a;
    }
    Cell cell{std::max(a->tick, b->tick), {join(a->below[0], b->below[0]), join(a->below[1], b->below[1])}};
    for (const auto& [whole, part] : {std::pair{&b, &a}, std::pair{&a, &b}}) {
      if (const Cell& same = **whole; same.tick == cell.tick && same.below == cell.below) {
        same.includes[1] = std::exchange(same.includes[0], *part);
        return *whole;
      }
    }
    cell.includes = {a, b};
    return std::make_shared<const Cell>(std::move(cell));
  }

  Tree root_;
};

}  // namespace hetero::detail::checked
