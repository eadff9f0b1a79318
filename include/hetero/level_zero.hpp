// The core library on Level Zero devices. It needs the Level Zero headers to build, and opens the loader when it runs.
#pragma once

#include <hetero/hetero.hpp>
#include <hetero/backends/level_zero/level_zero.hpp>
#include <hetero/backends/level_zero/kernel.hpp>
#include <hetero/backends/level_zero/module.hpp>
#include <hetero/backends/level_zero/native.hpp>
