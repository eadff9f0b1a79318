// A sparse system A x = b, and the check of its solution.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <span>
#include <vector>

namespace conjugate_gradient {

inline constexpr double tolerance = 1e-18;  // of the residual's squared length
inline constexpr int batch = 10;            // iterations between two looks at that

/// Heat in a cube, with a row for each cell, in compressed sparse rows.
struct Problem {
  explicit Problem(unsigned side) {
    const unsigned cells = side * side * side;
    for (unsigned cell = 0; cell < cells; ++cell) {
      add(cell, 6.1);
      for (const unsigned stride : {1U, side, side * side}) {
        if (cell / stride % side != 0) {
          add(cell - stride, -1);
        }
        if (cell / stride % side != side - 1) {
          add(cell + stride, -1);
        }
      }
      starts.push_back(static_cast<unsigned>(columns.size()));
      b.push_back(cell % 17 == 0 ? 1 : 0);
    }
  }

  void add(unsigned column, double value) {
    columns.push_back(column);
    values.push_back(value);
  }

  bool solved_by(std::span<const double> x) const {
    bool solved = true;
    for (std::size_t row = 0; row < b.size(); ++row) {
      double residual = b[row];
      for (unsigned entry = starts[row]; entry < starts[row + 1]; ++entry) {
        residual -= values[entry] * x[columns[entry]];
      }
      solved = solved && std::abs(residual) < 1e-8;
    }
    return solved;
  }

  /// The exit status.
  int report(std::span<const double> x) const {
    std::printf("%zu unknowns; the middle one is %a\n", x.size(), x[x.size() / 2]);
    return solved_by(x) ? 0 : 1;
  }

  std::vector<unsigned> starts{0};
  std::vector<unsigned> columns;
  std::vector<double> values;
  std::vector<double> b;
};

}  // namespace conjugate_gradient
