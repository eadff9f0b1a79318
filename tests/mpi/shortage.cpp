// Typical programs, with each allocation and each thread of one rank refused in turn. It exits with 0 if every run
// gives the right result or an error, and the Manager works afterwards. An argument is MPI's thread level.
#include <array>
#include <cstdint>
#include <cstdio>
#include <hetero/checked.hpp>
#include <hetero/hetero.hpp>
#include <hetero/mpi.hpp>
#include <new>
#include <string>

#include "guest/failing_resources.hpp"

namespace {

namespace dma = hetero::dma;
namespace dpa = hetero::dpa;
namespace mpi = hetero::mpi;
using test::Resource;

/// A call that has thrown has changed nothing, or has failed the communicator, so it may be repeated.
template <class Call>
auto twice_if_short(const Call& call) try {
  return call();
} catch (const std::bad_alloc&) {
  return call();
}

template <class T>
mpi::Descriptor<T> trade(const mpi::Communicator& world, const T& own) {
  std::array<mpi::Descriptor<T>, 2> both;
  both.fill(twice_if_short([&] { return world.share(own); }));
  twice_if_short([&] { world.alltoall(MPI_IN_PLACE, 0, MPI_BYTE, both.data(), sizeof both[0], MPI_BYTE); });
  return both.at(1 - world.rank());
}

// Each program is for two ranks. It throws, or returns whether its result is right. It makes its communicator
// first, so that the other rank hears if it gives up.

template <class Device>
bool exchanges(const Device& device) {
  constexpr std::size_t count = 20'000;  // too long for the rings between hosts
  const mpi::Communicator world{device, MPI_COMM_WORLD, {.stage_device_memory = true}};
  mpi::PeerBuffer<int> send{world, 2 * count};
  send[0] = send[count] = static_cast<int>(world.rank()) + 1;
  hetero::Buffer<int> receive{device, 2 * count};
  const hetero::Counter gate{device};
  const hetero::Event end = twice_if_short([&] {
    return world.ialltoall(send.data(), count, MPI_INT, receive.data(), count, MPI_INT, {.after = gate.at_least(1)});
  });
  gate.set(1);
  end.wait();
  auto list = device.create_command_list();
  return list.read(receive, 0) == 1 && list.read(receive, count) == 2;
}

template <class Device>
bool calls(const Device& device) {
  const mpi::Communicator world{device, MPI_COMM_WORLD, {.stage_device_memory = true}};
  hetero::HostBuffer<int> values{device, 3};
  hetero::Buffer<int> staged{device, 1};
  const std::size_t peer = 1 - world.rank();
  values[0] = values[1] = static_cast<int>(world.rank()) + 1;
  const hetero::Counter gate{device};
  const hetero::Event open = gate.at_least(1);
  mpi::Receipt receipt;
  const std::array events{
      twice_if_short([&] { return world.isend(values.data(), 1, MPI_INT, peer, 7, {.after = open}); }),
      twice_if_short([&] { return world.isend(values.data(), 1, MPI_INT, peer, 7); }),
      twice_if_short([&] { return world.irecv(staged.data(), 1, MPI_INT, peer, MPI_ANY_TAG, receipt); }),
      twice_if_short([&] { return world.irecv(&values[2], 1, MPI_INT, peer, 7); }),
      twice_if_short([&] { return world.iallreduce(MPI_IN_PLACE, &values[1], 1, MPI_INT, MPI_SUM); })};
  gate.set(1);
  hetero::wait_all(events);
  return values[1] == 3 && values[2] == 3 - values[0] && receipt.tag() == 7 &&
         device.create_command_list().read(staged, 0) == values[2];
}

/// What a communicator does as it ends with work pending.
template <class Device>
bool cancellations(const Device& device) {
  hetero::HostBuffer<int> values{device, 2};
  mpi::Communicator alone{device, MPI_COMM_SELF};
  const hetero::Event unmatched = alone.irecv(values.data(), 1, MPI_INT, 0, 0);
  const hetero::Event skipped = alone.isend(&values[1], 1, MPI_INT, 0, 1, {.after = unmatched});
  alone = {};
  try {
    skipped.wait();
  } catch (const hetero::Error&) {
    return true;
  }
  return false;
}

template <class Device>
bool one_sided(const Device& device) {
  std::array<std::uint64_t, 5> words{};
  const mpi::Communicator world{device, MPI_COMM_WORLD};
  words[0] = world.rank() + 1;
  const dma::Domain domain = world.create_domain({.store_bytes = 64});
  const dma::Mapping own = domain.map(words);
  const hetero::Counter arrived{device};
  const dma::Mapping other = world.import(trade(world, own));
  const hetero::Counter told = world.import(trade(world, arrived));
  const hetero::Event heard = told.at_least(1);
  const std::array<std::uint64_t, 2> sent{words[0], words[0]};
  const std::array<dma::Extent, 2> places{{{other.address() + 8, 8}, {other.address() + 24, 8}}};
  dma::Endpoint endpoint = domain.create_endpoint();
  endpoint.iput(places, sent, {.then = hetero::add_to(told, 1)}).wait();
  endpoint.fetch_add(other.address() + 16, 5);
  heard.wait();

  const dpa::Context context{domain};
  const dpa::CompletionQueue queue{context};
  const dpa::Connection connection{context, {.completions = queue}};
  connection.receive(own.extent(4, 8));
  world.connect(connection, trade(world, connection));
  world.barrier();
  connection.send(own.extent(0, 8));
  // A send that fails tells only its own end. So each rank hears of its own, and the barrier then fails or passes.
  for (bool sent_own = false; !sent_own; queue.ack()) {
    queue.readable().wait();
    const dpa::Completion completion = queue.poll().value_or(dpa::Completion{});
    completion.rethrow();
    sent_own = completion.type() == dpa::CompletionType::send;
  }
  world.barrier();
  const std::uint64_t expected = 3 - words[0];
  return arrived.value() == 1 && words == std::array<std::uint64_t, 5>{words[0], expected, 5, expected, expected};
}

bool on_any_rank(bool fact) {
  int any = fact ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &any, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  return any != 0;
}

/// Refuses rank 1 its first request, then its second, and so on until a run has needed no more.
template <class B>
bool survives(const char* name, bool (*program)(const hetero::Device<B>&), Resource resource) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  typename B::Options options;
  options.workers = 2;
  options.on_failure = [](const std::exception_ptr& /*failure*/) {};
  const hetero::Manager<B> manager{options};
  for (std::int64_t granted = 0;; ++granted) {
    bool right = true;
    bool thrown = false;
    test::refuse_after(resource, rank == 1 ? granted : INT64_MAX);
    try {
      right = program(manager.device(0));
    } catch (const std::exception&) {
      thrown = true;
    }
    const bool refused = on_any_rank(test::stop_refusing());
    if (on_any_rank(!right || (thrown && !refused) || (!refused && granted == 0))) {
      std::printf("%s: wrong with request %ld refused\n", name, granted);
      return false;
    }
    if (!refused) {
      std::printf("%s: survived %ld refusals\n", name, granted);
      return true;
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  int level = argc > 1 ? std::stoi(argv[1]) : MPI_THREAD_MULTIPLE;
  MPI_Init_thread(nullptr, nullptr, level, &level);
  using hetero::Cpu;
  const bool right = survives<Cpu>("threads", calls, Resource::threads) &&
                     survives<Cpu>("exchanges", exchanges, Resource::memory) &&
                     survives<hetero::Checked>("checked exchanges", exchanges, Resource::memory) &&
                     survives<Cpu>("calls", calls, Resource::memory) &&
                     survives<Cpu>("cancellations", cancellations, Resource::memory) &&
                     survives<Cpu>("one-sided work", one_sided, Resource::memory);
  // Communicators that have failed, or span hosts, end only here, and need no memory for it.
  test::refuse_after(Resource::own_memory, 0);
  MPI_Finalize();
  return right && !test::stop_refusing() ? 0 : 1;
}
