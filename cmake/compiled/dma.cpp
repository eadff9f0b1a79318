// The DMA layer, for hetero::compiled.
#define HETERO_DETAIL_SOURCE
#include <hetero/dma/detail/dma.ipp>
