// The core library and the CPU backend.
#pragma once

#include <hetero/backends/cpu/cpu.hpp>
#include <hetero/core/buffer.hpp>
#include <hetero/core/manager.hpp>
#include <hetero/core/pinned_resource.hpp>
#include <hetero/core/work_options.hpp>

#if !defined(HETERO_COMPILED)
#include <hetero/backends/cpu/detail/cpu.ipp>
#include <hetero/detail/core/core.ipp>
#endif
