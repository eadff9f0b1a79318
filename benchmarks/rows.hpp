// The rows of a benchmark program: adding them, and running those that the flags select.
#pragma once

#include <benchmark/benchmark.h>

#include <concepts>
#include <cstddef>
#include <functional>
#include <hetero/dispatch.hpp>
#include <string>
#include <vector>

#include "flags.hpp"

namespace bench {

using hetero::detail::kib;
using hetero::detail::mib;

inline constexpr int usual_rounds = 21;
inline constexpr int sweep_rounds = 7;

void add_plain_row(const std::string& name, std::function<void(benchmark::State&)> body, int rounds);

/// Calls `function` with the device that the flags name, on a Manager of its own.
template <std::invocable<const hetero::Device<hetero::Cpu>&> Function>
void with_device(Function function) {
  hetero::dispatch({.backend = flags().backend}, [&](auto& manager) { function(manager.device(flags().device)); });
}

template <std::invocable<benchmark::State&, const hetero::Device<hetero::Cpu>&> Body>
void add_row(const std::string& name, Body body, int rounds = usual_rounds) {
  add_plain_row(
      name, [body](benchmark::State& state) { with_device([&](const auto& device) { body(state, device); }); }, rounds);
}

/// Such as "4 KiB", for a power of two.
std::string size_name(std::size_t bytes);

/// A row for each size from 16 B to `largest`, by factors of 4. `plot.py` draws them.
template <std::invocable<benchmark::State&, const hetero::Device<hetero::Cpu>&, std::size_t> Body>
void add_sweep(const std::string& name, std::size_t largest, Body body) {
  for (std::size_t bytes = 16; bytes <= largest; bytes *= 4) {
    const auto at_size = [=](benchmark::State& state, const auto& device) {
      state.counters["bytes"] = static_cast<double>(bytes);
      body(state, device, bytes);
    };
    add_row("sweep/" + name + "/" + size_name(bytes), at_size, sweep_rounds);
  }
}

/// For `--list`. Returns the exit status: 1 if no row was selected.
int list_rows();

/// Returns the exit status. Of the processes of one job, only one `reports`.
int run_rows(bool reports = true);

}  // namespace bench
