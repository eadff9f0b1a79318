// All that is compiled once of the DMA layer.
#pragma once

#include <hetero/dma/detail/domain.ipp>
#include <hetero/dma/detail/endpoint.ipp>
