// Poses as an MPI that takes CUDA's memory, in front of one that does not. Run it on two hosts; it exits with 0 if long
// blocks and messages are given to MPI as they are, with the device current, and nothing else is; a long broadcast
// must be staged in pieces.
#include <atomic>
#include <hetero/cuda.hpp>
#include <hetero/mpi.hpp>

#include "backends/cuda/driver/control.hpp"

namespace {

std::atomic<int> given_directly{0};
std::atomic<int> broadcasts{0};

template <class Pointer>
Pointer translate(Pointer buffer) {
  void* storage = soft_cuda::storage_of(buffer);
  given_directly += storage != nullptr && soft_cuda::current_context() != nullptr ? 1 : 0;
  return storage != nullptr ? storage : buffer;
}

/// How many buffers MPI was given directly, or -1 if a result is wrong.
int run(bool stage) {
  const auto device = hetero::Manager<hetero::Cuda>{}.device(0);
  const hetero::mpi::Communicator world{device, MPI_COMM_WORLD, {.stage_device_memory = stage}};
  const int rank = static_cast<int>(world.rank());
  constexpr int count = 600'000;
  auto list = device.create_command_list();
  hetero::Buffer<int> send{device, 2UL * count};
  hetero::Buffer<int> receive{device, 2UL * count};
  list.fill(send, rank + 1);
  world.ialltoall(send.data(), count, MPI_INT, receive.data(), count, MPI_INT, {.after = list.record_event()}).wait();
  bool right = list.read(receive, count - 1) == 1 && list.read(receive, (2 * count) - 1) == 2;
  hetero::wait_all(std::array{world.isend(send.data(), 5, MPI_INT, 1 - rank, 0),
                              world.irecv(receive.data(), 5, MPI_INT, 1 - rank, 0)});
  right = right && list.read(receive, 4) == 2 - rank;
  world.ibcast(receive.data(), 2 * count, MPI_INT, 0).wait();
  right = right && broadcasts.exchange(0) > 1 && list.read(receive, 4) == 2;
  world.iallreduce(send.data(), receive.data(), 5, MPI_INT, MPI_SUM).wait();
  return right && list.read(receive, 4) == 3 ? given_directly.exchange(0) : -1;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): MPI's names
extern "C" {

int MPIX_Query_cuda_support() { return 1; }

int MPI_Isend(const void* buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  return PMPI_Isend(translate(buf), count, datatype, dest, tag, comm, request);
}

int MPI_Ibcast(void* buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm, MPI_Request* request) {
  ++broadcasts;
  return PMPI_Ibcast(buffer, count, datatype, root, comm, request);
}

int MPI_Irecv(void* buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm, MPI_Request* request) {
  return PMPI_Irecv(translate(buf), count, datatype, source, tag, comm, request);
}
}
// NOLINTEND(readability-identifier-naming)

int main() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
  const bool right = run(false) == 4 && run(true) == 0;
  MPI_Finalize();
  return right ? 0 : 1;
}
