// The core library, and a backend that finds a GPU's bugs without a GPU.
#pragma once

#include <hetero/backends/checked/checked.hpp>
#include <hetero/hetero.hpp>

#if !defined(HETERO_COMPILED)
#include <hetero/backends/checked/detail/checked.ipp>
#endif
