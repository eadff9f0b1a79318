// A list on the CPU, whose buffers the peers use too.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <hetero/auto.hpp>
#include <random>
#include <span>
#include <vector>

#include "harness.hpp"

namespace bench {

template <class T>
std::vector<T> random_values(std::size_t count, std::uint64_t below = 0) {
  std::mt19937_64 random{count + below};
  std::vector<T> values(count);
  std::ranges::generate(values, [&] { return static_cast<T>(below != 0 ? random() % below : random()); });
  return values;
}

/// An example, and its twin in OpenMP. Each returns its answer.
template <std::invocable Ours, std::invocable Twin, class Check>
void beside_twin(benchmark::State& state, Ours ours, Twin twin, Check check, double target = 1) {
  decltype(ours()) answer{};
  compare(state, {.target = target,
                  .reset = [&] { answer = {}; },
                  .check = [&](std::size_t /*times*/) { return check(answer); },
                  .sides = {side("hetero", [&] { answer = ours(); }), side("OpenMP", [&] { answer = twin(); })}});
}

struct OnCpu {
  template <class T>
  hetero::HostBuffer<T> buffer(const std::vector<T>& values) {
    hetero::HostBuffer<T> copy{list, values};
    list.synchronize();
    return copy;
  }

  /// Appends the work, and waits for it.
  template <std::invocable Append>
  Side ours(Append append) {
    return side("hetero", [this, append] {
      append();
      list.synchronize();
    });
  }

  hetero::CommandList<> list = hetero::Manager{{.backend = "cpu"}}.device(0).create_command_list();
};

}  // namespace bench
