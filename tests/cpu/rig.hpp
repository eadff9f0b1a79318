// The CPU backend, for the conformance suite.
#pragma once

#include <cstdint>
#include <hetero/hetero.hpp>

namespace test {

using Backend = hetero::Cpu;

inline hetero::Manager<Backend> open(const Setup& setup) {
  return hetero::Manager<Backend>{{.devices = setup.devices,
                                   .memory_limit = setup.memory_limit,
                                   .cache_limit = setup.cache_limit,
                                   .workers = setup.workers,
                                   .on_failure = setup.on_failure}};
}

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

inline Kernels kernels(const hetero::Device<Backend>& /*device*/) { return {}; }

}  // namespace test
