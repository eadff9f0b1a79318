// The backend that is made of the others, for hetero::compiled.
#define HETERO_DETAIL_SOURCE
#include <hetero/backends/auto/detail/auto.ipp>
