// The part of the C library that kernels get, beside maths.cl. A module holds only the functions that it calls.
#include "complex.hpp"
#include "report.hpp"
#include "strings.hpp"
