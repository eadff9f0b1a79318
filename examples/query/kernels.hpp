#pragma once

#include <hetero/kernel.hpp>

#include "problem.hpp"

namespace query {

HETERO_KERNEL(filter, hetero::Index row, const std::uint16_t* days, bool* keep) { keep[row] = wanted(days[row]); }

}  // namespace query
