// Sums, scans, compaction and sorting, on every backend. For GPUs, link hetero::algorithm.
#pragma once

#include <hetero/algorithm/algorithms.hpp>
#include <hetero/hetero.hpp>
