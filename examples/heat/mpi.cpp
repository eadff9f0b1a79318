// The twin of hetero.cpp, in plain MPI.
#include <mpi.h>

#include <array>
#include <cstdio>

#include "problem.hpp"

namespace heat {
namespace {

std::vector<double> solve(int rank, int ranks, const Plate& plate, const std::vector<double>& start) {
  const std::size_t width = plate.width, rows = (start.size() / width) - 2;
  const int count = static_cast<int>(width);
  const int above = rank != 0 ? rank - 1 : MPI_PROC_NULL, below = rank + 1 != ranks ? rank + 1 : MPI_PROC_NULL;
  std::vector<double> now = start, next = start;
  const auto step_row = [width](const double* from, double* to, std::size_t row) {
#pragma omp simd
    for (std::size_t cell = (row * width) + 1; cell < ((row + 1) * width) - 1; ++cell) {
      to[cell] = relax(from + cell, width);
    }
  };
  for (double change = 1; change > plate.tolerance;) {
    for (int step = 0; step < batch; ++step) {
      std::array<MPI_Request, 4> edges{};
      MPI_Irecv(now.data(), count, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, edges.data());
      MPI_Irecv(&now[(rows + 1) * width], count, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &edges[1]);
      MPI_Isend(&now[width], count, MPI_DOUBLE, above, 0, MPI_COMM_WORLD, &edges[2]);
      MPI_Isend(&now[rows * width], count, MPI_DOUBLE, below, 0, MPI_COMM_WORLD, &edges[3]);
      for (std::size_t row = 2; row < rows; ++row) {
        step_row(now.data(), next.data(), row);
      }
      MPI_Waitall(edges.size(), edges.data(), MPI_STATUSES_IGNORE);
      step_row(now.data(), next.data(), 1);
      step_row(now.data(), next.data(), rows);
      now.swap(next);
    }
    change = 0;
#pragma omp simd reduction(max : change)
    for (std::size_t cell = width; cell < (rows + 1) * width; ++cell) {
      change = std::max(change, std::abs(now[cell] - next[cell]));
    }
    MPI_Allreduce(MPI_IN_PLACE, &change, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
  }
  return now;
}

}  // namespace
}  // namespace heat

int main() {
  int rank = 0;
  int ranks = 0;
  MPI_Init(nullptr, nullptr);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const heat::Plate plate{.width = 50, .height = 64, .tolerance = 4e-3};
  const auto own = static_cast<std::size_t>(rank), all = static_cast<std::size_t>(ranks);
  const bool agrees = plate.agrees(plate.solve(), heat::solve(rank, ranks, plate, plate.strip(own, all)), own, all);
  std::puts(agrees ? "the same as the serial program" : "WRONG");
  MPI_Finalize();
  return agrees ? 0 : 1;
}
