// The core library on Level Zero devices. It needs the Level Zero headers to build, and opens the loader when it runs.
#pragma once

#include <hetero/hetero.hpp>
#include <hetero/level_zero/backend.hpp>
#include <hetero/level_zero/kernel.hpp>
#include <hetero/level_zero/module.hpp>
#include <hetero/level_zero/native.hpp>
