#pragma once

#include <hetero/kernel.hpp>

#include "problem.hpp"

namespace heat {

/// Does the rows of `next` that are `stride` apart. `now` starts a row before it.
HETERO_KERNEL(step_rows, hetero::Index2 i, hetero::Index width, hetero::Index stride, const double* now, double* next) {
  const hetero::Index cell = (i.y * stride) + i.x + 1;
  next[cell] = relax(now + width + cell, width);
}

HETERO_KERNEL(compare, hetero::Index i, const double* now, const double* before, hetero::Max<double>& change) {
  change.combine(std::abs(now[i] - before[i]));
}

}  // namespace heat
