// A histogram of numbers that are spread over MPI ranks. Run it with: mpirun -n 3 histogram
//
// Each rank counts its own numbers on its device, an all-to-all hands each rank its share of the bins, a DPA kernel
// sums that share, and a put delivers it to rank 0. Events chain the four steps, so the host waits only at the end.

#include <cstdint>
#include <cstdio>
#include <exception>
#include <hetero/dispatch.hpp>
#include <hetero/dma.hpp>
#include <hetero/dpa.hpp>
#include <hetero/mpi.hpp>
#include <random>
#include <vector>

namespace {

namespace dma = hetero::dma;
namespace dpa = hetero::dpa;
namespace mpi = hetero::mpi;

using Count = std::uint32_t;

constexpr std::size_t values_per_rank = 100'000;
constexpr std::size_t bins_per_rank = 64;
constexpr int root = 0;

// The rank is the seed, so that any rank can make another's numbers for the check.
std::vector<std::uint32_t> values_of(std::size_t rank) {
  std::mt19937_64 random{rank};
  std::vector<std::uint32_t> values(values_per_rank);
  for (auto& value : values) {
    value = static_cast<std::uint32_t>(random());
  }
  return values;
}

std::vector<Count> plain_histogram(std::size_t ranks) {
  std::vector<Count> counts(ranks * bins_per_rank);
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    for (const auto value : values_of(rank)) {
      ++counts[value % counts.size()];
    }
  }
  return counts;
}

// Gives every rank a handle on the root's counter, which the communicator keeps alive once it is shared.
hetero::Counter counter_of_root(const mpi::Communicator& world, const hetero::Counter& own) {
  mpi::Descriptor<hetero::Counter> descriptor = world.share(own);
  MPI_Bcast(&descriptor, sizeof descriptor, MPI_BYTE, root, MPI_COMM_WORLD);
  return world.import(descriptor);
}

template <hetero::Backend B>
bool histogram_is_right(const hetero::Device<B>& device) {
  const mpi::Communicator world{device, MPI_COMM_WORLD};
  const std::size_t rank = world.rank();
  const std::size_t ranks = world.size();
  const std::size_t bins = ranks * bins_per_rank;

  const dma::Domain domain = world.create_domain({.store_bytes = bins * sizeof(Count)});
  const dma::EffectiveAddress result = domain.effective(root, dma::LocalAddress{0});
  const hetero::Counter delivered = counter_of_root(world, hetero::Counter{device});

  // 1. Count this rank's numbers. The vector comes before the list, as it must outlive the command that reads it.
  const std::vector<std::uint32_t> input = values_of(rank);
  auto list = device.create_command_list();
  const hetero::Buffer values{list, input};
  hetero::Buffer<Count> counts{device, bins};
  list.fill(counts, 0);
  // Items run in any order and many share a bin, so the addition is atomic.
  const auto count = [size = counts.size()](hetero::Index i, const std::uint32_t* all, Count* totals) {
    hetero::atomic_add(&totals[all[i] % size], 1);
  };
  list.launch(values.size(), count, values, counts);

  // 2. Row r of `rows` is what rank r counted in this rank's bins. It is host memory, since a DPA kernel reads it.
  hetero::HostBuffer<Count> rows{device, bins};
  list.wait(world.ialltoall(counts.data(), bins_per_rank, MPI_UINT32_T, rows.data(), bins_per_rank, MPI_UINT32_T,
                            {.after = list.record_event()}));

  // 3. One thread sums each column. A capture keeps no buffer alive, so the context comes after the buffers.
  hetero::HostBuffer<Count> sums{device, bins_per_rank};
  const dpa::Context context{device};
  const hetero::Event summed =
      context.launch({.threads = bins_per_rank, .after = list.record_event()}, [&](dpa::Self self) {
        Count sum = 0;
        for (std::size_t row = 0; row < ranks; ++row) {
          sum += rows[row * bins_per_rank + self.rank()];
        }
        sums[self.rank()] = sum;
      });

  // 4. Whoever sees the counter move sees the sums, so the root need not post a receive.
  auto endpoint = domain.create_endpoint();
  endpoint.iput(result + rank * sums.size_bytes(), sums, {.after = summed, .then = hetero::add_to(delivered, 1)});
  endpoint.quiet();  // rethrows a failure of any step

  delivered.at_least(ranks).wait();
  std::vector<Count> histogram(bins);
  endpoint.get(histogram, result);
  world.barrier();  // the root's store must last until every rank has read it
  return histogram == plain_histogram(ranks);
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  bool right = false;
  try {
    right = hetero::dispatch([](auto& manager) { return histogram_is_right(manager.device(0)); });
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    MPI_Abort(MPI_COMM_WORLD, 1);  // the other ranks may be waiting for this one
  }
  std::puts(right ? "right" : "WRONG");
  MPI_Finalize();
  return right ? 0 : 1;
}
