// Histograms, groups, scans and compaction on the CPU.
#include <hetero/algorithm.hpp>
#include <numeric>

#include "groups.hpp"
#include "kernels.hpp"
#include "on_cpu.hpp"
#include "peers/peers.hpp"
#include "rows.hpp"

namespace bench::compute_rows {
namespace {

constexpr std::size_t large = 16 * mib;

void histogram(benchmark::State& state, std::size_t count) {
  OnCpu cpu;
  const auto values = cpu.buffer(random_values<int>(large, count));
  std::vector<unsigned> expected(count);
  for (const int value : values) {
    ++expected[static_cast<std::size_t>(value)];
  }
  auto bins = cpu.buffer(expected);
  const auto openmp = [&] { peers::histogram(values.data(), large, bins.data(), count); };
  compare(state, {.target = 1,
                  .times = 2,
                  .reset = [&] { std::ranges::fill(bins, 1); },
                  .check = [&](std::size_t /*times*/) { return std::ranges::equal(bins, expected); },
                  .sides = {cpu.ours([&] { cpu.list.launch(large, kernels::histogram, values, bins); }),
                            side("OpenMP", openmp)}});
}

void transpose(benchmark::State& state) {
  OnCpu cpu;
  const std::size_t n = opaque(4096UL);
  const auto in = cpu.buffer(random_values<float>(n * n));
  auto out = cpu.buffer(std::vector<float>(n * n));
  std::vector<float> expected(n * n);
  for (std::size_t i = 0; i < n * n; ++i) {
    expected[i] = in[(i % n * n) + (i / n)];
  }
  const auto openmp = [&] { peers::transpose(in.data(), out.data(), n); };
  compare(state, {.target = 0.95,
                  .reset = [&] { std::ranges::fill(out, -1); },
                  .check = [&](std::size_t /*times*/) { return std::ranges::equal(out, expected); },
                  .sides = {cpu.ours([&] { cpu.list.launch({n / 32, n / 32}, kernels::transpose_tiles, n, in, out); }),
                            side("OpenMP", openmp)}});
}

void scan(benchmark::State& state) {
  OnCpu cpu;
  const auto in = cpu.buffer(random_values<std::uint32_t>(large));
  std::vector<std::uint32_t> expected(large);
  std::partial_sum(in.begin(), in.end(), expected.begin());
  auto out = cpu.buffer(expected);
  compare(state, {.target = 1.4,
                  .times = 2,
                  .reset = [&] { std::ranges::fill(out, 0); },
                  .check = [&](std::size_t /*times*/) { return std::ranges::equal(out, expected); },
                  .sides = {cpu.ours([&] { hetero::inclusive_scan(cpu.list, out, in); }),
                            side("std", [&] { peers::serial_scan(in.data(), out.data(), large); }),
                            side("TBB", [&] { peers::tbb_scan(in.data(), out.data(), large); })}});
}

void compact(benchmark::State& state) {
  OnCpu cpu;
  const auto in = cpu.buffer(random_values<std::uint32_t>(large));
  const auto flags = cpu.buffer(random_values<std::uint8_t>(large, 2));
  std::vector<std::uint32_t> expected;
  for (std::size_t i = 0; i < large; ++i) {
    flags[i] != 0 ? expected.push_back(in[i]) : void();
  }
  auto out = cpu.buffer(std::vector<std::uint32_t>(large));
  auto count = cpu.buffer(std::vector<std::uint64_t>(1));
  const auto serial = [&] { count[0] = peers::serial_compact(in.data(), flags.data(), out.data(), large); };
  compare(state,
          {.target = 1.3,
           .times = 2,
           .reset = [&] { std::ranges::fill(out, 0); },
           .check = [&](std::size_t /*times*/) { return std::ranges::equal(out.subspan(0, count[0]), expected); },
           .sides = {cpu.ours([&] { hetero::compact(cpu.list, out, count, in, flags); }), side("a loop", serial)}});
}

}  // namespace
}  // namespace bench::compute_rows

void bench::add_compute_rows() {
  using namespace compute_rows;
  const auto add = [](const std::string& name, const auto& body) {
    add_plain_row("compute/" + name, body, usual_rounds);
  };
  add("histogram of 16 Mi, 256 bins", [](auto& state) { histogram(state, 256); });
  add("histogram of 16 Mi, 1 Mi bins", [](auto& state) { histogram(state, mib); });
  add("transpose 4096 x 4096", transpose);
  add("scan 16 Mi", scan);
  add("compact 16 Mi", compact);
}
