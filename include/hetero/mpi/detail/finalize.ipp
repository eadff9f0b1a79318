// Under MPICH, ends the communicators before `MPI_Finalize` begins.
#pragma once

#include <hetero/detail/os/library.hpp>
#include <hetero/mpi/detail/private_comm.hpp>

#if defined(MPICH_VERSION)
/// MPICH turns its locks off before it calls any callback, so a thread that is in MPI just then never gives one back.
/// It is weak, so that a tool's own definition wins, and it goes on to that of a tool in a shared library.
// NOLINTNEXTLINE(misc-definitions-in-headers, readability-identifier-naming)
extern "C" [[gnu::weak, gnu::visibility("default")]] int MPI_Finalize() {
  hetero::detail::PrivateComm::finalize_all();
  const auto next = hetero::detail::find_next_in_process<int()>("MPI_Finalize");
  return next != nullptr ? next() : PMPI_Finalize();
}
#endif
