// The MPI library: its header, its errors, and when it may be called.
#pragma once

#include <array>
#include <cstddef>

#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1  // the C++ bindings would need a library of their own
#endif
#include <mpi.h>

#include <hetero/detail/base/call.hpp>

namespace hetero::detail {

inline void check_mpi(int status, const Call& call) {
  if (status != MPI_SUCCESS) {
    std::array<char, MPI_MAX_ERROR_STRING> text{};
    int length = 0;
    MPI_Error_string(status, text.data(), &length);
    throw call.error(Errc::system, text.data(), status);
  }
}

/// `query` is a function such as `MPI_Comm_rank`.
inline std::size_t number_of(int (*query)(MPI_Comm, int*), MPI_Comm comm) noexcept {
  int number = 0;
  query(comm, &number);
  return static_cast<std::size_t>(number);
}

inline void require_mpi(const Call& call) {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  if (started == 0 || ended != 0) {
    call.fail(Errc::invalid_state, ended != 0 ? "MPI_Finalize has been called" : "MPI_Init has not been called");
  }
}

}  // namespace hetero::detail
