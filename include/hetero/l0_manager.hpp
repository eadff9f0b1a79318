// l0::L0Manager, for code that was written against it. Without Level Zero, <hetero/compat/basic_manager.hpp> gives its
// memory calls on any backend.
#pragma once

#include <hetero/compat/gpu_mgr.hpp>
#include <hetero/level_zero.hpp>
