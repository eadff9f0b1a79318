// An all-to-all as DOCA's sample does it: on each rank, the threads of a DPA kernel write a block over each peer's
// connection, and then signal that peer's counter. Run it with: mpirun -n 3 dpa_all_to_all
#include <algorithm>
#include <cstdio>
#include <hetero/auto.hpp>
#include <hetero/mpi.hpp>
#include <numeric>
#include <vector>

namespace {

namespace dma = hetero::dma;
namespace dpa = hetero::dpa;
namespace mpi = hetero::mpi;

constexpr int count = 10'000;  // integers in a block
constexpr std::size_t block = count * sizeof(int);
constexpr std::size_t most_threads = 8;

/// Gives rank r the descriptor of `own[r]`, and returns what each rank has given this one.
template <class T>
std::vector<mpi::Descriptor<T>> trade(const mpi::Communicator& world, const std::vector<T>& own) {
  std::vector<mpi::Descriptor<T>> descriptors(own.size());
  std::ranges::transform(own, descriptors.begin(), [&](const T& one) { return world.share(one); });
  world.alltoall(MPI_IN_PLACE, 0, MPI_BYTE, descriptors.data(), sizeof descriptors[0], MPI_BYTE);
  return descriptors;
}

bool agrees_with_mpi(const hetero::Device<>& device) {
  const mpi::Communicator world{device, MPI_COMM_WORLD};
  const std::size_t rank = world.rank();
  const std::size_t ranks = world.size();
  std::vector<int> send(count * ranks);
  std::vector<int> receive(send.size());
  std::vector<int> expected(send.size());

  const dma::Domain domain = world.create_domain();
  const dma::Mapping source = domain.map(send);
  const dma::Mapping target = domain.map(receive);
  const dpa::Context context{domain};
  std::vector<hetero::Counter> arrived;
  std::vector<dpa::Connection> connections;  // with no completion queue, as nothing would read one
  for (std::size_t peer = 0; peer < ranks; ++peer) {
    arrived.emplace_back(device);
    connections.emplace_back(context);
  }
  const auto their_targets = trade(world, std::vector(ranks, target));
  const auto their_counters = trade(world, arrived);
  const auto their_connections = trade(world, connections);
  std::vector<dma::Mapping> targets;
  std::vector<hetero::Counter> signalled;
  for (std::size_t peer = 0; peer < ranks; ++peer) {
    targets.push_back(world.import(their_targets[peer]));
    signalled.push_back(world.import(their_counters[peer]));
    world.connect(connections[peer], their_connections[peer]);
  }

  bool agrees = true;
  for (std::size_t round = 1; round <= 3; ++round) {
    std::iota(send.begin(), send.end(), static_cast<int>((rank * 1'000'000) + round));
    const auto kernel = [&](dpa::Self self) -> dpa::Task {
      for (std::size_t peer = self.rank(); peer < ranks; peer += self.size()) {
        connections[peer].write(targets[peer].extent(rank, block), source.extent(peer, block),
                                dpa::Submit::flush | dpa::Submit::optimize_reports);
        connections[peer].signal(hetero::set_to(signalled[peer], round));
      }
      for (std::size_t peer = self.rank(); peer < ranks; peer += self.size()) {
        co_await arrived[peer].greater_than(round - 1);
      }
    };
    context.launch({.threads = std::min(ranks, most_threads)}, kernel).wait();

    MPI_Alltoall(send.data(), count, MPI_INT, expected.data(), count, MPI_INT, MPI_COMM_WORLD);
    agrees = agrees && receive == expected;
    world.barrier();  // or a fast rank would overwrite a block that is still being read or sent
  }
  return agrees;
}

}  // namespace

int main(int argc, char** argv) {
  int level = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &level);
  const bool agrees = agrees_with_mpi(hetero::Manager{}.device(0));
  std::puts(agrees ? "the same as MPI_Alltoall" : "WRONG");
  MPI_Finalize();
  return agrees ? 0 : 1;
}
