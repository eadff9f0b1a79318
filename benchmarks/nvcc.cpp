// hetero against kernels from NVIDIA's compiler, and against CUB.
#include <hetero/algorithm.hpp>
#include <numeric>

#include "groups.hpp"
#include "kernels.hpp"
#include "on_cpu.hpp"
#include "on_cuda.hpp"
#include "rows.hpp"

namespace bench::cuda_rows {
namespace {

/// A function of nvcc_peers.cu.
template <class... Params>
Function<cu::Result(Params...)> peer(const char* name) {
  const Call call{"a peer", std::source_location::current()};
  return DriverLibrary{"libnvcc_peers.so", "peers from nvcc", call}.required(name);
}

void saxpy(benchmark::State& state) {
  Both both;
  const auto theirs = peer<std::size_t, float, const float*, float*, Stream>("peer_saxpy");
  Buffer<float> x{both.device, 64 * mib};
  Buffer<float> y{both.device, x.size()};
  both.set(x, 1.5F);
  compare(state, {.target = 0.95,
                  .backend = "cuda",
                  .times = 10,
                  .reset = [&] { both.set(y, 0.F); },
                  .check =
                      [&](std::size_t times) {
                        return std::cmp_equal(std::ranges::count(both.list.read(y), 3 * static_cast<float>(times)),
                                              y.size());
                      },
                  .sides = both.sides(
                      "nvcc", 10, [&] { both.list.launch(x.size(), kernels::saxpy, 2.F, x, y); },
                      [&] { theirs(both.call, x.size(), 2.F, x.data(), y.data(), both.stream); })});
}

constexpr std::size_t side = 4096;

/// `ours(list, in, out)` works on a square. `expected(values, x, y)` gives an element of `out`, which starts as -1.
template <class Ours, class Expected>
void on_square(benchmark::State& state, const char* name, Ours ours, Expected expected) {
  Both both;
  const auto theirs = peer<std::size_t, const float*, float*, Stream>(name);
  std::vector<float> values(side * side);
  std::iota(values.begin(), values.end(), 0.F);
  const Buffer in{both.list, values};
  Buffer<float> out{both.device, in.size()};
  const auto check = [&](std::size_t /*times*/) {
    return std::ranges::all_of(both.list.read(out), [&, i = std::size_t{0}](float value) mutable {
      const std::size_t place = i++;
      return value == expected(values, place % side, place / side);
    });
  };
  compare(state, {.target = 0.95,
                  .backend = "cuda",
                  .times = 10,
                  .reset = [&] { both.set(out, -1.F); },
                  .check = check,
                  .sides = both.sides(
                      "nvcc", 10, [&] { ours(both.list, in, out); },
                      [&] { theirs(both.call, side, in.data(), out.data(), both.stream); })});
}

void stencil(benchmark::State& state) {
  on_square(
      state, "peer_stencil",
      [](auto& list, const auto& in, auto& out) { list.launch({side - 2, side - 2}, kernels::stencil, side, in, out); },
      [](const std::vector<float>& in, std::size_t x, std::size_t y) {
        const std::size_t at = (y * side) + x;
        const bool edge = x % (side - 1) == 0 || y % (side - 1) == 0;
        return edge ? -1 : 0.2F * (in[at] + in[at - 1] + in[at + 1] + in[at - side] + in[at + side]);
      });
}

void transpose(benchmark::State& state) {
  on_square(
      state, "peer_transpose",
      [](auto& list, const auto& in, auto& out) {
        list.launch({side / 32, side / 32}, kernels::transpose_tiles, side, in, out);
      },
      [](const std::vector<float>& in, std::size_t x, std::size_t y) { return in[(x * side) + y]; });
}

/// `result` must come to start with `expected`. `arguments` are those of CUB's call, between its scratch and its
/// stream.
template <class T, std::invocable Ours, class... Args>
void beside_cub(benchmark::State& state, Both& both, const char* name, double target, Buffer<T>& result,
                const std::vector<T>& expected, Ours ours, Args... arguments) {
  const auto theirs = peer<void*, std::size_t*, Args..., Stream>(name);
  std::size_t bytes = 0;
  theirs(both.call, nullptr, &bytes, arguments..., both.stream);
  Buffer<char> scratch{both.device, bytes};
  compare(
      state,
      {.target = target,
       .backend = "cuda",
       .times = 10,
       .reset = [&] { both.set(result, T{1}); },
       .check = [&](std::size_t /*times*/) { return both.list.read(result.subspan(0, expected.size())) == expected; },
       .sides =
           both.sides("CUB", 10, ours, [&] { theirs(both.call, scratch.data(), &bytes, arguments..., both.stream); })});
}

void sum(benchmark::State& state, const char* name, double target) {
  Both both;
  Buffer<float> in{both.device, 256 * mib};
  Buffer<float> total{both.device, 1};
  both.list.fill(in, 0);
  both.list.fill(in.subspan(in.size() - mib), 2);  // which any order sums exactly
  beside_cub(
      state, both, name, target, total, {2.F * mib}, [&] { hetero::reduce(both.list, total, in); }, in.data(),
      total.data(), in.size());
}

constexpr int count = 64 * mib;

void scan(benchmark::State& state) {
  Both both;
  auto values = random_values<std::uint32_t>(count);
  const Buffer in{both.list, values};
  Buffer<std::uint32_t> out{both.device, count};
  both.list.synchronize();
  std::inclusive_scan(values.begin(), values.end(), values.begin());
  beside_cub(
      state, both, "peer_scan", 0.85, out, values, [&] { hetero::inclusive_scan(both.list, out, in); }, in.data(),
      out.data(), count);
}

void compact(benchmark::State& state) {
  Both both;
  const auto values = random_values<std::uint32_t>(count);
  const auto marks = random_values<std::uint8_t>(count, 2);
  const Buffer in{both.list, values};
  const Buffer flags{both.list, marks};
  Buffer<std::uint32_t> out{both.device, count};
  Buffer<std::uint64_t> kept{both.device, 1};
  std::vector<std::uint32_t> expected;
  for (std::size_t i = 0; i < count; ++i) {
    marks[i] != 0 ? expected.push_back(values[i]) : void();
  }
  beside_cub(
      state, both, "peer_compact", 0.85, out, expected, [&] { hetero::compact(both.list, out, kept, in, flags); },
      in.data(), flags.data(), out.data(), kept.data(), count);
}

void histogram(benchmark::State& state) {
  Both both;
  const auto values = random_values<int>(count, 256);
  const Buffer in{both.list, values};
  std::vector<unsigned> expected(256);
  for (const int value : values) {
    ++expected[static_cast<std::size_t>(value)];
  }
  Buffer<unsigned> bins{both.device, expected.size()};
  beside_cub(
      state, both, "peer_histogram", 0.85, bins, expected,
      [&] { both.list.launch(count, kernels::histogram, in, bins); }, in.data(), bins.data(), 256, count);
}

/// Each side copies the keys first.
void sort(benchmark::State& state) {
  Both both;
  auto values = random_values<std::uint32_t>(count);
  const Buffer in{both.list, values};
  Buffer<std::uint32_t> out{both.device, count};
  Buffer<std::uint32_t> spare{both.device, count};
  both.list.synchronize();
  std::ranges::sort(values);
  const auto ours = [&] {
    both.list.copy(out, in);
    hetero::sort(both.list, out);
  };
  beside_cub(state, both, "peer_sort", 0.75, out, values, ours, in.data(), out.data(), spare.data(), count);
}

bool has_peer(const char* name) try {
  peer<>(name);
  return true;
} catch (const hetero::Error&) {
  return false;
}

}  // namespace
}  // namespace bench::cuda_rows

void bench::add_nvcc_rows() {
  using namespace cuda_rows;
  const auto add = [](const std::string& name, const auto& body, const char* needs = "peer_saxpy") {
    has_peer(needs) ? add_plain_row("cuda/nvcc, " + name, body, usual_rounds) : void();
  };
  add("saxpy, 64 Mi floats", saxpy);
  add("stencil 4096 x 4096", stencil);
  add("transpose 4096 x 4096", transpose);
  add("sum of 256 Mi floats", [](auto& state) { sum(state, "peer_sum", 0.9); });
  add("sum of 256 Mi floats, gpu_to_gpu", [](auto& state) { sum(state, "peer_same_sum", 1.3); }, "peer_same_sum");
  add("scan 64 Mi", scan);
  add("compact 64 Mi", compact);
  add("histogram of 64 Mi, 256 bins", histogram);
  add("sort 64 Mi", cuda_rows::sort);
}
