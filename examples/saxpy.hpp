#pragma once

#include <hetero/kernel.hpp>

HETERO_KERNEL(saxpy, hetero::Index i, float a, const float* x, float* y) { y[i] += a * x[i]; }
