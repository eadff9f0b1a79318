// The registry of backends, for hetero::compiled.
#define HETERO_DETAIL_SOURCE
#include <hetero/backends/auto/detail/registry.ipp>

#if __has_include(<level_zero/ze_api.h>)
#include <hetero/level_zero.hpp>
#endif
