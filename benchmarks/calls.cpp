// The calls that are passed on to MPI, beside its blocking ones; and the heat example beside its twin.
#include <array>
#include <hetero/auto.hpp>
#include <vector>

#include "groups.hpp"
#include "harness.hpp"
#include "job.hpp"

// NOLINTBEGIN(readability-identifier-naming): each file's main gets a name of its own
#define main heat_with_hetero
#include "../examples/heat/hetero.cpp"
#undef main
#define main heat_with_mpi
#include "../examples/heat/mpi.cpp"
#undef main
// NOLINTEND(readability-identifier-naming)

namespace bench::call_rows {
namespace {

struct Ring {
  Ring(const hetero::AnyDevice& device, std::size_t bytes)
      : world{device, MPI_COMM_WORLD}, send(bytes / sizeof(double), rank + 1), receive(send.size()) {}

  void compare(benchmark::State& state, double expected, std::vector<Side> sides) {
    const std::size_t bytes = send.size() * sizeof(double);
    const auto reset = [&] {
      std::ranges::fill(receive, 0);
      MPI_Barrier(MPI_COMM_WORLD);
    };
    bench::compare(
        state,
        {.target = on_one_host() ? 0 : target_between_hosts(bytes),
         .times = times_for(bytes, world.size()),
         .reset = reset,
         .check = [&](std::size_t /*times*/) { return on_every_rank(std::ranges::count(receive, expected) == count); },
         .sides = std::move(sides),
         .probe_cores = false});
  }

  hetero::mpi::Communicator world;
  int rank = static_cast<int>(world.rank());
  int ranks = static_cast<int>(world.size());
  std::vector<double> send;
  std::vector<double> receive;
  int count = static_cast<int>(send.size());
};

/// The second peer is the call that ours makes, which an MPI may do by a slower method than its blocking one.
void all_reduce(benchmark::State& state, const hetero::AnyDevice& device, std::size_t bytes) {
  Ring job{device, bytes};
  const auto arguments = std::tuple{job.send.data(), job.receive.data(), job.count, MPI_DOUBLE, MPI_SUM};
  const auto with = [&](const char* name, auto call) { return side(name, [&, call] { std::apply(call, arguments); }); };
  const auto non_blocking = [](auto... each) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(each..., MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  };
  job.compare(state, job.ranks * (job.ranks + 1) / 2.0,
              {with("hetero", [&](auto... each) { job.world.iallreduce(each...).wait(); }),
               with("MPI_Allreduce", [](auto... each) { MPI_Allreduce(each..., MPI_COMM_WORLD); }),
               with("MPI_Iallreduce", non_blocking)});
}

void messages(benchmark::State& state, const hetero::AnyDevice& device, std::size_t bytes) {
  Ring job{device, bytes};
  const int next = (job.rank + 1) % job.ranks;
  const int previous = (job.rank + job.ranks - 1) % job.ranks;
  const auto ours = [&] {
    hetero::wait_all(std::array{job.world.irecv(job.receive.data(), job.count, MPI_DOUBLE, previous, 0),
                                job.world.isend(job.send.data(), job.count, MPI_DOUBLE, next, 0)});
  };
  const auto theirs = [&] {
    MPI_Sendrecv(job.send.data(), job.count, MPI_DOUBLE, next, 0, job.receive.data(), job.count, MPI_DOUBLE, previous,
                 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  };
  job.compare(state, previous + 1, {side("hetero", ours), side("MPI_Sendrecv", theirs)});
}

/// The twin has one thread for each rank, so we have one worker.
void heat_equation(benchmark::State& state) {
  auto list = hetero::Manager{{.backend = "cpu", .workers = 1}}.device(0).create_command_list();
  const hetero::mpi::Communicator world{list.device(), MPI_COMM_WORLD};
  const heat::Plate plate{.width = 1024, .height = 1024, .tolerance = 3e-3};
  const std::vector<double> start = plate.strip(world.rank(), world.size());
  const std::vector<double> expected = plate.solve();
  std::vector<double> cells;
  const auto reset = [&] {
    cells = start;
    MPI_Barrier(MPI_COMM_WORLD);
  };
  const auto twin = [&] {
    cells = heat::solve(static_cast<int>(world.rank()), static_cast<int>(world.size()), plate, start);
  };
  compare(state,
          {.target = on_one_host() ? 0.0 : 1.0,
           .reset = reset,
           .check =
               [&](std::size_t /*times*/) {
                 return on_every_rank(plate.agrees(expected, cells, world.rank(), world.size()));
               },
           .sides = {side("hetero", [&] { cells = heat::solve(list, world, plate, start); }), side("plain MPI", twin)},
           .probe_cores = false});
}

}  // namespace
}  // namespace bench::call_rows

void bench::add_call_rows() {
  for (const std::size_t bytes : {std::size_t{8}, 4 * kib, 64 * kib, mib, 16 * mib}) {
    add_row("calls/all-reduce " + size_name(bytes),
            [=](auto& state, auto& device) { call_rows::all_reduce(state, device, bytes); });
  }
  for (const std::size_t bytes : {std::size_t{8}, 4 * kib, 64 * kib, mib, 16 * mib}) {
    add_row("calls/messages of " + size_name(bytes),
            [=](auto& state, auto& device) { call_rows::messages(state, device, bytes); });
  }
  add_plain_row("calls/heat equation, 1024 x 1024", call_rows::heat_equation, usual_rounds);
}
