// The core library on NVIDIA GPUs. It needs nothing of NVIDIA's to build, and opens the driver when it runs.
#pragma once

#include <hetero/backends/cuda/cuda.hpp>
#include <hetero/backends/cuda/detail/all.hpp>
#include <hetero/backends/cuda/kernel.hpp>
#include <hetero/backends/cuda/module.hpp>
#include <hetero/backends/cuda/native.hpp>
#include <hetero/hetero.hpp>
