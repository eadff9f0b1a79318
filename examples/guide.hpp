// The kernels of docs/guide.md.
#pragma once

#include <hetero/kernel.hpp>
#include <span>

HETERO_KERNEL(brighten, hetero::Index2 i, int* tile) { tile[i.y * 16 + i.x] += 1; }

HETERO_KERNEL(twice, hetero::Index i, int* values) { values[i] *= 2; }

HETERO_KERNEL(weigh, hetero::Index i, std::span<const float> masses) { HETERO_ASSERT(masses[i] >= 0); }
