// BabelStream's operations, from one kernel source.
#include <algorithm>
#include <numeric>
#include <string>

#include "groups.hpp"
#include "harness.hpp"
#include "kernels.hpp"
#include "peers/peers.hpp"
#include "pocl.hpp"
#include "rows.hpp"

namespace bench::stream_rows {
namespace {

using hetero::Index;

constexpr std::size_t dot_block = 16384;  // the share of one of PoCL's work-items

constexpr std::size_t memory_bound = 32 * mib;  // BabelStream's own default: 256 MiB an array

constexpr const char* opencl_source = R"(
  #define ARRAYS double s, global double* restrict a, global double* restrict b, global double* restrict c
  kernel void copy(ARRAYS) { size_t i = get_global_id(0); c[i] = a[i]; }
  kernel void multiply(ARRAYS) { size_t i = get_global_id(0); b[i] = s * c[i]; }
  kernel void add(ARRAYS) { size_t i = get_global_id(0); c[i] = a[i] + b[i]; }
  kernel void triad(ARRAYS) { size_t i = get_global_id(0); a[i] = b[i] + s * c[i]; }
  kernel void dot_blocks(ARRAYS) {
    size_t block = get_global_id(0), vectors = BLOCK / 8;
    double8 lanes = 0;
    for (size_t i = block * vectors; i < (block + 1) * vectors; ++i) lanes += vload8(i, a) * vload8(i, b);
    double4 four = lanes.lo + lanes.hi;
    c[block] = four.x + four.y + four.z + four.w;
  })";

/// Small whole numbers, so that every result is exact in any order.
double first_a(Index i) { return static_cast<double>(i % 7 + 1); }
double first_b(Index i) { return static_cast<double>(i % 11 + 1); }
double first_c(Index i) { return static_cast<double>(i % 13 + 1); }

template <hetero::Backend B>
struct Arrays {
  explicit Arrays(const hetero::Device<B>& home, std::size_t count = memory_bound) : device{home}, size{count} {
    for (Index i = 0; i < size; ++i) {
      a[i] = first_a(i);
      b[i] = first_b(i);
      c[i] = first_c(i);
    }
  }

  template <class Kernel, class... Args>
  Side ours(const char* name, std::size_t range, Kernel kernel, Args... args) {
    return side(name, [=, this] {
      list.launch(range, kernel, args...);
      list.synchronize();
    });
  }

  /// Launches a kernel of `opencl_source` in the groups that PoCL chooses, or in those of `group` items.
  auto on_pocl(const char* name, std::size_t range, std::size_t group = 0) {
    const std::string source = "#define BLOCK " + std::to_string(dot_block) + opencl_source;
    const auto kernel = pocl.kernel(source.c_str(), name);
    Pocl::check(clSetKernelArg(kernel.get(), 0, sizeof scalar, &scalar));
    for (cl_uint index = 0; index < views.size(); ++index) {
      cl_mem view = views[index].get();
      Pocl::check(clSetKernelArg(kernel.get(), index + 1, sizeof(cl_mem), static_cast<const void*>(&view)));
    }
    return [=, this] {
      pocl.finish(clEnqueueNDRangeKernel(pocl.queue(), kernel.get(), 1, nullptr, &range, group != 0 ? &group : nullptr,
                                         0, nullptr, nullptr));
    };
  }

  template <std::invocable<Index> Expected>
  Comparison writing(std::span<double> result, Expected expected, const std::vector<Side>& sides) const {
    const auto check = [=](std::size_t /*times*/) {
      return std::ranges::all_of(
          result, [&](const double& x) { return x == expected(static_cast<Index>(&x - result.data())); });
    };
    return {.target = 0.95,
            .of_every_peer = true,
            .times = 2 * memory_bound / size,
            .reset = [=] { std::ranges::fill(result, 0.0); },
            .check = check,
            .sides = sides};
  }

  /// One of the four that write an array.
  template <class Kernel, class... Args>
  std::vector<Side> sides(const char* name, void (peers::Stream::*by_openmp)() const, Kernel kernel, Args... args) {
    return {ours("hetero", size, kernel, args...), side("OpenMP", [=, this] { (openmp.*by_openmp)(); }),
            side("PoCL", on_pocl(name, size))};
  }

