// The kernels of docs/recipes.md.
#pragma once

#include <cstdint>
#include <hetero/kernel.hpp>

HETERO_KERNEL(add_bytes, hetero::Index i, const std::uint8_t* bytes, hetero::Sum<std::uint64_t>& sum) {
  sum += bytes[i];
}

HETERO_KERNEL(square, hetero::Index i, float* values) { values[i] *= values[i]; }

struct Row {
  float at[256];
};

HETERO_KERNEL(reverse_rows, hetero::Group<hetero::Index, Row> group, float* values) {
  Row& row = group.local();                 // __shared__, or a local_accessor
  float* own = values + group.index * 256;  // blockIdx.x, or get_group(0)
  group.for_each(256, [&](hetero::Index i) { row.at[i] = own[i]; });
  group.for_each(256, [&](hetero::Index i) { own[i] = row.at[255 - i]; });  // after a barrier
}
