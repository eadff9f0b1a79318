// Two ranks on an MPI that does what the standard allows, and usual ones seldom do. The argument names the case.
#include <array>
#include <atomic>
#include <chrono>
#include <hetero/mpi.hpp>
#include <string_view>
#include <thread>

namespace {

using namespace std::chrono_literals;

std::atomic<bool> buffers_nothing{false};
std::atomic<bool> probes_slowly{false};
std::atomic<bool> probing{false};

/// The update is made, and the communicator destroyed, while its thread is inside MPI.
void last_update_arrives(const hetero::AnyDevice& device) {
  for (int round = 0; round < 3; ++round) {
    hetero::mpi::Communicator world{device, MPI_COMM_WORLD};
    const hetero::Counter own{device};
    auto descriptor = world.share(own);
    MPI_Bcast(&descriptor, sizeof descriptor, MPI_BYTE, 0, MPI_COMM_WORLD);
    if (world.rank() == 0) {
      MPI_Barrier(MPI_COMM_WORLD);
      probes_slowly = true;
      while (!probing) {
        std::this_thread::sleep_for(100us);
      }
      own.set(1);
      world = {};
      probes_slowly = false;
    } else {
      const hetero::Counter imported = world.import(descriptor);
      const hetero::Event updated = imported.at_least(1);
      (void)imported.value();  // rank 0 answers in order, and so knows of the wait
      MPI_Barrier(MPI_COMM_WORLD);
      updated.wait();
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

/// Rank 0 blocks in MPI until rank 1 has its block, which only the start of the exchange can have sent.
bool start_sends(const hetero::AnyDevice& device) {
  const hetero::mpi::Communicator world{device, MPI_COMM_WORLD};
  const std::array send{1, 2};
  std::array<int, 2> receive{};
  int token = 0;
  world.barrier();
  const hetero::Event done = world.ialltoall(send.data(), 1, MPI_INT, receive.data(), 1, MPI_INT);
  if (world.rank() == 0) {
    MPI_Recv(&token, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    done.wait();
  } else {
    done.wait();
    MPI_Send(&token, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
  }
  return receive == std::array{send.at(world.rank()), send.at(world.rank())};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): MPI's names
extern "C" int MPI_Iprobe(int source, int tag, MPI_Comm comm, int* flag, MPI_Status* status) {
  if (probes_slowly) {
    probing = true;
    std::this_thread::sleep_for(5ms);
    probing = false;
  }
  return PMPI_Iprobe(source, tag, comm, flag, status);
}

extern "C" int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
                         MPI_Request* request) {
  return (buffers_nothing ? PMPI_Issend : PMPI_Isend)(buf, count, datatype, dest, tag, comm, request);
}
// NOLINTEND(readability-identifier-naming)

int main(int argc, char** argv) {
  const std::string_view name = argv[argc - 1];
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, name == "funneled" ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE, &level);
  const auto device = hetero::Manager<hetero::Cpu>{}.device(0);
  hetero::mpi::Communicator alive_at_the_end;
  bool right = true;
  if (name == "funneled") {
    right = start_sends(device);
  } else if (name == "slow") {
    last_update_arrives(device);
  } else {
    buffers_nothing = true;
    alive_at_the_end = {device, MPI_COMM_WORLD};
    alive_at_the_end.barrier();
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
  return right ? 0 : 1;
}
