// The MPI library: its header, its errors, and when it may be called.
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <exception>

#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1  // the C++ bindings would need a library of their own
#endif
#include <mpi.h>

#include <hetero/detail/base/call.hpp>

namespace hetero::detail {

#if defined(MPICH_VERSION)
inline constexpr bool is_mpich = true;
#else
inline constexpr bool is_mpich = false;
#endif

/// The greatest tag that every MPI has.
inline constexpr int portable_tag_limit = 32'767;

inline int greatest_tag() noexcept {
  const int* most = &portable_tag_limit;
  int found = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, static_cast<void*>(&most), &found);
  return *most;
}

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

inline void free_unless_null(MPI_Comm& comm) noexcept {
  if (comm != MPI_COMM_NULL) {
    MPI_Comm_free(&comm);
  }
}

/// Collective. If `set_up` throws on one rank, this throws on all, so that none waits for it in a later call of MPI.
template <std::invocable SetUp>
void on_every_rank(MPI_Comm comm, const Call& call, const SetUp& set_up) {
  std::exception_ptr problem;
  try {
    set_up();
  } catch (...) {
    problem = std::current_exception();
  }
  int failed_rank = problem ? static_cast<int>(number_of(MPI_Comm_rank, comm)) : -1;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &failed_rank, 1, MPI_INT, MPI_MAX, comm), call);
  if (problem) {
    std::rethrow_exception(problem);
  }
  if (failed_rank >= 0) {
    call.fail(Errc::system, "rank ", failed_rank, " could not set up its memory");
  }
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
