// One-sided put and get between the host, ranks' stores and mapped memory.
#pragma once

#include <hetero/dma/domain.hpp>
#include <hetero/dma/views.hpp>
#include <hetero/hetero.hpp>

#if !defined(HETERO_COMPILED)
#include <hetero/dma/detail/dma.ipp>
#endif
