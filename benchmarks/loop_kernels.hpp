// The lambdas of the rows `loops`. Two files include this: the kernel compiler builds one, and your compiler the other.
#pragma once

#include <array>
#include <hetero/hetero.hpp>
#include <hetero/kernel.hpp>
#include <hetero/math.hpp>

#include "loop_work.hpp"

namespace bench {

void launch_without_plugin(hetero::CommandList<hetero::Cpu>& list, Work work, const LoopData& data);

#if defined(HETERO_DETAIL_KERNELC)
namespace math = std;
#else
namespace math = hetero::math;  // which a compiler can vectorise, unlike the C library
#endif

/// Each file has its own.
static inline void launch_work(hetero::CommandList<hetero::Cpu>& list, Work work, const LoopData& d) {
  using hetero::Index;
  const auto side = static_cast<Index>(d.side);
  const std::span total{d.out, 1};
  const auto stencil = [d, side](hetero::Index2 i) {
    const Index at = ((i.y + 1) * side) + i.x + 1;
    d.out[at] = d.x[at - 1] + d.x[at + 1] + d.x[at - side] + d.x[at + side] - (d.a * d.x[at]);
  };
  const auto stencil_3d = [d, n = d.side](hetero::Index3 i) {
    const int at = ((((static_cast<int>(i.z) + 1) * n) + static_cast<int>(i.y) + 1) * n) + static_cast<int>(i.x) + 1;
    d.out[at] =
        d.x[at - 1] + d.x[at + 1] + d.x[at - n] + d.x[at + n] + d.x[at - (n * n)] + d.x[at + (n * n)] - (d.a * d.x[at]);
  };
  const auto docking = [d](Index i) {
    float sum = 0;
    for (int atom = 0; atom < d.atom_count; ++atom) {
      sum += energy(d.atoms[atom], d.x[i], d.y[i], d.z[i]);
    }
    d.out[i] = sum;
  };
  const auto tiles = [d](hetero::Group<Index, std::array<float, tile_size>> group, hetero::Sum<float>& sum) {
    auto& tile = group.local();
    const Index first = group.index * tile_size;
    group.for_each(tile_size, [&](Index i) { tile[i] = d.x[first + i] * d.y[first + i]; });
    group.for_each(tile_size - 1, [&](Index i) { sum += (tile[i + 1] - tile[i]) * (tile[i + 1] - tile[i]); });
  };
  switch (work) {
    case Work::branch:
      return list.launch(d.size, [d](Index i) { d.out[i] = d.x[i] > 1 ? (d.a * d.x[i]) + d.b : d.x[i] * d.x[i]; });
    case Work::root:
      return list.launch(d.size, [d](Index i) { d.out[i] = math::sqrt((d.x[i] * d.x[i]) + d.b); });
    case Work::maths:
      return list.launch(d.size,
                         [d](Index i) { d.out[i] = (math::exp(-d.x[i]) * math::sin(d.x[i])) + math::log(1 + d.x[i]); });
    case Work::saxpy:
      return list.launch(d.size, [d](Index i) { d.out[i] += d.a * d.x[i]; });
    case Work::stencil:
      return list.launch({side - 2, (d.size / side) - 2}, stencil);
    case Work::dot:
      return list.launch(d.size, [d](Index i, hetero::Sum<float>& sum) { sum += d.x[i] * d.y[i]; }, total);
    case Work::stencil_3d:
      return list.launch({side - 2, side - 2, (d.size / side / side) - 2}, stencil_3d);
    case Work::docking:
      return list.launch(d.size, docking);
    case Work::tiles:
      return list.launch(d.size / tile_size, tiles, total);
  }
}

}  // namespace bench
