// The snippets of docs/mpi.md, each with a check of its result. Run it with: mpirun -n 3 mpi_reference
#include <algorithm>
#include <array>
#include <chrono>
#include <hetero/auto.hpp>
#include <hetero/mpi.hpp>

namespace {

namespace mpi = hetero::mpi;

bool exchanges(const mpi::Communicator& world) {
  mpi::PeerBuffer<int> send{world, world.size()};
  mpi::PeerBuffer<int> receive{world, world.size()};
  const mpi::Exchange exchange = world.alltoall_init(send.data(), 1, MPI_INT, receive.data(), 1, MPI_INT);
  for (int round = 1; round <= 3; ++round) {
    std::ranges::fill(send, round);
    const hetero::Event done = exchange.start();  // it goes on while this thread does other work
    done.wait();
  }
  return std::ranges::all_of(receive, [](int value) { return value == 3; });
}

bool messages(const mpi::Communicator& world) {
  const std::size_t next = (world.rank() + 1) % world.size();
  const std::array sent{1, 2, 3};
  std::array<int, 10> room{};
  mpi::Receipt receipt;
  hetero::wait_all({world.isend(sent.data(), sent.size(), MPI_INT, next, 7),
                    world.irecv(room.data(), room.size(), MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, receipt)});
  const bool as_sent = receipt.count() == 3 && receipt.tag() == 7;
  return as_sent && room[2] == 3;
}

bool other_calls(const mpi::Communicator& world) {
  const int one = 1;
  int ranks_so_far = 0;
  const hetero::Event scanned = world.post([&](MPI_Comm comm, MPI_Request* request) {
    return MPI_Iscan(&one, &ranks_so_far, 1, MPI_INT, MPI_SUM, comm, request);
  });
  scanned.wait();
  return static_cast<std::size_t>(ranks_so_far) == world.rank() + 1;
}

}  // namespace

int main() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  const auto device = hetero::Manager{}.device(0);
  const mpi::Communicator world{device, MPI_COMM_WORLD, {.timeout = std::chrono::minutes{1}}};
  const bool right = exchanges(world) && messages(world) && other_calls(world);
  world.barrier();
  MPI_Finalize();
  return right ? 0 : 1;
}
