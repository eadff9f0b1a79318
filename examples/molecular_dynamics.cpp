// A Lennard-Jones fluid in a periodic box, with a cell list. It checks that the energy is conserved.
#include <array>
#include <cmath>
#include <cstdio>
#include <hetero/algorithm.hpp>
#include <hetero/auto.hpp>
#include <hetero/random.hpp>
#include <vector>

namespace molecular_dynamics {
namespace {

constexpr float cutoff = 2.5F, step = 0.004F;

struct Atom {
  std::array<float, 3> x;
  std::array<float, 3> v;
};

/// A lattice with eight atoms in each cell. The box is `cells` cutoffs wide.
std::vector<Atom> lattice(int cells) {
  std::vector<Atom> atoms;
  hetero::Random random{1};
  const auto place = [](int i) { return (static_cast<float>(i) + 0.5F) * cutoff / 2; };
  for (int i = 0, side = 2 * cells; i < side * side * side; ++i) {
    atoms.push_back({{place(i % side), place(i / side % side), place(i / side / side)},
                     {hetero::normal<float>(random), hetero::normal<float>(random), hetero::normal<float>(random)}});
  }
  return atoms;
}

/// Gives the energy at each step.
std::vector<float> simulate(hetero::CommandList<>& list, hetero::Buffer<Atom> atoms, int cells, hetero::Index steps) {
  const float box = static_cast<float>(cells) * cutoff;
  const auto cell = [=](const Atom& atom, unsigned axis) {
    return std::min(static_cast<int>(atom.x[axis] / cutoff), cells - 1);
  };
  const auto key = [=](const Atom& atom) { return cell(atom, 0) + cells * (cell(atom, 1) + cells * cell(atom, 2)); };
  hetero::Buffer<int> starts{list.device(), atoms.size() / 8 + 1};
  hetero::Buffer<float> energies{list.device(), steps};
  const hetero::View begin{starts, cells, cells, cells}, end{starts.subspan(1), cells, cells, cells};
  const auto kick = [=](hetero::Index i, Atom* all, hetero::Sum<float>& energy) {
    const Atom own = all[i];
    std::array<float, 3> push{};
    float share = 0;
    for (int near = 0; near < 27; ++near) {
      // A neighbouring cell, and where this atom is as seen from there.
      const auto beside = [&](unsigned axis, int by) {
        const int next = cell(own, axis) + by % 3 - 1, wrapped = (next + cells) % cells;
        return std::pair{wrapped, own.x[axis] + static_cast<float>(wrapped - next) * cutoff};
      };
      const auto [x, own_x] = beside(0, near);
      const auto [y, own_y] = beside(1, near / 3);
      const auto [z, own_z] = beside(2, near / 9);
      for (int j = begin(x, y, z); j < end(x, y, z); ++j) {
        const float dx = own_x - all[j].x[0], dy = own_y - all[j].x[1], dz = own_z - all[j].x[2];
        const float r2 = dx * dx + dy * dy + dz * dz;
        if (r2 > 0 && r2 < cutoff * cutoff) {
          const float s2 = 1 / r2, s6 = s2 * s2 * s2, kick_by = step * 24 * s2 * s6 * (2 * s6 - 1);
          push = {push[0] + kick_by * dx, push[1] + kick_by * dy, push[2] + kick_by * dz};
          share += 2 * s6 * (s6 - 1) + 0.0081584F;  // half of the pair's, from 0 at the cutoff
        }
      }
    }
    for (unsigned axis = 0; axis < 3; ++axis) {
      all[i].v[axis] += push[axis];
      share += (own.v[axis] + push[axis] / 2) * (own.v[axis] + push[axis] / 2) / 2;
    }
    energy += share;
  };
  const auto drift = [=](Atom atom) {
    for (unsigned axis = 0; axis < 3; ++axis) {
      atom.x[axis] += step * atom.v[axis];
      atom.x[axis] -= box * std::floor(atom.x[axis] / box);
    }
    return atom;
  };
  for (hetero::Index now = 0; now < steps; ++now) {
    hetero::sort_by(list, atoms, key);
    hetero::lower_bound(list, starts, hetero::transformed(key, atoms), hetero::indices(starts.size()));
    list.launch(atoms.size(), kick, atoms, energies.subspan(now, 1));
    hetero::transform(list, atoms, atoms, drift);
  }
  return list.read(energies);
}

}  // namespace
}  // namespace molecular_dynamics

int main() {
  auto list = hetero::Manager{}.device(0).create_command_list();
  const auto energies = molecular_dynamics::simulate(list, {list, molecular_dynamics::lattice(4)}, 4, 12);
  std::printf("the energy of 512 atoms went from %a to %a\n", double{energies.front()}, double{energies.back()});
  return std::abs(energies.back() - energies.front()) < 0.001F * 512 ? 0 : 1;
}
