// The examples that have a twin in OpenMP, as they stand, on larger problems. On the CPU the twin can use their
// buffers.
#include "groups.hpp"
#include "on_cpu.hpp"
#include "peers/peers.hpp"
#include "rows.hpp"

// NOLINTBEGIN(readability-identifier-naming): each file's main gets a name of its own
#define JOIN(first, second) first##second
#define NUMBERED(first, second) JOIN(first, second)
#define main NUMBERED(example_, __COUNTER__)
#include "../examples/conjugate_gradient/hetero.cpp"
#include "../examples/k_means/hetero.cpp"
#undef main
// NOLINTEND(readability-identifier-naming)

namespace bench::twin_rows {
namespace {

void solver(benchmark::State& state) {
  using namespace conjugate_gradient;
  OnCpu cpu;
  const Problem problem{80};
  const hetero::Buffer starts{cpu.list, problem.starts};
  const hetero::Buffer columns{cpu.list, problem.columns};
  const hetero::Buffer values{cpu.list, problem.values};
  beside_twin(
      state, [&] { return solve(cpu.list, starts, columns, values, problem.b); },
      [&] { return peers::solve(starts.data(), columns.data(), values.data(), problem.b); },
      [&](const auto& x) { return problem.solved_by(x); });
}

void clustering(benchmark::State& state) {
  using namespace k_means;
  OnCpu cpu;
  const Problem problem{2 * mib};
  const hetero::Buffer pixels{cpu.list, problem.pixels};
  beside_twin(
      state, [&] { return solve(cpu.list, pixels, problem.guess); },
      [&] { return peers::cluster({pixels.data(), pixels.size()}, problem.guess); }, Problem::solved_by);
}

}  // namespace
}  // namespace bench::twin_rows

void bench::add_twin_rows() {
  add_plain_row("example/conjugate gradient, 512,000 unknowns", twin_rows::solver, sweep_rounds);
  add_plain_row("example/k-means, 2 Mi pixels", twin_rows::clustering, sweep_rounds);
}
