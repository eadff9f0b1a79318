// The library's kernel.
#pragma once

#include <hetero/kernel.hpp>
#include <number.hpp>

namespace {
HETERO_KERNEL(answer, hetero::Index i, int* out) { out[i] = number(); }
}  // namespace
