// What the checked backend finds in a program that spans processes.
#include "checked/fixture.hpp"
#include "mpi/fixture.hpp"

namespace test {

TEST_CASE("an exchange must wait for the list that packs, and the list that unpacks for it", "[mpi]") {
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

TEST_CASE("a get from another process may write pinned memory, once it is that memory's turn", "[mpi]") {
  check_twins(Errc::hazard, [](Stage& s) {
    const mpi::Communicator world{s.device, (Job::get(), MPI_COMM_WORLD)};
    const dma::Domain domain = world.create_domain({.store_bytes = 8 * kib, .device_stores = true});
    hetero::HostBuffer<std::uint8_t> near{s.device, domain.store_bytes()};
    const auto meet_again = gsl::finally([&] { world.barrier(); });
    auto endpoint = domain.create_endpoint();
    s.blame_next();
    s.a.fill(near, 1);
    const hetero::Event after = s.faulty ? hetero::Event{} : s.a.record_event();
    s.blame_next();
    endpoint.iget(near, domain.effective((world.rank() + 1) % world.size(), {}), {.after = after});
    s.a.synchronize();
    endpoint.quiet();
    CHECK(all_are(near, 0));
  });
}

}  // namespace test
