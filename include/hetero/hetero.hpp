// The core library and the CPU backend.
#pragma once

#include <hetero/core/buffer.hpp>
#include <hetero/core/counter.hpp>
#include <hetero/core/event.hpp>
#include <hetero/core/manager.hpp>
#include <hetero/core/pinned_resource.hpp>
#include <hetero/backends/cpu/cpu.hpp>
