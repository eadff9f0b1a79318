// The backend, for the front doors that have it.
#pragma once

#include <hetero/backends/cuda/cuda.hpp>

#if !defined(HETERO_COMPILED)
#include <hetero/backends/cuda/detail/cuda.ipp>
#include <hetero/backends/gpu/gpu.ipp>
#endif
