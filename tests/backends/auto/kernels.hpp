// The kernels that the conformance suite asks of every backend.
#pragma once

#include <cstdint>
#include <hetero/kernel.hpp>

namespace test::portable {

using Word = std::uint32_t;

HETERO_KERNEL(affine, hetero::Index i, Word a, Word b, Word* v) { v[i] = v[i] * a + b; }
HETERO_KERNEL(add, hetero::Index i, Word* to, const Word* from) { to[i] += from[i]; }

HETERO_KERNEL(number_2d, hetero::Index2 i, Word width, Word* v) {
  v[i.y * width + i.x] += static_cast<Word>(i.x + 1000 * i.y);
}

HETERO_KERNEL(number_3d, hetero::Index3 i, Word width, Word height, Word* v) {
  v[(i.z * height + i.y) * width + i.x] += static_cast<Word>(i.x + 1000 * i.y + 1'000'000 * i.z);
}

struct Kernels {
  static constexpr auto affine = portable::affine;
  static constexpr auto add = portable::add;
  static constexpr auto number_2d = portable::number_2d;
  static constexpr auto number_3d = portable::number_3d;
};

}  // namespace test::portable
