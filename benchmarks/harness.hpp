// Times hetero and its peers in turns, on the same data, and checks every result.
#pragma once

#include <benchmark/benchmark.h>

#include <concepts>
#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace bench {

/// `value`, which the compiler may no longer reason about.
template <std::copyable T>
T opaque(T value) {
  volatile T hidden = value;
  return hidden;
}

struct Side {
  std::string name;
  /// Does the work so many times, and returns when it has finished.
  std::function<void(std::size_t)> run;
};

/// A side whose work is `once`, inlined into the timed loop.
template <std::invocable Once>
Side side(std::string name, Once once) {
  return {std::move(name), [once = std::move(once)](std::size_t times) {
            for (std::size_t i = 0; i < times; ++i) {
              once();
              benchmark::ClobberMemory();
            }
          }};
}

struct Comparison {
  /// The least ratio of the first peer's time to ours that is wanted; 0 if there is none.
  double target = 0;
  /// The backend that the target is for.
  std::string backend = "cpu";
  /// Whether the target holds for the other peers too.
  bool of_every_peer = false;
  /// How often a side does the work in one round.
  std::size_t times = 1;
  /// The work changes its own input, so `reset` runs after the warm-up too.
  bool spoils_input = false;
  /// Spoils the result. Runs before each side's warm-up.
  std::function<void()> reset;
  /// Whether the result is right after the work has been done so many times.
  std::function<bool(std::size_t)> check;
  /// Ours, and then the peers.
  std::vector<Side> sides;
  /// Off where the other cores belong to other processes.
  bool probe_cores = true;
};

/// One iteration is one round: for each side a pause, a warm-up, a timed run and a check. The counters are medians over
/// the rounds: each side's nanoseconds, each peer's ratio, and a cache line's round trip between two cores.
void compare(benchmark::State& state, const Comparison& comparison);

/// Ends the row, as a side has given a wrong result.
void fail(benchmark::State& state, const std::string& culprit);

double median(std::vector<double> values);

}  // namespace bench
