// An all-to-all as DOCA's sample does it: on each rank, the threads of a DPA kernel put blocks into the peers' memory,
// and signal their counters. Run it with: mpirun -n 3 dpa_all_to_all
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

/// Every rank's `own`, imported.
template <class T>
std::vector<T> of_every_rank(const mpi::Communicator& world, const T& own) {
  const mpi::Descriptor<T> descriptor = world.share(own);
  std::vector<mpi::Descriptor<T>> descriptors(world.size());
  world.iallgather(&descriptor, sizeof descriptor, MPI_BYTE, descriptors.data(), sizeof descriptor, MPI_BYTE).wait();
  std::vector<T> all(world.size());
  std::ranges::transform(descriptors, all.begin(), [&](const auto& one) { return world.import(one); });
  return all;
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
  const hetero::Counter arrived{device};
  const std::vector<dma::Mapping> targets = of_every_rank(world, target);
  const std::vector<hetero::Counter> arrivals = of_every_rank(world, arrived);
  const dpa::Context context{domain};

  bool agrees = true;
  for (std::size_t round = 1; round <= 3; ++round) {
    std::iota(send.begin(), send.end(), static_cast<int>((rank * 1'000'000) + round));
    const auto kernel = [&](dpa::Self self) -> dpa::Task {
      const dpa::CompletionQueue completions{context};
      const dpa::AsyncOps puts{context, {.completions = completions}};
      for (std::size_t peer = self.rank(); peer < ranks; peer += self.size()) {
        puts.copy(targets[peer].extent(rank, block), source.extent(peer, block));
        co_await completions.readable();
        completions.poll().value().rethrow();
        completions.ack();
        arrivals[peer].add(1);
      }
      co_await arrived.at_least(round * ranks);
    };
    context.launch({.threads = std::min(ranks, most_threads)}, kernel).wait();

    MPI_Alltoall(send.data(), count, MPI_INT, expected.data(), count, MPI_INT, MPI_COMM_WORLD);
    agrees = agrees && receive == expected;
    world.barrier();  // or a fast rank would put its next block into a result that is still being read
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
