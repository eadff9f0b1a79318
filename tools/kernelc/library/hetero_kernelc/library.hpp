// What stands in for the C library in a kernel. The compiler calls `hetero_gpu_NAME` in place of `NAME` on a GPU, and
// `hetero_any_NAME` on the CPU too. A program keeps only what its kernels call.
#pragma once

#include <hetero_kernelc/complex.hpp>
#include <hetero_kernelc/maths.hpp>
#include <hetero_kernelc/report.hpp>
#include <hetero_kernelc/strings.hpp>
