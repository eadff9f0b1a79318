// Whole-array operations on every backend, for your own types and functions.
//
// Each appends to a `CommandList` or a `Recorder`, and returns at once. Results have the same bits on every backend. An
// input is a buffer, a span, or what inputs.hpp makes. A function is trivially copyable, and is called as `const`, on
// many threads, and perhaps more than once for one element.
//
// Each throws as `launch` does, and then has appended nothing; `size_mismatch` if sizes disagree; and `overlap` if a
// result shares a byte with another operand. On a GPU each throws `unsupported` unless the kernel compiler builds the
// file; docs/algorithms.md lists the calls for which linking hetero::algorithm will do.
#pragma once

#include <hetero/algorithm/detail/mistakes.hpp>
#include <hetero/algorithm/elementwise.hpp>
#include <hetero/algorithm/inputs.hpp>
#include <hetero/algorithm/reduce.hpp>
#include <hetero/algorithm/scan.hpp>
#include <hetero/algorithm/select.hpp>
#include <hetero/algorithm/sort.hpp>
#include <hetero/hetero.hpp>
