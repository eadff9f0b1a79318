#include "mpi/fixture.hpp"

namespace test {

static_assert(std::is_trivially_copyable_v<mpi::Descriptor<dma::Mapping>>);

TEST_CASE("a halo exchange by put with a signal matches Open MPI's", "[.mpi]") {
  const Ranks job;
  const std::size_t halo = GENERATE(3U, 30'000U);
  const dma::Domain domain = job.world.create_domain({.store_bytes = 4 * halo, .device_stores = GENERATE(false, true)});
  const hetero::Counter arrived{job.device};
  const hetero::Counter taken{job.device};
  const hetero::Counter arrived_at_next = job.world.import(job.from_all(job.world.share(arrived))[job.next]);
  const hetero::Counter taken_from_previous = job.world.import(job.from_all(job.world.share(taken))[job.previous]);
  auto endpoint = domain.create_endpoint();
  std::vector<Words> halos(6, Words(halo));
  for (std::size_t round = 0; round < halos.size(); ++round) {
    const Words edge = random_values<std::uint32_t>(halo, round * 100 + job.rank);
    endpoint.iput(domain.effective(job.next, {}), edge,
                  {.after = taken.at_least(round), .then = hetero::add_to(arrived_at_next, 1)});
    endpoint.iget(halos[round], domain.effective(job.rank, {}),
                  {.after = arrived.greater_than(round), .then = hetero::add_to(taken_from_previous, 1)});
    endpoint.quiet();
  }
  job.world.barrier();
  CHECK(taken.value() == halos.size());
  for (std::size_t round = 0; round < halos.size(); ++round) {
    Words expected = random_values<std::uint32_t>(halo, round * 100 + job.rank);
    MPI_Sendrecv_replace(expected.data(), static_cast<int>(halo), MPI_UINT32_T, static_cast<int>(job.next), 0,
                         static_cast<int>(job.previous), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(same(halos[round], expected));
  }
}

TEST_CASE("mappings, atomics and counters work while their owner is busy elsewhere", "[.mpi]") {
  const Ranks job;
  const dma::Domain domain = job.world.create_domain({.store_bytes = 100});
  const hetero::Counter finished{job.device};
  std::vector<std::uint64_t> memory(20'000);
  dma::Mapping own = domain.map(memory);
  const auto descriptors = job.from_all(job.world.share(own));
  const dma::Mapping first = job.world.import(descriptors[0]);
  const dma::Mapping remote = job.world.import(descriptors[job.next]);
  const hetero::Counter tell_first = job.world.import(job.from_all(job.world.share(finished))[0]);
  auto endpoint = domain.create_endpoint();
  if (job.rank == 0 && Job::get().level == MPI_THREAD_MULTIPLE) {
    CHECK(eventually([&] { return finished.value() == job.size - 1; }));  // makes no call that could help
  }
  const auto values = random_values<std::uint64_t>(15'000, job.rank);
  std::vector<std::uint64_t> back(values.size());
  endpoint.put(remote.address() + 64, values);
  endpoint.get(back, remote.address() + 64);
  CHECK(same(back, values));
  endpoint.get(std::span{back}.first(2), dma::Strided{remote.address() + 64, 8, 80});
  CHECK(back[1] == values[10]);
  endpoint.put(std::vector<dma::Extent>{{domain.effective(job.rank, {8}), 8}, {remote.address() + 8, 8}},
               std::span{values}.first(2));
  CHECK(dma::store<std::uint64_t>(domain, job.rank, {8}, 1)[0] == values[0]);
  CHECK(endpoint.exchange(remote.address() + 8, 0) == values[1]);
  endpoint.fetch_add(first.address(), 1);
  endpoint.fetch_add(domain.effective(0, {}), 2);
  expect_error(Errc::out_of_range, {"[0, 160000)"}, [&] { endpoint.put(remote.address() + 159'999, values); });
  tell_first.add(1);
  tell_first.at_least(job.size).wait();
  CHECK(tell_first.value() == job.size);
  CHECK(endpoint.compare_exchange(first.address(), 0, 0) == job.size);
  CHECK(endpoint.fetch_add(domain.effective(0, {}), 0) == 2 * job.size);

  job.world.barrier();
  own = {};
  job.world.barrier();
  expect_error(Errc::out_of_range, {"unmapped"}, [&] { endpoint.put(remote.address(), values); });
  job.world.barrier();
}

TEST_CASE("more updates and watches than may be on their way all arrive", "[.mpi]") {
  const Ranks job;
  constexpr std::uint64_t count = 5000;
  const hetero::Counter own{job.device};
  const hetero::Counter other = job.world.import(job.from_all(job.world.share(own))[job.next]);
  std::vector<hetero::Event> watches;
  for (std::uint64_t value = count; value != 0; value -= 50) {
    watches.push_back(other.at_least(value));
  }
  for (std::uint64_t update = 0; update < count; ++update) {
    other.add(1);
  }
  hetero::wait_all(watches);
  job.world.barrier();
  CHECK(own.value() == count);
}

TEST_CASE("RDMA connections carry sends, writes and errors between processes", "[.mpi]") {
  const Ranks job;
  constexpr std::size_t size = 100'000;
  const dma::Domain domain = job.world.create_domain({.store_bytes = 2 * size});
  const Bytes values = random_values<std::uint8_t>(size, job.rank);
  const Bytes expected = random_values<std::uint8_t>(size, job.previous);
  const dma::Mapping source = domain.map(values);
  const dpa::Context context{domain};
  const dpa::CompletionQueue sent{context};
  const dpa::CompletionQueue arrivals{context};
  const dpa::Connection forward{context, {.completions = sent}};
  const dpa::Connection backward{context, {.completions = arrivals, .user_data = 5}};
  job.world.connect(forward, job.from_all(job.world.share(backward))[job.next]);
  job.world.connect(backward, job.from_all(job.world.share(forward))[job.previous]);
  const auto next = [](const dpa::CompletionQueue& queue) {
    queue.readable().wait();
    return queue.poll().value_or(dpa::Completion{});
  };

  forward.send(source.extent(0, 9));
  forward.send_immediate(source.extent(0, size), 7);
  forward.write_immediate({domain.effective(job.next, {size}), size}, source.extent(0, size), 8);
  backward.receive({domain.effective(job.rank, {}), 8});
  backward.receive({domain.effective(job.rank, {}), size});
  backward.receive();
  CHECK(next(arrivals).type() == dpa::CompletionType::receive_error);
  const dpa::Completion arrival = next(arrivals);
  CHECK((arrival.immediate() == 7 && arrival.bytes() == size && arrival.user_data() == 5));
  CHECK(next(arrivals).immediate() == 8);
  CHECK(same(dma::store<std::uint8_t>(domain, job.rank, {}, size), expected));
  CHECK(same(dma::store<std::uint8_t>(domain, job.rank, {size}, size), expected));
  expect_error(Errc::size_mismatch, {"9 bytes"}, [&] { next(sent).rethrow(); });
  CHECK(next(sent).type() == dpa::CompletionType::send);
  CHECK(next(sent).type() == dpa::CompletionType::send);
  job.world.barrier();
}

TEST_CASE("destroying a context finishes its transfers, whatever the thread level", "[.mpi]") {
  const Ranks job;
  std::array<std::uint64_t, 2> words{job.rank + 1, 0};
  const dma::Domain domain = job.world.create_domain();
  const dma::Mapping own = domain.map(words);
  const dma::Mapping other = job.world.import(job.from_all(job.world.share(own))[job.next]);
  {
    const dpa::Context context{domain};
    dpa::AsyncOps{context}.copy(own.extent(1, 8), {other.address(), 8});
  }
  CHECK(words[1] == job.next + 1);
  job.world.barrier();
}

}  // namespace test
