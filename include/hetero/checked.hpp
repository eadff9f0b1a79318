// The core library, and a backend that finds a GPU's bugs without a GPU.
#pragma once

#include <hetero/checked/backend.hpp>
#include <hetero/hetero.hpp>
