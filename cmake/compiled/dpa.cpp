// The DPA layer, for hetero::compiled.
#define HETERO_DETAIL_SOURCE
#include <hetero/dpa/detail/dpa.ipp>
