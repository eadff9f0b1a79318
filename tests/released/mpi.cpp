// The released MPI layer. Run it with two ranks.
#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <hetero/mpi.hpp>
#include <ranges>
#include <span>

#include "check.hpp"

namespace {

namespace dma = hetero::dma;
namespace dpa = hetero::dpa;
namespace mpi = hetero::mpi;
using namespace std::chrono_literals;
using hetero::Counter;
using released::equal;

static_assert(released::copyable<mpi::Communicator, mpi::Exchange> && released::move_only<mpi::PeerBuffer<int>>);
static_assert(
    released::plain<mpi::Descriptor<Counter>, mpi::Descriptor<dma::Mapping>, mpi::Descriptor<dpa::Connection>>);
static_assert(released::aggregates<mpi::CommunicatorOptions> && std::ranges::contiguous_range<mpi::PeerBuffer<int>>);
static_assert(std::same_as<mpi::PeerBuffer<int>::value_type, int>);

template <class T>
mpi::Descriptor<T> trade(const mpi::Communicator& world, const mpi::Descriptor<T>& own) {
  const int peer = 1 - static_cast<int>(world.rank());
  mpi::Descriptor<T> other;
  EXPECT(MPI_Sendrecv(&own, sizeof own, MPI_BYTE, peer, 0, &other, sizeof other, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                      MPI_STATUS_IGNORE) == MPI_SUCCESS);
  return other;
}

void exchanges(const hetero::AnyDevice& device, const mpi::Communicator& world, auto... at) {
  const int rank = static_cast<int>(world.rank(at...));
  mpi::PeerBuffer<int> send{world, 2, at...};
  const mpi::PeerBuffer<int>& fixed = send;
  EXPECT(send && !send.empty() && send.size() == 2 && send.size_bytes() == 8 && equal(fixed, {0, 0}));
  send[0] = rank * 10;
  send.subspan(1, 1, at...)[0] = rank * 10 + 1;
  const std::span<const int> rest = fixed.subspan(1, std::dynamic_extent, at...);
  EXPECT(rest.size() == 1 && rest[0] == fixed[1] && send.subspan(1).size() == fixed.subspan(1).size());
  EXPECT(send.begin() == send.data() && send.end() == fixed.data() + 2);

  std::array got{-1, -1};
  const auto received = [&](int first, int second) {
    EXPECT(equal(got, {first, second}));
    got.fill(-1);
  };
  const Counter done{device};
  world.alltoall(send.data(), 1, MPI_INT, got.data(), 1, MPI_INT, at...);
  received(rank, 10 + rank);
  world.ialltoall(send.data(), 1, MPI_INT, got.data(), 1, MPI_INT).wait();
  received(rank, 10 + rank);
  const hetero::Event gated = world.ialltoall(send.data(), 1, MPI_INT, got.data(), 1, MPI_INT,
                                              {.after = done.at_least(1), .then = hetero::add_to(done, 1)}, at...);
  EXPECT(!gated.ready());
  done.set(1);
  done.at_least(2).wait();
  received(rank, 10 + rank);
  const mpi::Exchange even = world.alltoall_init(send.data(), 1, MPI_INT, got.data(), 1, MPI_INT, at...);
  even.start().wait();
  world.alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, got.data(), 1, MPI_INT);
  received(send[0], send[1]);

  const int ones[] = {1, 1};
  const int forward[] = {0, 1};
  const int backward[] = {1, 0};
  world.alltoallv(send.data(), ones, forward, MPI_INT, got.data(), ones, backward, MPI_INT, at...);
  received(10 + rank, rank);
  world.ialltoallv(send.data(), ones, forward, MPI_INT, got.data(), ones, backward, MPI_INT).wait();
  received(10 + rank, rank);
  world.ialltoallv(send.data(), ones, forward, MPI_INT, got.data(), ones, backward, MPI_INT, {.after = gated}, at...)
      .wait();
  received(10 + rank, rank);
  const mpi::Exchange uneven =
      world.alltoallv_init(send.data(), ones, forward, MPI_INT, got.data(), ones, backward, MPI_INT, at...);
  const hetero::Event last = uneven.start({.then = hetero::add_to(done, 1)}, at...);
  hetero::wait_all({last, done.at_least(3)});
  received(10 + rank, rank);
  EXPECT(even && uneven);
}

void one_sided(const hetero::AnyDevice& device, const mpi::Communicator& world, auto... at) {
  const std::uint64_t rank = world.rank();
  const std::uint64_t peer = 1 - rank;
  std::array<std::uint64_t, 3> words{rank + 5, 0, 0};
  const dma::Domain domain = world.create_domain({.store_bytes = 64}, at...);
  EXPECT(domain.ranks() == 2 && domain.store_bytes() == 64 && world.create_domain().ranks() == 2);
  const dma::Mapping own = domain.map(words);
  const Counter arrived{device};
  const dma::Mapping other = world.import(trade<dma::Mapping>(world, world.share(own, at...)), at...);
  const Counter told = world.import(trade<Counter>(world, world.share(arrived, at...)), at...);
  dma::Endpoint endpoint = domain.create_endpoint();
  endpoint.put(domain.effective(peer, {8}), std::array{rank + 1});
  endpoint.iput(other.address() + 8, std::span{words}.first(1), {.then = hetero::add_to(told, 1)});
  endpoint.quiet();
  arrived.at_least(1).wait();
  world.barrier(at...);
  EXPECT(words[1] == peer + 5 && dma::store<std::uint64_t>(domain, rank, {8}, 1)[0] == peer + 1 && told.value() == 1);

  const dpa::Context context{domain};
  const dpa::CompletionQueue queue{context};
  const dpa::Connection connection{context, {.completions = queue}};
  connection.receive(own.extent(2, 8));
  world.connect(connection, trade<dpa::Connection>(world, world.share(connection, at...)), at...);
  world.barrier();
  connection.send(own.extent(0, 8));
  for (int completion = 0; completion < 2; ++completion) {
    queue.readable().wait();
    EXPECT(queue.poll().value_or(dpa::Completion{}).bytes() == 8);
  }
  EXPECT(words[2] == peer + 5);
  world.barrier();  // the peer may still be using this domain
}

void run(const hetero::AnyDevice& device, auto... at) {
  const mpi::Communicator world{device, MPI_COMM_WORLD, mpi::CommunicatorOptions{.timeout = 10min}, at...};
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  EXPECT(world && world.size(at...) == 2 && world.rank() == static_cast<std::size_t>(rank));
  exchanges(device, world, at...);
  one_sided(device, world, at...);
}

}  // namespace

int main(int argc, char** argv) {
  EXPECT(MPI_Init(&argc, &argv) == MPI_SUCCESS);
  EXPECT(released::start_empty<mpi::Communicator, mpi::Exchange, mpi::PeerBuffer<int>>());
  const hetero::Manager<hetero::Cpu> manager{{.workers = 2}};
  run(manager.device(0));
  run(manager.device(0), released::here);
  const mpi::Communicator alone = {manager.device(0), MPI_COMM_SELF};  // it may outlive MPI
  EXPECT(alone.size() == 1);
  EXPECT_ERROR(invalid_argument, mpi::Communicator{manager.device(0), MPI_COMM_NULL});
  EXPECT(MPI_Finalize() == MPI_SUCCESS);
}
