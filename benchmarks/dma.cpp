// Put and get, with completion, beside Open MPI. Each side uses the memory that it allocates for the purpose, a store
// or the window of a second process, and the same buffer at the near end.
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <hetero/dma.hpp>
#include <numeric>
#include <thread>

#include "harness.hpp"

namespace bench {
namespace {

using hetero::detail::kib;
using hetero::detail::mib;
using Word = std::uint64_t;

constexpr std::size_t largest = 64 * mib;
constexpr int target_rank = 1;
MPI_Win window = MPI_WIN_NULL;

void transfer(benchmark::State& state, bool put, std::size_t bytes, double target) {
  const hetero::Device device = hetero::Manager<hetero::Cpu>{}.device(0);
  const hetero::dma::Domain domain{device, {.ranks = 2, .store_bytes = bytes}};
  auto endpoint = domain.create_endpoint();
  const hetero::dma::EffectiveAddress there = domain.effective(target_rank, {});
  hetero::HostBuffer<Word> near{device, bytes / sizeof(Word)};

  bool by_mpi = false;
  const auto move = [&](bool with_mpi, bool outward) {
    by_mpi = with_mpi;
    if (const auto count = static_cast<int>(bytes); with_mpi) {
      outward ? MPI_Put(near.data(), count, MPI_BYTE, target_rank, 0, count, MPI_BYTE, window)
              : MPI_Get(near.data(), count, MPI_BYTE, target_rank, 0, count, MPI_BYTE, window);
      MPI_Win_flush(target_rank, window);
    } else {
      outward ? endpoint.put(there, near) : endpoint.get(near, there);
    }
  };
  // The source holds a sequence that is new each time, so that no earlier transfer can pass for this one.
  Word first = 0;
  const auto reset = [&] {
    std::iota(near.begin(), near.end(), ++first);
    if (!put) {
      move(false, true);
      move(true, true);
      std::ranges::fill(near, 0);
    }
  };
  const auto check = [&](std::size_t /*times*/) {
    if (put) {
      std::ranges::fill(near, 0);
      move(by_mpi, false);
    }
    return std::ranges::equal(near, std::views::iota(first, first + near.size()));
  };
  compare(state, {.target = target,
                  .times = std::clamp<std::size_t>(2 * largest / bytes, 1, 20'000),
                  .reset = reset,
                  .check = check,
                  .sides = {side("hetero", [&] { move(false, put); }), side("Open MPI", [&] { move(true, put); })}});
}

}  // namespace

void add_rows() {
  for (const bool put : {true, false}) {
    const std::string verb = put ? "put " : "get ";
    add_row(verb + "8 B", [put](auto& state) { transfer(state, put, 8, 2); });
    add_row(verb + "4 KiB", [put](auto& state) { transfer(state, put, 4 * kib, 1.3); });
    add_row(verb + "64 MiB", [put](auto& state) { transfer(state, put, largest, 1.3); });
  }
}

}  // namespace bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int rank = 0;
  void* memory = nullptr;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Win_allocate(bench::largest, 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&memory), &bench::window);
  MPI_Win_lock_all(MPI_MODE_NOCHECK, bench::window);
  const int status = rank == 0 ? bench::run(argc, argv) : 0;

  // The target sleeps meanwhile, and leaves both cores to the side that is being timed.
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  for (int done = 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
    std::this_thread::sleep_for(std::chrono::milliseconds{200});
  }
  MPI_Win_unlock_all(bench::window);
  MPI_Win_free(&bench::window);
  MPI_Finalize();
  return status;
}
