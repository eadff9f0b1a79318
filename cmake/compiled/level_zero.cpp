// The Level Zero backend, for hetero::compiled.
#define HETERO_DETAIL_SOURCE
#include <hetero/backends/level_zero/detail/level_zero.ipp>
