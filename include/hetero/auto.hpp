// The core library on every device that the machine has, for programs that name no backend.
#pragma once

#include <hetero/backends/auto/auto.hpp>
#include <hetero/backends/cuda/detail/all.hpp>
#include <hetero/checked.hpp>
#include <hetero/kernel.hpp>

#if !defined(HETERO_COMPILED)
// This changes no definition. It only gives the linker a function that the registry refers to weakly.
#if __has_include(<level_zero/ze_api.h>)
#include <hetero/level_zero.hpp>
#endif
#include <hetero/backends/auto/detail/registry.ipp>
#endif
