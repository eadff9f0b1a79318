// The core library on Level Zero devices. It needs the Level Zero headers to build, and opens the loader when it runs.
#pragma once

#include <hetero/backends/level_zero/kernel.hpp>
#include <hetero/backends/level_zero/level_zero.hpp>
#include <hetero/backends/level_zero/module.hpp>
#include <hetero/backends/level_zero/native.hpp>
#include <hetero/hetero.hpp>

#if !defined(HETERO_COMPILED)
#include <hetero/backends/gpu/gpu.ipp>
#endif
#if !defined(HETERO_COMPILED_LEVEL_ZERO)
#include <hetero/backends/level_zero/detail/level_zero.ipp>
#endif
