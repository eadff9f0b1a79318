// hetero-bench-mpi: the rows beside Open MPI. Start it with mpirun; rank 0 reports.
#include <mpi.h>

#include "groups.hpp"
#include "rows.hpp"

int main(int argc, char** argv) {
  bench::parse_flags(argc, argv);
  bench::add_dma_rows();
  bench::add_alltoall_rows();
  bench::add_call_rows();
  if (bench::flags().list) {
    return bench::list_rows();
  }
  // On one host hetero needs no threads of MPI, so the peer is not slowed by its locks.
  int level = 0;
  int rank = 0;
  MPI_Init_thread(nullptr, nullptr, bench::flags().threaded_mpi ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  const int status = bench::run_rows(rank == 0);
  return status == 0 ? MPI_Finalize() : status;  // after a failure, other ranks may be waiting for this one
}
