// The conformance suite's kernels, for backends that run them on the host.
#pragma once

#include <cstdint>
#include <hetero/kernel/index.hpp>

namespace test {

struct Kernels {
  using Word = std::uint32_t;

  static constexpr auto affine = [](hetero::Index i, Word a, Word b, Word* v) { v[i] = v[i] * a + b; };
  static constexpr auto add = [](hetero::Index i, Word* to, const Word* from) { to[i] += from[i]; };
  static constexpr auto number_2d = [](hetero::Index2 i, Word width, Word* v) {
    v[i.y * width + i.x] += static_cast<Word>(i.x + 1000 * i.y);
  };
  static constexpr auto number_3d = [](hetero::Index3 i, Word width, Word height, Word* v) {
    v[(i.z * height + i.y) * width + i.x] += static_cast<Word>(i.x + 1000 * i.y + 1'000'000 * i.z);
  };
};

}  // namespace test
