// The samples, between two threads of one process.
#include "dpa/samples.hpp"

#include <barrier>

namespace test::samples {
namespace {

struct ThreadSide {
  template <class T>
  T exchange(const T& own) {
    (*offers)[rank] = &own;
    barrier();
    const T other = *static_cast<const T*>((*offers)[1 - rank]);
    barrier();
    return other;
  }

  void connect(const dpa::Connection& own) {
    if (const dpa::Connection other = exchange(own); rank == 0) {
      own.connect(other);
    }
    barrier();
  }

  void barrier() const { meeting->arrive_and_wait(); }

  std::size_t rank;
  hetero::Device<> device;
  dpa::Context context;
  std::barrier<>* meeting;
  std::array<const void*, 2>* offers;
  hetero::CommandList<> list = device.create_command_list();
};

}  // namespace

TEST_CASE("DOCA's samples run in one process, on one unit and on many", "[dpa]") {
  const Bench bench{{.workers = GENERATE(1U, 4U)}};
  const std::size_t scenario = GENERATE(0U, 1U, 2U, 3U, 4U, 5U, 6U);
  const dma::Domain domain{bench.device};
  std::barrier meeting{2};
  std::array<const void*, 2> offers{};
  std::array<std::string, 2> wrong;
  on_threads(2, [&](std::size_t rank) {
    ThreadSide side{rank, bench.device, dpa::Context{domain}, &meeting, &offers};
    wrong[rank] = run(side, scenario);
  });
  CHECK(wrong == decltype(wrong){});
}

}  // namespace test::samples
