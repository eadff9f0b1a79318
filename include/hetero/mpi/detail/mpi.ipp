// The bodies of the MPI layer.
#pragma once

#include <hetero/mpi/detail/calls.ipp>
#include <hetero/mpi/detail/collectives.ipp>
#include <hetero/mpi/detail/finalize.ipp>
#include <hetero/mpi/detail/sharing.ipp>
