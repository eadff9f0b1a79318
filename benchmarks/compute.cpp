// Reducers, groups, scans and compaction on the CPU.
#include <tbb/blocked_range.h>
#include <tbb/parallel_scan.h>

#include <hetero/algorithm.hpp>
#include <numeric>

#include "groups.hpp"
#include "kernels.hpp"
#include "on_cpu.hpp"
#include "rows.hpp"

namespace bench::compute_rows {
namespace {

constexpr std::size_t large = 16 * mib;

void dot(benchmark::State& state, std::size_t size, double target) {
  OnCpu cpu;
  // So few products are 1 that any order sums them exactly.
  const auto x = cpu.buffer(random_values<float>(size, 2));
  const auto y = cpu.buffer(random_values<float>(size + 1, 2));
  const float expected = std::inner_product(x.begin(), x.end(), y.begin(), 0.F);
  auto total = cpu.buffer(std::vector<float>(1));
  const auto openmp = [&, a = x.data(), b = y.data()] {
    float sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (std::size_t i = 0; i < size; ++i) {
      sum += a[i] * b[i];
    }
    total[0] = sum;
  };
  compare(state, {.target = target,
                  .times = 4 * large / size,
                  .reset = [&] { total[0] = -1; },
                  .check = [&](std::size_t /*times*/) { return total[0] == expected; },
                  .sides = {cpu.ours([&] { cpu.list.launch(size, kernels::dot<float>, x, y, total); }),
                            side("OpenMP", openmp)}});
}

void histogram(benchmark::State& state, std::size_t count) {
  OnCpu cpu;
  const auto values = cpu.buffer(random_values<int>(large, count));
  std::vector<unsigned> expected(count);
  for (const int value : values) {
    ++expected[static_cast<std::size_t>(value)];
  }
  auto bins = cpu.buffer(expected);
  const auto openmp = [&] {
    unsigned* counts = bins.data();
    const int* in = values.data();
    std::ranges::fill(bins, 0);
#pragma omp parallel for reduction(+ : counts[ : count])
    for (std::size_t i = 0; i < large; ++i) {
      ++counts[in[i]];
    }
  };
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
  const auto openmp = [n, from = in.data(), to = out.data()] {
#pragma omp parallel for collapse(2)
    for (std::size_t y = 0; y < n; y += 32) {
      for (std::size_t x = 0; x < n; x += 32) {
        kernels::Tile tile;
        for (std::size_t row = 0; row < 32; ++row) {
          std::copy_n(from + ((y + row) * n) + x, 32, tile.at[row]);
        }
        for (std::size_t row = 0; row < 32; ++row) {
          for (std::size_t column = 0; column < 32; ++column) {
            to[((x + row) * n) + y + column] = tile.at[column][row];
          }
        }
      }
    }
  };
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
  using Range = tbb::blocked_range<std::size_t>;
  const auto piece = [from = in.data(), to = out.data()](const Range& range, std::uint32_t sum, bool final) {
    return final ? *std::prev(std::inclusive_scan(from + range.begin(), from + range.end(), to + range.begin(),
                                                  std::plus{}, sum))
                 : std::accumulate(from + range.begin(), from + range.end(), sum);
  };
  compare(state, {.target = 1.4,
                  .times = 2,
                  .reset = [&] { std::ranges::fill(out, 0); },
                  .check = [&](std::size_t /*times*/) { return std::ranges::equal(out, expected); },
                  .sides = {cpu.ours([&] { hetero::inclusive_scan(cpu.list, out, in); }),
                            side("std", [&] { std::inclusive_scan(in.begin(), in.end(), out.begin()); }),
                            side("TBB", [&] { tbb::parallel_scan(Range{0, large}, 0U, piece, std::plus{}); })}});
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
  const auto serial = [&, from = in.data(), keep = flags.data(), to = out.data()] {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < large; ++i) {
      to[kept] = from[i];
      kept += keep[i] != 0 ? 1U : 0U;
    }
    count[0] = kept;
  };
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
  add("dot, 16 Mi floats", [](auto& state) { dot(state, large, 1); });
  add("dot, 100,000 floats", [](auto& state) { dot(state, 100'000, 2); });
  add("histogram of 16 Mi, 256 bins", [](auto& state) { histogram(state, 256); });
  add("histogram of 16 Mi, 1 Mi bins", [](auto& state) { histogram(state, mib); });
  add("transpose 4096 x 4096", transpose);
  add("scan 16 Mi", scan);
  add("compact 16 Mi", compact);
}
