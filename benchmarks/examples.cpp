// The examples that are one file, as they stand, on larger problems. The kernel compiler builds this file.
#include "groups.hpp"
#include "on_cpu.hpp"
#include "peers/peers.hpp"
#include "rows.hpp"

// NOLINTBEGIN(readability-identifier-naming): each file's main gets a name of its own
#define JOIN(first, second) first##second
#define NUMBERED(first, second) JOIN(first, second)
#define main NUMBERED(one_file_, __COUNTER__)
#include "../examples/breadth_first.cpp"
#include "../examples/molecular_dynamics.cpp"
#include "../examples/monte_carlo.cpp"
#include "../examples/query.cpp"
#undef main
// NOLINTEND(readability-identifier-naming)

namespace bench::example_rows {
namespace {

void pricing(benchmark::State& state) {
  OnCpu cpu;
  beside_twin(
      state, [&] { return monte_carlo::price(cpu.list, mib); }, [] { return peers::price(mib); },
      [](double found) { return monte_carlo::is_right(found, mib); }, 0.9);
}

void dynamics(benchmark::State& state) {
  OnCpu cpu;
  const auto atoms = molecular_dynamics::lattice(16);
  const auto conserved = [&](const std::vector<float>& energies) {
    return energies.size() == 20 &&
           std::abs(energies.back() - energies.front()) < 0.001F * static_cast<float>(atoms.size());
  };
  beside_twin(
      state, [&] { return molecular_dynamics::simulate(cpu.list, {cpu.list, atoms}, 16, 20); },
      [&] { return peers::simulate(hetero::span_cast<float>(atoms), 16, 20); }, conserved, 0.9);
}

void searching(benchmark::State& state) {
  OnCpu cpu;
  const breadth_first::Graph graph{2 * mib};
  const hetero::Buffer starts{cpu.list, graph.starts};
  const hetero::Buffer targets{cpu.list, graph.targets};
  beside_twin(
      state, [&] { return breadth_first::search(cpu.list, starts, targets); },
      [&] { return peers::search({starts.data(), starts.size()}, targets.data()); },
      [expected = graph.distances()](const std::vector<int>& found) { return found == expected; }, 0.9);
}

void aggregation(benchmark::State& state) {
  OnCpu cpu;
  const query::Orders orders{8 * mib};
  const hetero::Buffer customers{cpu.list, orders.customers};
  const hetero::Buffer days{cpu.list, orders.days};
  const hetero::Buffer cents{cpu.list, orders.cents};
  beside_twin(
      state, [&] { return query::solve(cpu.list, customers, days, cents); },
      [&] { return peers::aggregate(customers.data(), {days.data(), days.size()}, cents.data()); },
      [&](const query::Answer& answer) { return answer == orders.expected; });
}

}  // namespace
}  // namespace bench::example_rows

void bench::add_example_rows() {
  add_plain_row("example/Monte Carlo, 1 Mi paths", example_rows::pricing, sweep_rounds);
  add_plain_row("example/molecular dynamics, 32 Ki atoms", example_rows::dynamics, sweep_rounds);
  add_plain_row("example/breadth-first search, 2 Mi vertices", example_rows::searching, sweep_rounds);
  add_plain_row("example/query, 8 Mi rows", example_rows::aggregation, sweep_rounds);
}
