// What it costs to name no backend, and to take turns with the host.
#include <hetero/auto.hpp>

#include <cstddef>
#include <span>

#include "groups.hpp"
#include "harness.hpp"
#include "kernels.hpp"
#include "rows.hpp"

namespace bench::everyday_rows {
namespace {

template <hetero::Backend B>
struct Counting {
  explicit Counting(const hetero::Manager<B>& manager)
      : list{manager.device(0).create_command_list()}, runs{list.device(), 8} {}

  /// Appends so many launches, and waits for them.
  Side side(const char* name) {
    return {name, [this](std::size_t times) {
              for (std::size_t launch = 0; launch < times; ++launch) {
                list.launch(1, kernels::count, runs);
              }
              list.synchronize();
            }};
  }

  hetero::CommandList<B> list;
  hetero::HostBuffer<std::size_t> runs;
};

void through_auto(benchmark::State& state) {
  Counting automatic{hetero::Manager{{.backend = "cpu"}}};
  Counting named{hetero::Manager<hetero::Cpu>{}};
  compare(state, {.times = 20'000,
                  .reset = [&] { automatic.runs[0] = named.runs[0] = 0; },
                  .check = [&](std::size_t times) { return automatic.runs[0] + named.runs[0] == times; },
                  .sides = {automatic.side("hetero"), named.side("Cpu")}});
  // The target is 20 ns more, as a ratio. A wrong result leaves no counters.
  if (const auto peer = state.counters.find("Cpu ns"); peer != state.counters.end()) {
    state.counters["target"] = peer->second.value / (peer->second.value + 20);
  }
}

/// The peer is the same work with the caller in the host function's place. The target is 5 µs for the two.
void launch_then_call(benchmark::State& state) {
  Counting counting{hetero::Manager{{.backend = "cpu"}}};
  auto& [list, runs] = counting;
  const auto in_turn = [&list = list, &runs = runs](bool by_list) {
    list.launch(1, kernels::count, runs);
    by_list ? list.call([](std::span<std::size_t> counts) { ++counts[0]; }, runs) : void();
    list.synchronize();
    runs[0] += by_list ? 0 : 1;
  };
  compare(state, {.times = 2000,
                  .reset = [&] { counting.runs[0] = 0; },
                  .check = [&](std::size_t times) { return counting.runs[0] == 2 * times; },
                  .sides = {side("hetero", [&] { in_turn(true); }), side("the caller", [&] { in_turn(false); })}});
  if (const auto peer = state.counters.find("the caller ns"); peer != state.counters.end()) {
    state.counters["target"] = peer->second.value / 5000;
  }
}

}  // namespace
}  // namespace bench::everyday_rows

void bench::add_everyday_rows() {
  if (flags().backend == "cpu") {
    add_plain_row("core/empty kernels, through Auto", everyday_rows::through_auto, usual_rounds);
    add_plain_row("core/a launch, then a host function", everyday_rows::launch_then_call, usual_rounds);
  }
}
