// Launches, and what it costs when there are none.
#include <omp.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>
#include <hetero/detail/sync/waiting.hpp>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <thread>

#include "groups.hpp"
#include "harness.hpp"
#include "kernels.hpp"
#include "peers/peers.hpp"
#include "pocl.hpp"
#include "rows.hpp"

namespace bench::launch_rows {
namespace {

using namespace std::chrono_literals;

/// As `kernels::count`, for a thread of a peer.
void count(std::size_t& runs) {
  const std::atomic_ref shared{runs};
  shared.store(shared.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}

/// Its body is a count for the check, on a cache line that only the running thread touches.
template <hetero::Backend B>
class EmptyKernel {
 public:
  explicit EmptyKernel(const hetero::Device<B>& device) : list{device.create_command_list()}, line{device, 8} {
    cl_mem argument = view_.get();
    Pocl::check(clSetKernelArg(kernel_.get(), 0, sizeof(cl_mem), static_cast<const void*>(&argument)));
  }

  void launch() { list.launch(1, kernels::count, &runs); }

  cl_int launch_on_pocl() const {
    const std::size_t one = 1;
    return clEnqueueNDRangeKernel(pocl.queue(), kernel_.get(), 1, nullptr, &one, &one, 0, nullptr, nullptr);
  }

  void compare_sides(benchmark::State& state, double target, std::size_t times, const std::vector<Side>& sides) {
    compare(state, {.target = target,
                    .times = times,
                    .reset = [&] { runs = 0; },
                    .check = [&](std::size_t expected) { return runs == expected; },
                    .sides = sides});
  }

  hetero::CommandList<B> list;
  hetero::SharedBuffer<std::size_t> line;
  std::size_t& runs = line[0];
  Pocl pocl;

 private:
  Pocl::Owner<cl_mem> view_ = pocl.view(&runs, sizeof runs);
  Pocl::Owner<cl_kernel> kernel_ = pocl.kernel("kernel void empty(global ulong* runs) { ++*runs; }", "empty");
};

/// A timed wait runs no user code, so the kernel has to cross to another core, and its end to cross back.
template <hetero::Backend B>
void hand_off(benchmark::State& state, const hetero::Device<B>& device) {
  EmptyKernel empty{device};
  const auto ours = [&] {
    empty.launch();
    empty.list.record_event().wait_for(1min);
  };
  const auto by_openmp = [&] {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == omp_get_num_threads() - 1) {
      count(empty.runs);
    }
  };
  tbb::task_arena arena;
  const auto by_tbb = [&] {
    const std::size_t before = empty.runs;
    arena.enqueue([&] { count(empty.runs); });
    while (std::atomic_ref{empty.runs} == before) {
      hetero::detail::cpu_relax();
    }
  };
  empty.compare_sides(state, 2, 2000,
                      {side("hetero", ours), side("OpenMP", by_openmp), side("TBB", by_tbb),
                       side("PoCL", [&] { empty.pocl.finish(empty.launch_on_pocl()); })});
}

/// TBB's tasks have no order and may run at once, so each of its threads keeps its own count.
template <hetero::Backend B>
void pipeline(benchmark::State& state, const hetero::Device<B>& device) {
  EmptyKernel empty{device};
  const auto ours = [&](std::size_t times) {
    for (std::size_t i = 0; i < times; ++i) {
      empty.launch();
    }
    empty.list.synchronize();
  };
  const auto by_tbb = [&](std::size_t times) {
    struct alignas(64) Tally {
      std::size_t runs = 0;
    };
    std::vector<Tally> tallies(static_cast<std::size_t>(tbb::this_task_arena::max_concurrency()));
    tbb::task_group group;
    for (std::size_t i = 0; i < times; ++i) {
      group.run([&] { count(tallies[static_cast<std::size_t>(tbb::this_task_arena::current_thread_index())].runs); });
    }
    group.wait();
    for (const Tally& tally : tallies) {
      empty.runs += tally.runs;
    }
  };
  const auto by_pocl = [&](std::size_t times) {
    for (std::size_t i = 0; i < times; ++i) {
      Pocl::check(empty.launch_on_pocl());
    }
    empty.pocl.finish();
  };
  empty.compare_sides(state, 4, 20'000, {{"hetero", ours}, {"TBB", by_tbb}, {"PoCL", by_pocl}});
}

template <hetero::Backend B>
void saxpy(benchmark::State& state, const hetero::Device<B>& device, std::size_t size, double target) {
  auto list = device.create_command_list();
  hetero::SharedBuffer<float> xs{device, size};
  hetero::SharedBuffer<float> ys{device, size};
  std::ranges::fill(xs, 1.5F);
  const float factor = opaque(2.0F);
  const auto ours = [&] {
    list.launch(size, kernels::saxpy, factor, xs, ys);
    list.synchronize();
  };
  const auto by_openmp = [&] { peers::saxpy(factor, xs.data(), ys.data(), size); };
  const auto check = [&](std::size_t times) {
    return std::ranges::all_of(ys, [expected = 3 * static_cast<float>(times)](float y) { return y == expected; });
  };
  compare(state, {.target = target,
                  .times = std::max<std::size_t>(1, 64 * mib / size),
                  .reset = [&] { std::ranges::fill(ys, 0.0F); },
                  .check = check,
                  .sides = {side("hetero", ours), side("OpenMP", by_openmp)}});
}

/// From the end of a launch, so the workers' last spin is counted.
template <hetero::Backend B>
void idle(benchmark::State& state, const hetero::Device<B>& device) {
  auto list = device.create_command_list();
  hetero::Buffer<float> values{device, 100};
  list.fill(values, 1);
  std::vector<double> shares;
  for ([[maybe_unused]] const auto round : state) {
    std::this_thread::sleep_for(200ms);  // until the peers of earlier rows are quiet
    list.launch(50, kernels::saxpy, 2.0F, values.subspan(50), values.subspan(0, 50));
    list.synchronize();
    const std::clock_t start = std::clock();
    std::this_thread::sleep_for(1s);
    shares.push_back(100.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    state.SetIterationTime(1);
  }
  const double percent = median(shares);
  state.counters["percent of a core"] = percent;
  state.SetLabel(std::to_string(percent) + "% of a core; target under 1%: " + (percent < 1 ? "met" : "MISSED"));
}

}  // namespace
}  // namespace bench::launch_rows

void bench::add_launch_rows() {
  using namespace launch_rows;
  add_row("core/empty kernel on another core, awaited", [](auto& state, auto& device) { hand_off(state, device); });
  add_row("core/empty kernels, pipelined", [](auto& state, auto& device) { pipeline(state, device); });
  add_row("core/saxpy, 128 Ki floats", [](auto& state, auto& device) { saxpy(state, device, 128 * kib, 1); });
  add_row("core/saxpy, 64 Mi floats", [](auto& state, auto& device) { saxpy(state, device, 64 * mib, 0.95); });
  add_row("core/idle for a second", [](auto& state, auto& device) { idle(state, device); }, 1);
}
