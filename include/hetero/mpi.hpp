// DMA, counters, RDMA and an offloaded all-to-all between MPI processes.
#pragma once

#include <hetero/dpa.hpp>
#include <hetero/mpi/communicator.hpp>
#include <hetero/mpi/peer_buffer.hpp>

#if !defined(HETERO_COMPILED_MPI)
#include <hetero/mpi/detail/mpi.ipp>
#endif
