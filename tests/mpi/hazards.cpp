// What the checked backend finds in a program that spans processes.
#include "backends/checked/fixture.hpp"
#include "mpi/fixture.hpp"

namespace test {

TEST_CASE("an exchange must wait for the list that packs, and the list that unpacks for it", "[.mpi]") {
  const bool of_packing = GENERATE(true, false);
  check_twins(Errc::hazard, [&](Stage& s) {
    const mpi::Communicator world{s.device, (Job::get(), MPI_COMM_WORLD)};
    hetero::HostBuffer<int> send{s.device, world.size()};
    hetero::Buffer<int> receive{s.device, world.size()};
    std::vector<int> result(world.size());
    const hetero::Counter go{s.device};
    s.a.fill(send, 1);
    s.a.synchronize();
    const hetero::Event start = go.at_least(1);
    s.a.wait(start);
    s.a.fill(receive, 0);
    const hetero::Event after = s.faulty && of_packing ? start : s.a.record_event();
    s.blame_next();
    const hetero::Event done = world.ialltoall(send.data(), 1, MPI_INT, receive.data(), 1, MPI_INT, {.after = after});
    s.a.wait(s.faulty && !of_packing ? hetero::Event{} : done);
    s.a.copy(result, receive);
    s.a.fill(send, 2);  // must not close the pages that the exchange has still to read
    go.set(1);
    s.a.synchronize();
    CHECK(all_are(result, 1));
  });
}

TEST_CASE("a hazard ahead of an exchange is thrown once, and the exchange still runs", "[.mpi]") {
  Stage s{seeded(1)};
  const mpi::Communicator world{s.device, (Job::get(), MPI_COMM_WORLD)};
  const std::vector<int> send(world.size(), 1);
  std::vector<int> result(world.size());
  hetero::Buffer<int> receive{s.device, world.size()};
  hetero::Buffer<int> contested{s.device, 1};
  s.a.fill(contested, 1);
  s.b.fill(contested, 2);
  const hetero::Event done =
      world.ialltoall(send.data(), 1, MPI_INT, receive.data(), 1, MPI_INT, {.after = s.a.record_event()});
  expect_error(Errc::hazard, {"fill"}, [&] { done.wait(); });
  s.a.wait(done);
  s.a.copy(result, receive);
  s.a.synchronize();
  CHECK(all_are(result, 1));
}

TEST_CASE("a hazard stays with its rank while that serves another's request", "[.mpi]") {
  const bool atomic = GENERATE(true, false);
  Stage s{seeded(1)};
  const mpi::Communicator world{s.device, (Job::get(), MPI_COMM_WORLD)};
  const dma::Domain domain = world.create_domain({.store_bytes = 8 * kib, .device_stores = true});
  hetero::Buffer<int> contested{s.device, 1};
  if (world.rank() == 0) {
    s.a.fill(contested, 1);
    s.b.fill(contested, 2);
    const hetero::Event filled = s.a.record_event();
    CHECK(eventually([&] { return filled.ready(); }));
  }
  MPI_Barrier(MPI_COMM_WORLD);  // ours is a wait, and would throw the hazard
  if (world.rank() == 1) {
    auto endpoint = domain.create_endpoint();
    std::vector<int> seen(1);
    const dma::EffectiveAddress there = domain.effective(0, {});
    CHECK_NOTHROW(atomic ? static_cast<void>(endpoint.fetch_add(there, 1)) : endpoint.get(seen, there));
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (world.rank() == 0) {
    expect_error(Errc::hazard, {"fill"}, [&] { s.a.synchronize(); });
  }
}

TEST_CASE("a get from another process may write pinned memory, once it is that memory's turn", "[.mpi]") {
  check_twins(Errc::hazard, [](Stage& s) {
    const mpi::Communicator world{s.device, (Job::get(), MPI_COMM_WORLD)};
    const dma::Domain domain = world.create_domain({.store_bytes = 8 * kib, .device_stores = true});
    hetero::HostBuffer<std::uint8_t> local{s.device, domain.store_bytes()};
    const auto meet_again = gsl::finally([&] { world.barrier(); });
    auto endpoint = domain.create_endpoint();
    s.blame_next();
    s.a.fill(local, 1);
    const hetero::Event after = s.faulty ? hetero::Event{} : s.a.record_event();
    s.blame_next();
    endpoint.iget(local, domain.effective((world.rank() + 1) % world.size(), {}), {.after = after});
    s.a.synchronize();
    endpoint.quiet();
    CHECK(all_are(local, 0));
  });
}

TEST_CASE("a kernel is not given a PeerBuffer, which a GPU could not reach", "[.mpi]") {
  Ranks job;
  mpi::PeerBuffer<int> values{job.world, 10};
  expect_error(Errc::invalid_argument, {"pageable"}, [&] { job.list.launch(values.size(), increment, values); });
}

TEST_CASE("a peer may read what a list has written, however it has learnt that", "[.mpi]") {
  const int way = GENERATE(0, 1, 2);
  Ranks job;
  const dma::Domain domain = job.world.create_domain();
  hetero::Buffer<int> values{job.device, 100};
  const dma::Mapping own = domain.map(values);
  const hetero::Counter filled{job.device};
  const dma::Mapping remote = job.world.import(job.from_all(job.world.share(own))[0]);
  const hetero::Counter far_filled = job.world.import(job.from_all(job.world.share(filled))[0]);
  const hetero::Counter reads{job.device};
  const hetero::Counter far_reads = job.world.import(job.from_all(job.world.share(reads))[0]);
  job.list.fill(values, 8);
  job.list.signal(hetero::add_to(filled, 1));
  const hetero::Event exchanged = job.world.ialltoall(nullptr, 0, MPI_INT, nullptr, 0, MPI_INT,
                                                      {.after = way == 2 ? job.list.record_event() : hetero::Event{}});
  if (job.rank != 0) {
    if (way == 0) {
      far_filled.at_least(1).wait();
    } else {
      REQUIRE(eventually([&] { return way == 1 ? far_filled.value() == 1 : exchanged.ready(); }));
    }
    std::vector<int> seen(values.size());
    domain.create_endpoint().get(seen, remote.address());
    CHECK(all_are(seen, 8));
    far_reads.add(1);
  }
  far_reads.at_least(job.size - 1).wait();  // tells rank 0 nothing of its own list
  job.world.barrier();
}

TEST_CASE("a blocking exchange that is given up fails the communicator, and writes nothing afterwards", "[.mpi]") {
  const Ranks job;
  const Stage stage{{.deadlock_timeout = job.rank == 0 ? 200ms : 60'000ms}};
  std::vector<int> values(job.size, 1);
  mpi::Communicator world;
  // Making it is a collective wait too, so the ranks meet first, and try again if that was not close enough.
  for (int made = 0; made == 0; MPI_Allreduce(MPI_IN_PLACE, &made, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD)) {
    try {
      world = {stage.device, MPI_COMM_WORLD};
      made = 1;
    } catch (const hetero::Error& error) {
      REQUIRE(error.code() == Errc::deadlock);
    }
  }
  const auto exchange = [&] { world.alltoall(MPI_IN_PLACE, 0, MPI_INT, values.data(), 1, MPI_INT); };
  if (job.rank == 0) {
    expect_error(Errc::deadlock, {}, exchange);
    std::ranges::fill(values, 0);
  }
  job.world.barrier();
  expect_error(Errc::deadlock, {}, [&] { exchange(), exchange(); });
  job.world.barrier();
  CHECK((job.rank != 0 || all_are(values, 0)));
}

}  // namespace test
