#include "harness.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <hetero/detail/os/machine.hpp>
#include <map>
#include <thread>

#include "flags.hpp"

namespace bench {
namespace {

using Clock = std::chrono::steady_clock;

double nanoseconds_each(const std::function<void(std::size_t)>& work, std::size_t times) {
  const auto start = Clock::now();
  work(times);
  return std::chrono::duration<double, std::nano>{Clock::now() - start}.count() / static_cast<double>(times);
}

/// Lets the last side's threads stop spinning.
void pause_between_sides() { std::this_thread::sleep_for(std::chrono::milliseconds{15}); }

/// A virtual machine's cores may share a cache at one moment and not at the next, which changes every hand-off.
double line_round_trip() {
  constexpr std::size_t trips = 2000;
  if (hetero::detail::usable_cores() < 2) {
    return 0;
  }
  alignas(64) std::atomic<bool> ball{false};
  const auto hit = [&](bool mine, std::size_t times) {
    for (std::size_t i = 0; i < times; ++i) {
      for (int looks = 1; ball.load() != mine; ++looks) {
        if (looks % 100'000 == 0) {
          std::this_thread::yield();  // the two may share a core at first
        }
      }
      ball.store(!mine);
    }
  };
  const std::jthread partner{hit, true, 2 * trips};
  hit(false, trips);
  return nanoseconds_each([&](std::size_t times) { hit(false, times); }, trips);
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void fail(benchmark::State& state, const std::string& culprit) {
  state.counters.clear();
  state.SetLabel(culprit);
  state.SkipWithError("wrong result");
}

void compare(benchmark::State& state, const Comparison& comparison) {
  std::map<std::string, std::vector<double>> samples;
  const std::size_t warm_up = (comparison.times + 1) / 2;
  for ([[maybe_unused]] const auto round : state) {
    double ours = 0;
    for (const Side& one : comparison.sides) {
      comparison.reset();
      pause_between_sides();
      one.run(warm_up);
      if (comparison.spoils_input) {
        comparison.reset();
      }
      const double time = nanoseconds_each(one.run, comparison.times);
      if (!comparison.check(warm_up + comparison.times)) {
        fail(state, one.name);
        return;
      }
      samples[one.name + " ns"].push_back(time);
      if (&one == comparison.sides.data()) {
        ours = time;
      } else {
        samples[one.name + " ratio"].push_back(time / ours);
      }
    }
    state.SetIterationTime(ours / 1e9);
    pause_between_sides();
    samples["line round trip"].push_back(comparison.probe_cores ? line_round_trip() : 0);
  }
  for (const auto& [name, values] : samples) {
    state.counters[name] = median(values);
  }
  const double target = flags().backend == comparison.backend ? comparison.target : 0;
  state.counters["target"] = target;
  state.counters["target of every peer"] = comparison.of_every_peer ? target : 0;
  std::string names;
  for (const Side& one : comparison.sides) {
    names += (names.empty() ? "" : ",") + one.name;
  }
  state.SetLabel(names);
}

}  // namespace bench
