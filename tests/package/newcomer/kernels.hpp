#pragma once

#include <hetero/kernel.hpp>

struct Row {
  float at[100];
};

HETERO_KERNEL(normalise, hetero::Group<hetero::Index, Row> group, float* rows) {
  Row& row = group.local();
  float* own = rows + group.index * 100;
  const float total = group.sum(100, [&](hetero::Index i) { return row.at[i] = own[i]; });
  group.for_each(100, [&](hetero::Index i) { own[i] = row.at[i] / total; });
}

HETERO_KERNEL(greatest, hetero::Index i, const float* values, hetero::Max<float>& most) { most.combine(values[i]); }
