// Launches on the CPU backend, and what it costs when there are none.
#include <omp.h>
#include <tbb/task_arena.h>
#include <tbb/task_group.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <ctime>
#include <thread>

#include "core.hpp"

namespace bench {
namespace {

using namespace std::chrono_literals;

/// The body of an empty kernel: a count for the check, on a cache line that only the running thread touches.
struct alignas(64) Tally {
  void add() { runs.store(runs.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed); }
  std::atomic<std::size_t> runs{0};
};

class EmptyKernel : public OnCpu {
 public:
  EmptyKernel() {
    cl_mem argument = view_.get();
    Pocl::check(clSetKernelArg(kernel_.get(), 0, sizeof(cl_mem), static_cast<const void*>(&argument)));
  }

  void launch() {
    list.launch(1, [this](hetero::Index /*i*/) { tally.add(); });
  }

  cl_int launch_on_pocl() const {
    const std::size_t one = 1;
    return clEnqueueNDRangeKernel(pocl.queue(), kernel_.get(), 1, nullptr, &one, &one, 0, nullptr, nullptr);
  }

  void compare_sides(benchmark::State& state, double target, std::size_t times, std::vector<Side> sides) {
    compare(state, {.target = target,
                    .times = times,
                    .reset = [&] { tally.runs = 0; },
                    .check = [&](std::size_t runs) { return tally.runs == runs; },
                    .sides = std::move(sides)});
  }

  Tally tally;
  Pocl pocl;

 private:
  Pocl::Owner<cl_mem> view_ = pocl.view(&tally, sizeof tally);
  Pocl::Owner<cl_kernel> kernel_ = pocl.kernel("kernel void empty(global ulong* runs) { ++*runs; }", "empty");
};

/// A timed wait runs no user code, so the kernel has to cross to another core, and its end to cross back.
void hand_off(benchmark::State& state) {
  EmptyKernel empty;
  const auto ours = [&] {
    empty.launch();
    empty.list.record_event().wait_for(1min);
  };
  const auto by_openmp = [&] {
#pragma omp parallel num_threads(2)
    if (omp_get_thread_num() == omp_get_num_threads() - 1) {
      empty.tally.add();
    }
  };
  tbb::task_arena arena;
  const auto by_tbb = [&] {
    const std::size_t before = empty.tally.runs;
    arena.enqueue([&] { empty.tally.add(); });
    while (empty.tally.runs == before) {
      hetero::detail::cpu_relax();
    }
  };
  empty.compare_sides(state, 2, 2000,
                      {side("hetero", ours), side("OpenMP", by_openmp), side("TBB", by_tbb),
                       side("PoCL", [&] { empty.pocl.finish(empty.launch_on_pocl()); })});
}

/// TBB's tasks have no order and may run at once, so each of its threads keeps its own count.
void pipeline(benchmark::State& state) {
  EmptyKernel empty;
  const auto ours = [&](std::size_t times) {
    for (std::size_t i = 0; i < times; ++i) {
      empty.launch();
    }
    empty.list.synchronize();
  };
  const auto by_tbb = [&](std::size_t times) {
    std::vector<Tally> tallies(static_cast<std::size_t>(tbb::this_task_arena::max_concurrency()));
    tbb::task_group group;
    for (std::size_t i = 0; i < times; ++i) {
      group.run([&] { tallies[static_cast<std::size_t>(tbb::this_task_arena::current_thread_index())].add(); });
    }
    group.wait();
    for (const Tally& tally : tallies) {
      empty.tally.runs += tally.runs;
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

void saxpy(benchmark::State& state, std::size_t size, double target) {
  OnCpu cpu;
  hetero::SharedBuffer<float> xs{cpu.device, size};
  hetero::SharedBuffer<float> ys{cpu.device, size};
  std::ranges::fill(xs, 1.5F);
  const float factor = opaque(2.0F);
  const auto ours = [&] {
    cpu.list.launch(size, [](hetero::Index i, float a, const float* x, float* y) { y[i] += a * x[i]; }, factor, xs, ys);
    cpu.list.synchronize();
  };
  const auto by_openmp = [&] {
    const float a = factor;
    const float* x = xs.data();
    float* y = ys.data();
    const std::size_t n = size;
#pragma omp parallel for simd schedule(static) firstprivate(a, x, y, n)
    for (std::size_t i = 0; i < n; ++i) {
      y[i] += a * x[i];
    }
  };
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
void idle(benchmark::State& state) {
  OnCpu cpu;
  double percent = 0;
  for ([[maybe_unused]] const auto round : state) {
    std::this_thread::sleep_for(200ms);  // until the peers of earlier rows are quiet
    cpu.list.launch(100, [](hetero::Index /*i*/) {});
    cpu.list.synchronize();
    const std::clock_t start = std::clock();
    std::this_thread::sleep_for(1s);
    percent = 100.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    state.SetIterationTime(1);
  }
  state.counters["percent of a core"] = percent;
  state.SetLabel(std::to_string(percent) + "% of a core; target under 1%: " + (percent < 1 ? "met" : "MISSED"));
}

}  // namespace

void add_rows() {
  add_memory_rows();
  add_row("empty kernel on another core, awaited", hand_off);
  add_row("empty kernels, pipelined", pipeline);
  add_row("saxpy, 128 Ki floats", [](auto& state) { saxpy(state, 128 * kib, 1.3); });
  add_row("saxpy, 64 Mi floats", [](auto& state) { saxpy(state, 64 * mib, 0.95); });
  add_row("idle for a second", idle, 1);
}

}  // namespace bench
