// A plate that cools towards its edges. Each rank has a strip of its rows, and one more row above and below.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace heat {

inline constexpr int batch = 20;  // steps between two looks at the change

/// The next temperature of the cell at `cell`, in rows of `width`.
inline double relax(const double* cell, std::size_t width) {
  return *cell + 0.2 * (*(cell - width) + cell[width] + cell[-1] + cell[1] - 4 * *cell);
}

struct Plate {
  /// The first row of a rank's strip, counted without the plate's edge.
  std::size_t first_row(std::size_t rank, std::size_t ranks) const { return rank * height / ranks; }

  /// A rank's rows at the start, with the two beside them. A strip has at least two.
  std::vector<double> strip(std::size_t rank, std::size_t ranks) const {
    std::vector<double> cells;
    for (std::size_t y = first_row(rank, ranks); y < first_row(rank + 1, ranks) + 2; ++y) {
      for (std::size_t x = 0; x < width; ++x) {
        cells.push_back(x % (width - 1) == 0 || y % (height + 1) == 0 ? 0 : static_cast<double>((x / 8 + y / 8) % 2));
      }
    }
    return cells;
  }

  /// The serial program: steps until no cell changes by more than `tolerance`.
  std::vector<double> solve() const {
    std::vector<double> now = strip(0, 1);
    std::vector<double> next = now;
    for (double change = 1; change > tolerance;) {
      for (int step = 0; step < batch; ++step) {
        change = 0;
        for (std::size_t row = width; row <= height * width; row += width) {
          for (std::size_t cell = row + 1; cell < row + width - 1; ++cell) {
            next[cell] = relax(&now[cell], width);
            change = std::max(change, std::abs(next[cell] - now[cell]));
          }
        }
        now.swap(next);
      }
    }
    return now;
  }

  /// Whether a rank's own rows have the bits of the serial program's `whole`.
  bool agrees(std::span<const double> whole, std::span<const double> cells, std::size_t rank, std::size_t ranks) const {
    const auto own = cells.subspan(width, cells.size() - (2 * width));
    return std::ranges::equal(own, whole.subspan((first_row(rank, ranks) + 1) * width, own.size()));
  }

  /// With its two edges.
  std::size_t width;
  /// Without them.
  std::size_t height;
  double tolerance;
};

}  // namespace heat
