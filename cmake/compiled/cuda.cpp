// The CUDA backend, for hetero::compiled.
#define HETERO_DETAIL_SOURCE
#include <hetero/backends/cuda/detail/cuda.ipp>
