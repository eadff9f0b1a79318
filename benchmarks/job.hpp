// What the rows of an MPI job share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <hetero/mpi.hpp>

#include "rows.hpp"

namespace bench {

inline bool on_one_host() {
  MPI_Comm host = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
  int relation = MPI_UNEQUAL;
  MPI_Comm_compare(host, MPI_COMM_WORLD, &relation);
  MPI_Comm_free(&host);
  return relation != MPI_UNEQUAL;
}

inline double target_between_hosts(std::size_t bytes) { return bytes <= 4 * kib ? 0.85 : 0.95; }

/// How often to move so many bytes in a round.
inline std::size_t times_for(std::size_t bytes, std::size_t ranks) {
  return std::clamp<std::size_t>(32 * mib / bytes / ranks, 2, std::max<std::size_t>(4000 / ranks, 2));
}

inline bool on_every_rank(bool own) {
  int all = own ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
  return all == 1;
}

}  // namespace bench
