// What every GPU backend needs, for hetero::compiled.
#define HETERO_DETAIL_SOURCE
#include <hetero/backends/gpu/gpu.ipp>
