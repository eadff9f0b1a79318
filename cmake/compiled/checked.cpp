// The checked backend, for hetero::compiled.
#define HETERO_DETAIL_SOURCE
#include <hetero/backends/checked/detail/checked.ipp>
