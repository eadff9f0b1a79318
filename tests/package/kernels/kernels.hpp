// Gives 1 on the host and another number on a device, which shows where it ran.
#pragma once

#include <hetero/kernel.hpp>

#if defined(__SPIR__)
#include <number.hpp>
#else
inline int number() { return 1; }
#endif

namespace {
HETERO_KERNEL(answer, hetero::Index i, int* out) { out[i] = number(); }
}  // namespace
