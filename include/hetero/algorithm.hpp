// Sums, scans, compaction and sorting, on every backend. For GPUs, use the kernel compiler or hetero::algorithm.
#pragma once

#include <hetero/algorithm/algorithms.hpp>
#include <hetero/hetero.hpp>
