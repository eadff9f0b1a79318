// The heat equation over several ranks. The edges travel while the interior's kernel runs, and an all-reduce decides
// when to stop. Run it with: mpirun -n 3 heat
#include <cstdio>
#include <hetero/auto.hpp>
#include <hetero/mpi.hpp>

#include "kernels.hpp"

namespace heat {
namespace {

std::vector<double> solve(hetero::CommandList<>& list, const hetero::mpi::Communicator& world, const Plate& plate,
                          const std::vector<double>& start) {
  const std::size_t width = plate.width, rows = (start.size() / width) - 2;
  const int rank = static_cast<int>(world.rank()), count = static_cast<int>(width);
  const int above = rank != 0 ? rank - 1 : MPI_PROC_NULL,
            below = world.rank() + 1 != world.size() ? rank + 1 : MPI_PROC_NULL;
  hetero::Buffer now{list, start}, next{list, start};
  hetero::Buffer<double> change{list.device(), 1};
  const auto own = [&](hetero::Buffer<double>& cells) { return cells.subspan(width, rows * width); };
  do {
    for (int step = 0; step < batch; ++step) {
      const hetero::Event ready = list.record_event();
      const std::array edges{
          world.irecv(now.data(), count, MPI_DOUBLE, above, 0, {.after = ready}),
          world.irecv(now.data() + ((rows + 1) * width), count, MPI_DOUBLE, below, 0, {.after = ready}),
          world.isend(now.data() + width, count, MPI_DOUBLE, above, 0, {.after = ready}),
          world.isend(now.data() + (rows * width), count, MPI_DOUBLE, below, 0, {.after = ready})};
      list.launch({width - 2, rows - 2}, step_rows, width, width, own(now), next.subspan(2 * width));
      for (const hetero::Event& edge : edges) {
        list.wait(edge);
      }
      list.launch({width - 2, 2}, step_rows, width, (rows - 1) * width, now, own(next));
      std::swap(now, next);
    }
    list.launch(rows * width, compare, own(now), own(next), change);
    list.wait(world.iallreduce(MPI_IN_PLACE, change.data(), 1, MPI_DOUBLE, MPI_MAX, {.after = list.record_event()}));
  } while (list.read(change, 0) > plate.tolerance);
  return list.read(now);
}

bool run(const Plate& plate) {
  auto list = hetero::Manager{}.device(0).create_command_list();
  const hetero::mpi::Communicator world{list.device(), MPI_COMM_WORLD};
  return plate.agrees(plate.solve(), solve(list, world, plate, plate.strip(world.rank(), world.size())), world.rank(),
                      world.size());
}

}  // namespace
}  // namespace heat

int main() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  const bool agrees = heat::run({.width = 50, .height = 64, .tolerance = 4e-3});
  std::puts(agrees ? "the same as the serial program" : "WRONG");
  MPI_Finalize();
  return agrees ? 0 : 1;
}
