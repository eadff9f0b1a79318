// Sorting on the CPU, beside comparison sorts.
#include <hetero/algorithm.hpp>
#include <numeric>

#include "groups.hpp"
#include "on_cpu.hpp"
#include "peers/peers.hpp"
#include "rows.hpp"

namespace bench::sort_rows {
namespace {

constexpr std::size_t large = 16 * mib;

using peers::Pair, peers::Sorts;

/// Each run of `length` in `data` is sorted by itself. The serial peer is left out of the long rows that it cannot win.
template <class T>
void add_peers(std::vector<Side>& sides, std::span<T> data, std::size_t length, bool serial) {
  const auto add = [&](const char* name, auto sort) {
    sides.push_back(side(name, [=] {
      for (T* first = data.data(); first != data.data() + data.size(); first += length) {
        sort(first, first + length);
      }
    }));
  };
  add("TBB", Sorts<T>::with_tbb);
  add("IPS4o", Sorts<T>::with_ips4o);
  if (serial) {
    add("std", Sorts<T>::with_std);
  }
}

/// With `vectors`, the one peer is Highway's sort.
template <class T>
void keys(benchmark::State& state, const std::vector<T>& input, std::size_t length, bool serial, double target = 1,
          bool vectors = false) {
  OnCpu cpu;
  auto data = cpu.buffer(input);
  std::vector<T> expected = input;
  for (T* first = expected.data(); first != expected.data() + expected.size(); first += length) {
    Sorts<T>::with_ips4o(first, first + length);
  }
  Comparison comparison{.target = target,
                        .of_every_peer = target == 1,
                        .spoils_input = true,
                        .reset = [&] { std::ranges::copy(input, data.begin()); },
                        .check = [&](std::size_t /*times*/) { return std::ranges::equal(data, expected); }};
  comparison.sides.push_back(side("hetero", [&] {
    for (std::size_t first = 0; first != data.size(); first += length) {
      hetero::sort(cpu.list, data.subspan(first, length));
      cpu.list.synchronize();
    }
  }));
  if (vectors) {
    comparison.sides.push_back(side("vqsort", [&] {
      for (T* first = data.begin(); first != data.end(); first += length) {
        peers::vqsort(first, first + length);
      }
    }));
  } else {
    add_peers<T>(comparison.sides, data, length, serial);
  }
  compare(state, comparison);
}

/// The peers have the pairs side by side, as suits them, and need not be stable.
void pairs(benchmark::State& state) {
  OnCpu cpu;
  const auto input = random_values<std::uint32_t>(large);
  auto keys = cpu.buffer(input);
  auto values = cpu.buffer(input);
  auto together = cpu.buffer(std::vector<Pair>(large));
  const auto reset = [&] {
    for (std::uint32_t i = 0; i < large; ++i) {
      together[i] = {keys[i] = input[i], values[i] = ~input[i]};
    }
  };
  const auto check = [&](std::size_t /*times*/) {
    const bool ours = std::ranges::is_sorted(keys);
    std::uint64_t sum = 0;
    for (std::size_t i = 0, last = 0; i < large; ++i) {
      const Pair pair = ours ? Pair{keys[i], values[i]} : together[i];
      if (pair.value != ~pair.key || std::exchange(last, pair.key) > pair.key) {
        return false;
      }
      sum += pair.key;
    }
    return sum == std::accumulate(input.begin(), input.end(), std::uint64_t{0});
  };
  Comparison comparison{.target = 1, .of_every_peer = true, .spoils_input = true, .reset = reset, .check = check};
  comparison.sides.push_back(cpu.ours([&] { hetero::sort(cpu.list, keys, values); }));
  add_peers<Pair>(comparison.sides, together, large, false);
  compare(state, comparison);
}

}  // namespace
}  // namespace bench::sort_rows

void bench::add_sort_rows() {
  using namespace sort_rows;
  const auto add = [](const std::string& name, const auto& body) { add_plain_row("sort/" + name, body, sweep_rounds); };
  add("16 Mi random keys", [](auto& state) { keys(state, random_values<std::uint32_t>(large), large, false, 6); });
  add("8 million random keys",
      [](auto& state) { keys(state, random_values<std::uint32_t>(8'000'000), 8'000'000, false, 1.5, true); });
  add("8 million normal floats", [](auto& state) {
    std::vector<float> input(8'000'000);
    peers::normal_deviates(input);
    keys(state, input, input.size(), false, 1.5, true);
  });
  add("4 million skewed 8-byte keys", [](auto& state) {
    auto input = random_values<std::uint64_t>(4'000'000);
    std::ranges::for_each(input, [](std::uint64_t& key) { key >>= key % 48; });  // their lengths are uniform
    keys(state, input, input.size(), false, 1.2, true);
  });
  add("100,000 keys, 20 times",
      [](auto& state) { keys(state, random_values<std::uint32_t>(2'000'000), 100'000, false, 1, true); });
  add("16 Mi pairs", pairs);
  add("16 Mi 8-byte keys", [](auto& state) { keys(state, random_values<std::uint64_t>(large), large, false); });
  add("16 Mi sorted keys", [](auto& state) {
    std::vector<std::uint32_t> input(large);
    std::ranges::generate(input, [key = 0U]() mutable { return key += 200; });
    keys(state, input, large, true);
  });
  add("16 Mi keys, 16 distinct", [](auto& state) {
    auto input = random_values<std::uint32_t>(large, 16);
    std::ranges::for_each(input, [](std::uint32_t& key) { key *= 2'654'435'761U; });
    keys(state, input, large, true);
  });
  add("1,000 keys, 1,000 times", [](auto& state) { keys(state, random_values<std::uint32_t>(1'000'000), 1000, true); });
}
