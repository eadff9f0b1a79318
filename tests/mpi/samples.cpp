// The samples, between pairs of processes.
#include "dpa/samples.hpp"

#include "mpi/fixture.hpp"

namespace test::samples {
namespace {

struct ProcessSide : Bench {
  ProcessSide(std::size_t workers, MPI_Comm pair) : Bench{{.workers = workers}}, world{device, pair} {}

  template <class T>
  auto descriptor_of_other(const T& own) const {
    std::array descriptors{world.share(own), world.share(own)};
    world.alltoall(MPI_IN_PLACE, 0, MPI_BYTE, descriptors.data(), sizeof descriptors[0], MPI_BYTE);
    return descriptors[1 - rank];
  }

  template <class T>
  T exchange(const T& own) const {
    return world.import(descriptor_of_other(own));
  }

  void connect(const dpa::Connection& own) const { world.connect(own, descriptor_of_other(own)); }
  void barrier() const { world.barrier(); }

  mpi::Communicator world;
  std::size_t rank = world.rank();
  dpa::Context context{world.create_domain()};
};

}  // namespace

TEST_CASE("DOCA's samples run between two processes, on one unit and on many", "[.mpi-pair]") {
  const std::size_t workers = GENERATE(1U, 4U);
  const std::size_t scenario = GENERATE(0U, 1U, 2U, 3U, 4U, 5U, 6U);
  ProcessSide side{workers, (Job::get(), MPI_COMM_WORLD)};
  CHECK(run(side, scenario).empty());
}

}  // namespace test::samples
