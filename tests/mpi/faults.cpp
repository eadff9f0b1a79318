#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "mpi/fixture.hpp"

namespace test {

TEST_CASE("sizes that disagree fail every rank for good, and overrun nothing", "[.mpi]") {
  const Ranks job;
  const int count = GENERATE(1, 50'000);
  const bool odd_one = job.rank == job.size - 1;
  const Words sent(job.size * static_cast<std::size_t>(count + 1), 1);
  Words received(job.size * static_cast<std::size_t>(count) + 1);
  expect_error(Errc::size_mismatch, {"rank " + std::to_string(job.size - 1) + " sends"}, [&] {
    job.world.alltoall(sent.data(), count + (odd_one ? 1 : 0), MPI_INT, received.data(), count, MPI_INT);
  });
  CHECK(all_are(std::span{received}.last(static_cast<std::size_t>(count) + 1), 0U));
  expect_error(Errc::size_mismatch, {}, [&] { job.world.barrier(); });
  meet(job.gate.at_least(1));
}

TEST_CASE("a rank that is late, skips or leaves is named, and nothing is written afterwards", "[.mpi]") {
  const Errc fault = GENERATE(Errc::timeout, Errc::cancelled, Errc::peer_lost);
  Ranks job;
  if (fault == Errc::timeout) {
    job.world = {job.device, MPI_COMM_WORLD, {.timeout = 500ms}};
  }
  const int count = GENERATE(1, 50'000);
  const Words sent(job.size * static_cast<std::size_t>(count), 1);
  Words received(sent.size());
  const auto exchange = [&](const hetero::Event& after) {
    job.world.ialltoall(sent.data(), count, MPI_INT, received.data(), count, MPI_INT, {.after = after}).wait();
  };
  meet(job.gate.at_least(1));
  if (job.rank != 0) {
    expect_error(fault, {"rank 0"}, [&] { exchange({}); });
    std::ranges::fill(received, 0);
  } else if (fault == Errc::cancelled) {
    job.list.call([] { throw Boom{}; });
    CHECK_THROWS_AS(exchange(job.list.record_event()), Boom);
  } else if (fault == Errc::peer_lost) {
    job.world = {};
  }
  meet(job.gate.at_least(1));
  if (job.rank == 0 && fault == Errc::timeout && job.size > 1) {
    CHECK(eventually([&] {
      try {
        return exchange({}), false;
      } catch (const hetero::Error& error) {
        return error.code() == Errc::timeout;
      }
    }));
  }
  meet(job.gate.at_least(1));
  CHECK((job.rank == 0 || all_are(received, 0U)));
}

TEST_CASE("destroying a communicator cancels an exchange that waits for a counter", "[.mpi]") {
  Ranks job;
  const hetero::Counter shared{job.device};
  job.world.share(shared);
  Words values(job.size);
  const hetero::Event held =
      job.world.ialltoall(MPI_IN_PLACE, 0, MPI_INT, values.data(), 1, MPI_INT, {.after = job.gate.at_least(1)});
  meet(job.gate.at_least(1));
  job.world = {};
  expect_error(Errc::cancelled, {"destroyed its communicator while an exchange waited"}, [&] { held.wait(); });
  expect_error(Errc::cancelled, {"destroyed its communicator while an exchange waited"},
               [&] { shared.at_least(1).wait(); });
}

/// Needs a launcher that keeps survivors alive. Each of them prints a line, as none can finalize.
TEST_CASE("a rank that is killed is named, and leaves no memory behind", "[.][mpi-kill]") {
  Ranks job;
  const std::size_t victim = job.size - 1;
  mpi::PeerBuffer<char> buffer{job.world, mib};
  const hetero::Counter counter{job.device};
  job.world.share(counter);
  const pid_t process = job.from_all(getpid())[victim];
  std::size_t segments = 0;
  std::ifstream table{"/proc/sysvipc/shm"};
  for (std::string line; std::getline(table, line);) {
    std::string key;
    std::string id;
    std::string mode;
    std::size_t bytes = 0;
    if (pid_t creator = 0; std::istringstream{line} >> key >> id >> mode >> bytes >> creator && creator == process) {
      CHECK(mode == "1600");  // only for its user, and marked to go with its last process
      ++segments;
    }
  }
  CHECK(segments == 2);
  job.world.barrier();
  if (job.rank == victim) {
    std::this_thread::sleep_for(200ms);  // until the others have left the barrier
    std::raise(SIGKILL);
  }
  const std::string name = "rank " + std::to_string(victim);
  expect_error(Errc::peer_lost, {name}, [&] { counter.at_least(1).wait(); });
  expect_error(Errc::peer_lost, {name}, [&] { job.world.barrier(); });
  std::this_thread::sleep_for(500ms);  // so that the victim is the only one that the others find dead
  std::puts("survivor");
  std::fflush(stdout);
  _exit(0);
}

TEST_CASE("objects outlive MPI_Finalize", "[.][mpi-finalize]") {
  const Ranks job;
  Words values(job.size);
  const mpi::PeerBuffer<int> buffer{job.world, 10};
  const dma::Domain domain = job.world.create_domain();
  const mpi::Exchange plan = job.world.alltoall_init(MPI_IN_PLACE, 0, MPI_INT, values.data(), 1, MPI_INT);
  const hetero::Event event = plan.start();
  event.wait();
  // Their threads poll MPI. Each rank destroys a different one of them first.
  std::vector<mpi::Communicator> alive(48);
  std::ranges::generate(alive, [&] { return mpi::Communicator{job.device, MPI_COMM_WORLD}; });
  job.world.barrier();
  alive[job.rank] = {};
  const mpi::Communicator alone{job.device, MPI_COMM_SELF};
  const hetero::Event pending = alone.isend(values.data(), 1, MPI_INT, 0, 0, {.after = job.gate.at_least(1)});
  CHECK(MPI_Finalize() == MPI_SUCCESS);
  expect_error(Errc::invalid_state, {"MPI_Finalize"}, [&] { pending.wait(); });
  CHECK(event.ready());
  expect_error(Errc::invalid_state, {"MPI_Finalize"},
               [&] { job.world.alltoall(MPI_IN_PLACE, 0, MPI_INT, values.data(), 1, MPI_INT); });
}

/// Needs two hosts with a rank each.
TEST_CASE("a request to a host that has come to MPI_Finalize fails, as does an exchange", "[.][mpi-finalize-first]") {
  const Ranks job;
  const hetero::Counter own{job.device};
  const hetero::Counter other = job.world.import(job.from_all(job.world.share(own))[job.next]);
  if (job.rank == 0) {
    expect_error(Errc::peer_lost, {"rank 1"}, [&] { other.at_least(1).wait(); });
    expect_error(Errc::peer_lost, {"rank 1"}, [&] { (void)other.value(); });
    expect_error(Errc::peer_lost, {"rank 1"}, [&] { job.world.barrier(); });
  }
  CHECK(MPI_Finalize() == MPI_SUCCESS);
}

}  // namespace test
