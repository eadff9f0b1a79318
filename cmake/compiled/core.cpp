// The core library and the CPU backend, for hetero::compiled.
#define HETERO_DETAIL_SOURCE
#include <hetero/backends/cpu/detail/cpu.ipp>
#include <hetero/detail/core/core.ipp>
