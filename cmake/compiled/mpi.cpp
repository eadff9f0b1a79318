// The MPI layer, for hetero::compiled.
#define HETERO_DETAIL_SOURCE
#include <hetero/mpi/detail/mpi.ipp>
