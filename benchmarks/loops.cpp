// Kernels as real programs have them, from the kernel compiler. Beside the peers they also run with narrower vectors,
// and as the headers alone make them.
#include <random>

#include "groups.hpp"
#include "harness.hpp"
#include "loop_kernels.hpp"
#include "peers/peers.hpp"
#include "rows.hpp"

namespace bench::loop_rows {
namespace {

using List = hetero::CommandList<hetero::Cpu>;

List open_list(std::size_t vector_bits = 512) {
  return hetero::Manager<hetero::Cpu>{{.vector_bits = vector_bits}}.device(0).create_command_list();
}

void loops(benchmark::State& state, Work work, std::size_t size, int side_length, double target) {
  List list = open_list();
  List narrow = open_list(256);
  std::mt19937 random{size};
  const auto below = [&](float limit) { return static_cast<float>(random() >> 8U) * 0x1p-24F * limit; };
  std::array<hetero::HostBuffer<float>, 4> arrays;
  for (auto& array : arrays) {  // a dot product of ones and zeros is exact in any order
    array = hetero::HostBuffer<float>{list.device(), size};
    std::ranges::generate(array, [&] { return work == Work::dot ? std::floor(below(2)) : below(2); });
  }
  std::vector<Atom> atoms(1000);
  std::ranges::generate(
      atoms, [&] { return Atom{below(2), below(2), below(2), below(0.5F), below(1), below(1) < 0.3F ? 1 : 0}; });
  auto& [x, y, z, out] = arrays;
  const LoopData data{size, x.data(), y.data(), z.data(), out.data(), atoms.data(), 1000, side_length, 4, 0.5F};
  const auto reset = [&] { std::ranges::fill(out, 0.F); };
  reset();
  peers::run_with_openmp(work, data);
  const std::vector<float> expected(out.begin(), out.end());
  const auto check = [&](std::size_t times) {
    const float factor = work == Work::saxpy ? static_cast<float>(times) : 1;
    return std::ranges::equal(out, expected, [=](float found, float once) {
      return std::abs(found - (once * factor)) <= (1e-3F * std::abs(found)) + 1e-4F;
    });
  };
  const auto ours = [&](const char* name, List& on, auto launch) {
    return side(name, [&, launch] {
      launch(on, work, data);
      on.synchronize();
    });
  };
  std::vector sides{ours("hetero", list, launch_work), side("OpenMP", [&] { peers::run_with_openmp(work, data); })};
#if defined(BENCH_WITH_KOKKOS)
  sides.push_back(side("Kokkos", [&] { peers::run_with_kokkos(work, data); }));
#endif
  sides.insert(sides.end(), {ours("256 bits", narrow, launch_work), ours("no plugin", list, launch_without_plugin)});
  const std::size_t times =
      work == Work::docking ? 8 : std::max<std::size_t>(4, 60'000'000 / size / (work == Work::maths ? 4 : 1));
  compare(state, {.target = target, .times = times, .reset = reset, .check = check, .sides = sides});
}

}  // namespace
}  // namespace bench::loop_rows

void bench::add_loop_rows() {
  const auto add = [](const std::string& name, Work work, double target, std::size_t size = 200'000, int side = 0) {
    add_plain_row(
        "loops/" + name, [=](auto& state) { loop_rows::loops(state, work, size, side, target); }, usual_rounds);
  };
  add("a branch", Work::branch, 0.95);
  add("sqrt", Work::root, 0.8);
  add("exp, sin and log", Work::maths, 0.5);
  add("saxpy", Work::saxpy, 1);
  add("five-point stencil", Work::stencil, 1, 200'000, 500);
  add("dot", Work::dot, 1);
  add("dot, 12 million", Work::dot, 1, 12'000'000);
  add("3D stencil, int indices", Work::stencil_3d, 0.9, 200'000, 100);
  add("docking, 4,096 by 1,000 atoms", Work::docking, 0.7, 4096);
  add("a group and a reducer", Work::tiles, 0.9);
}
