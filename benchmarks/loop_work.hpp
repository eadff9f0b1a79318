// The work of the rows `loops`, which hetero and its peers each state in their own way.
#pragma once

#include <cmath>
#include <cstddef>

namespace bench {

enum class Work { branch, root, maths, saxpy, stencil, dot, stencil_3d, docking, tiles };

struct Atom {
  float x, y, z, radius, charge;
  int kind;
};

/// `out` has `size` elements, of which a sum writes the first. A grid is as wide and as high as `side` says.
struct LoopData {
  std::size_t size;
  const float* x;
  const float* y;
  const float* z;
  float* out;
  const Atom* atoms;
  int atom_count;
  int side;
  float a;
  float b;
};

inline constexpr std::size_t tile_size = 1000;

/// Of a probe at (x, y, z): a clash, the charges within a cut-off, and a term for the atoms that avoid water.
[[gnu::always_inline]] inline float energy(const Atom& atom, float x, float y, float z) {
  const float distance =
      std::sqrt(((x - atom.x) * (x - atom.x)) + ((y - atom.y) * (y - atom.y)) + ((z - atom.z) * (z - atom.z)));
  const float gap = distance - atom.radius;
  float total = 0;
  if (gap < 0) {
    total -= 38 * gap;
  }
  if (gap < 1) {
    total += atom.charge * (gap < 0 ? 1 : 1 - gap);
  }
  if (atom.kind == 1 && gap < 0.5F) {
    total += 0.3F * (0.5F - gap);
  }
  return total;
}

}  // namespace bench