  const hetero::Device<B> device;
  hetero::CommandList<B> list = device.create_command_list();
  const std::size_t size;
  const double scalar = opaque(3.0);
  hetero::SharedBuffer<double> owner_a{device, size};
  hetero::SharedBuffer<double> owner_b{device, size};
  hetero::SharedBuffer<double> owner_c{device, size};
  const std::span<double> a{owner_a};
  const std::span<double> b{owner_b};
  const std::span<double> c{owner_c};
  const peers::Stream openmp{a.data(), b.data(), c.data(), size, scalar};
  Pocl pocl;
  const std::array<Pocl::Owner<cl_mem>, 3> views{
      pocl.view(a.data(), a.size_bytes()), pocl.view(b.data(), b.size_bytes()), pocl.view(c.data(), c.size_bytes())};
};

template <hetero::Backend B>
void copy(benchmark::State& state, const hetero::Device<B>& device) {
  Arrays x{device};
  compare(state, x.writing(x.c, first_a, x.sides("copy", &peers::Stream::copy, kernels::copy, x.a, x.c)));
}

template <hetero::Backend B>
void multiply(benchmark::State& state, const hetero::Device<B>& device) {
  Arrays x{device};
  const auto expected = [](Index i) { return 3 * first_c(i); };
  compare(state, x.writing(x.b, expected,
                           x.sides("multiply", &peers::Stream::multiply, kernels::multiply, x.scalar, x.c, x.b)));
}

template <hetero::Backend B>
void add(benchmark::State& state, const hetero::Device<B>& device) {
  Arrays x{device};
  const auto expected = [](Index i) { return first_a(i) + first_b(i); };
  compare(state, x.writing(x.c, expected, x.sides("add", &peers::Stream::add, kernels::add, x.a, x.b, x.c)));
}

double after_triad(Index i) { return first_b(i) + 3 * first_c(i); }

template <hetero::Backend B>
void triad(benchmark::State& state, const hetero::Device<B>& device) {
  Arrays x{device};
  compare(state, x.writing(x.a, after_triad,
                           x.sides("triad", &peers::Stream::triad, kernels::triad, x.scalar, x.b, x.c, x.a)));
}

/// In the cache, where a kernel that was not inlined or not vectorised would show.
void triad_as_lambda(benchmark::State& state) {
  const hetero::Device device = hetero::Manager<hetero::Cpu>{}.device(0);
  Arrays x{device, 32 * kib};
  const auto lambda = [](Index i, double s, const double* b, const double* c, double* a) { a[i] = b[i] + s * c[i]; };
  compare(state, x.writing(x.a, after_triad,
                           {x.ours("hetero", x.size, kernels::triad, x.scalar, x.b, x.c, x.a),
                            x.ours("a lambda", x.size, lambda, x.scalar, x.b, x.c, x.a)}));
}

template <hetero::Backend B>
void dot(benchmark::State& state, const hetero::Device<B>& device) {
  Arrays x{device};
  const std::size_t blocks = x.size / dot_block;
  hetero::SharedBuffer<double> result{device, 1};
  double& total = result[0];
  const auto ours = [&] {
    x.list.launch(x.size, kernels::dot, x.a, x.b, result);
    x.list.synchronize();
  };
  const auto with_openmp = [&] { total = x.openmp.dot(); };
  const auto with_pocl = [&, launch = x.on_pocl("dot_blocks", blocks, 1)] {
    launch();
    total = std::accumulate(x.c.data(), x.c.data() + blocks, 0.0);
  };
  const auto reset = [&] {
    total = 0;
    std::ranges::fill(x.c.first(blocks), 0.0);
  };
  const double expected = std::inner_product(x.a.begin(), x.a.end(), x.b.begin(), 0.0);
  compare(state, {.target = 0.95,
                  .of_every_peer = true,
                  .times = 2,
                  .reset = reset,
                  .check = [&](std::size_t /*times*/) { return total == expected; },
                  .sides = {side("hetero", ours), side("OpenMP", with_openmp), side("PoCL", with_pocl)}});
}

}  // namespace
}  // namespace bench::stream_rows

void bench::add_stream_rows() {
  using namespace stream_rows;
  add_row("stream/copy, 32 Mi doubles", [](auto& state, auto& device) { copy(state, device); });
  add_row("stream/multiply, 32 Mi doubles", [](auto& state, auto& device) { multiply(state, device); });
  add_row("stream/add, 32 Mi doubles", [](auto& state, auto& device) { add(state, device); });
  add_row("stream/triad, 32 Mi doubles", [](auto& state, auto& device) { triad(state, device); });
  add_row("stream/dot, 32 Mi doubles", [](auto& state, auto& device) { dot(state, device); });
  if (flags().backend == "cpu") {
    add_plain_row("stream/triad beside a lambda, 32 Ki doubles", triad_as_lambda, usual_rounds);
  }
}
