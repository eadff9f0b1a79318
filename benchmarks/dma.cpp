// Put and get, with completion, beside Open MPI. Each side uses the memory that it allocates for the purpose, a store
// or the window of a second process, and the same buffer at the local end.
#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <hetero/dma.hpp>
#include <numeric>
#include <thread>

#include "groups.hpp"
#include "harness.hpp"
#include "rows.hpp"

namespace bench::dma_rows {
namespace {

using Word = std::uint64_t;

constexpr std::size_t largest = 64 * mib;

/// Collective. It is open for access as long as it lives.
struct Window : hetero::detail::Immovable {
  explicit Window(std::size_t bytes) {
    void* memory = nullptr;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Win_allocate(static_cast<MPI_Aint>(bytes), 1, MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&memory),
                     &handle);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, handle);
  }

  /// The other ranks sleep here, and leave their cores to the side that is being timed.
  ~Window() {
    MPI_Request barrier = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    for (int done = 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
      std::this_thread::sleep_for(std::chrono::milliseconds{100});
    }
    MPI_Win_unlock_all(handle);
    MPI_Win_free(&handle);
  }

  MPI_Win handle = MPI_WIN_NULL;
  int rank = 0;
  int ranks = 0;
};

void transfer(benchmark::State& state, const hetero::AnyDevice& device, bool put, std::size_t bytes, double target) {
  const Window opened{bytes};
  if (opened.rank != 0) {
    for ([[maybe_unused]] const auto round : state) {
      state.counters["rounds sat out"] += 1;
    }
    return;
  }
  MPI_Win window = opened.handle;
  const int target_rank = opened.ranks - 1;
  const hetero::dma::Domain domain{device, {.ranks = 2, .store_bytes = bytes}};
  auto endpoint = domain.create_endpoint();
  const hetero::dma::EffectiveAddress there = domain.effective(1, {});
  hetero::HostBuffer<Word> local{device, bytes / sizeof(Word)};

  bool by_mpi = false;
  const auto move = [&](bool with_mpi, bool outward) {
    by_mpi = with_mpi;
    if (const auto count = static_cast<int>(bytes); with_mpi) {
      outward ? MPI_Put(local.data(), count, MPI_BYTE, target_rank, 0, count, MPI_BYTE, window)
              : MPI_Get(local.data(), count, MPI_BYTE, target_rank, 0, count, MPI_BYTE, window);
      MPI_Win_flush(target_rank, window);
    } else {
      outward ? endpoint.put(there, local) : endpoint.get(local, there);
    }
  };
  // The source holds a sequence that is new each time, so that no earlier transfer can pass for this one.
  Word first = 0;
  const auto reset = [&] {
    std::iota(local.begin(), local.end(), ++first);
    if (!put) {
      move(false, true);
      move(true, true);
      std::ranges::fill(local, 0);
    }
  };
  const auto check = [&](std::size_t /*times*/) {
    if (put) {
      std::ranges::fill(local, 0);
      move(by_mpi, false);
    }
    return std::ranges::equal(local, std::views::iota(first, first + local.size()));
  };
  compare(state, {.target = target,
                  .times = std::clamp<std::size_t>(2 * largest / bytes, 1, 20'000),
                  .reset = reset,
                  .check = check,
                  .sides = {side("hetero", [&] { move(false, put); }), side("Open MPI", [&] { move(true, put); })}});
}

}  // namespace
}  // namespace bench::dma_rows

void bench::add_dma_rows() {
  using namespace dma_rows;
  for (const bool put : {true, false}) {
    for (const auto& [bytes, target] : {std::pair{std::size_t{8}, 2.0}, {4 * kib, 1.3}, {largest, 1.3}}) {
      add_row((put ? "dma/put " : "dma/get ") + size_name(bytes),
              [=](auto& state, auto& device) { transfer(state, device, put, bytes, target); });
    }
  }
  add_sweep("put", largest,
            [](auto& state, auto& device, std::size_t bytes) { transfer(state, device, true, bytes, 0); });
}
