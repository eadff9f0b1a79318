// The core library on every device that the machine has, for programs that name no backend.
#pragma once

#include <hetero/backends/auto/auto.hpp>
#include <hetero/hetero.hpp>
#include <hetero/kernel.hpp>

#if !defined(HETERO_COMPILED)
#include <hetero/backends/auto/detail/auto.ipp>
#endif
