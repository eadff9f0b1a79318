// A persistent all-to-all beside MPI_Alltoall, on the same buffers.
// Each round rewrites the send buffer and reads the result.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <hetero/mpi.hpp>
#include <numeric>
#include <thread>

#include "groups.hpp"
#include "harness.hpp"
#include "job.hpp"

namespace bench::alltoall_rows {
namespace {

using Word = std::uint64_t;
using Clock = std::chrono::steady_clock;

class Job {
 public:
  Job(const hetero::AnyDevice& device, std::size_t bytes_each, bool peer_memory)
      : world{device, MPI_COMM_WORLD}, words_{bytes_each / sizeof(Word)} {
    const std::size_t total = words_ * world.size();
    if (peer_memory) {
      shared_ = {world, 2 * total};
    } else {
      ordinary_.resize(2 * total);
    }
    send_ = {peer_memory ? shared_.data() : ordinary_.data(), total};
    receive_ = {send_.data() + total, total};
    plan = world.alltoall_init(send_.data(), count(), MPI_UINT64_T, receive_.data(), count(), MPI_UINT64_T);
  }

  template <std::invocable Exchange>
  void round(Exchange exchange) {
    std::ranges::fill(send_, ++round_ + world_rank_);
    exchange();
    const Word ranks = send_.size() / words_;
    right_ +=
        std::reduce(receive_.begin(), receive_.end()) == words_ * (ranks * round_ + ranks * (ranks - 1) / 2) ? 1U : 0U;
  }

  void by_mpi() {
    MPI_Alltoall(send_.data(), count(), MPI_UINT64_T, receive_.data(), count(), MPI_UINT64_T, MPI_COMM_WORLD);
  }

  void start_by_mpi(MPI_Request& request) {
    MPI_Ialltoall(send_.data(), count(), MPI_UINT64_T, receive_.data(), count(), MPI_UINT64_T, MPI_COMM_WORLD,
                  &request);
  }

  /// On every rank, since the last call.
  bool all_right(std::size_t rounds) { return on_every_rank(std::exchange(right_, 0) == rounds); }

  hetero::mpi::Communicator world;
  hetero::mpi::Exchange plan;

 private:
  int count() const { return static_cast<int>(words_); }

  std::size_t words_;
  Word world_rank_ = world.rank();
  hetero::mpi::PeerBuffer<Word> shared_;
  std::vector<Word> ordinary_;
  std::span<Word> send_;
  std::span<Word> receive_;
  Word round_ = 0;
  std::size_t right_ = 0;
};

/// `target` is for two ranks on one host. More ranks there have only to match the peer.
void exchange(benchmark::State& state, const hetero::AnyDevice& device, std::size_t bytes, bool peer_memory,
              double target) {
  Job job{device, bytes, peer_memory};
  compare(state, {.target = !on_one_host()          ? (peer_memory ? 0 : target_between_hosts(bytes))
                            : job.world.size() == 2 ? target
                                                    : std::min(target, 1.0),
                  .times = times_for(bytes, job.world.size()),
                  .reset = [] { MPI_Barrier(MPI_COMM_WORLD); },
                  .check = [&](std::size_t times) { return job.all_right(times); },
                  .sides = {side("hetero", [&] { job.round([&] { job.plan.start().wait(); }); }),
                            side("Open MPI", [&] { job.round([&] { job.by_mpi(); }); })},
                  .probe_cores = false});
}

/// The share of an exchange that is done while the caller is away: 1 less the wait afterwards over the wait at once.
void overlap(benchmark::State& state, const hetero::AnyDevice& device, bool with_kernel) {
  Job job{device, 16 * mib, true};
  auto list = hetero::Manager<hetero::Cpu>{}.device(0).create_command_list();  // its kernel takes this rank's core
  const auto away = [&](Clock::duration time) {
    if (with_kernel) {
      list.launch(1, [end = Clock::now() + time](hetero::Index /*i*/) {
        while (Clock::now() < end) {
        }
      });
      list.synchronize();
    } else {
      std::this_thread::sleep_for(time);
    }
  };
  // Starts, stays away for `time`, and gives how long the wait took then.
  const auto wait_after = [&](bool ours, Clock::duration time) {
    Clock::duration waited{};
    job.round([&] {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Barrier(MPI_COMM_WORLD);
      const auto start = Clock::now();
      const hetero::Event event = ours ? job.plan.start() : (job.start_by_mpi(request), hetero::Event{});
      waited = Clock::now() - start;
      away(time);
      const auto back = Clock::now();
      event.wait();
      MPI_Wait(&request, MPI_STATUS_IGNORE);
      waited += Clock::now() - back;
    });
    return waited;
  };
  std::array<std::vector<double>, 2> shares;
  for ([[maybe_unused]] const auto round : state) {
    for (const bool ours : {true, false}) {
      const Clock::duration whole = wait_after(ours, {});
      shares[ours ? 0 : 1].push_back(100 * (1 - std::chrono::duration<double>{wait_after(ours, 4 * whole)} / whole));
    }
    state.SetIterationTime(1);
    if (!job.all_right(4)) {
      fail(state, "an exchange");
      return;
    }
  }
  const double share = median(shares[0]);
  state.counters["percent done"] = share;
  std::array<char, 100> text{};
  std::snprintf(text.data(), text.size(), "%.1f%% done; MPI_Ialltoall %.1f%%%s", share, median(shares[1]),
                with_kernel   ? ""
                : share >= 95 ? "; target 95%: met"
                              : "; target 95%: MISSED");
  state.SetLabel(text.data());
}

}  // namespace
}  // namespace bench::alltoall_rows

void bench::add_alltoall_rows() {
  using namespace alltoall_rows;
  struct Row {
    std::size_t bytes;
    double in_peer_memory;
    double in_ordinary;
  };
  for (const bool peer : {true, false}) {
    for (const Row& row :
         {Row{8, 1.3, 1}, {4 * kib, 1.5, 1}, {64 * kib, 1.25, 1}, {mib, 1.15, 0.9}, {16 * mib, 1.15, 0.9}}) {
      add_row("alltoall/" + size_name(row.bytes) + (peer ? ", PeerBuffer" : ", ordinary memory"),
              [=](auto& state, auto& device) {
                exchange(state, device, row.bytes, peer, peer ? row.in_peer_memory : row.in_ordinary);
              });
    }
  }
  add_row("alltoall/16 MiB while the caller sleeps", [](auto& state, auto& device) { overlap(state, device, false); });
  add_row("alltoall/16 MiB while a kernel runs", [](auto& state, auto& device) { overlap(state, device, true); });
  add_sweep("alltoall", 16 * mib,
            [](auto& state, auto& device, std::size_t bytes) { exchange(state, device, bytes, true, 0); });
}
