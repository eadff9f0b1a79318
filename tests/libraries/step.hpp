// A kernel whose name is the same in the program and in each plugin, and whose body is not.
#pragma once

#include <hetero/kernel.hpp>

HETERO_KERNEL(step, hetero::Index i, int* out) { out[i] = (10 * STEP_VERSION) + static_cast<int>(i); }
