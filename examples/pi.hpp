// The kernel of pi.cpp.
#pragma once

#include <hetero/kernel.hpp>

HETERO_KERNEL(integrate, hetero::Index i, float step, hetero::Sum<float>& area) {
  const float x = (static_cast<float>(i) + 0.5f) * step;
  area += 4 / (1 + x * x) * step;
}
