// The twins, in OpenMP, of the examples that are one file; and two loops that no library has.
#include <omp.h>

#include <atomic>
#include <cmath>
#include <cstring>
#include <hetero/random.hpp>
#include <numbers>
#include <numeric>
#include <parallel/algorithm>
#include <random>

#include "peers.hpp"

namespace bench::peers {

/// With the same generator, and with the loops exchanged so that they vectorise with the C library's maths.
double price(std::size_t paths) {
  constexpr std::size_t block = 256;
  constexpr float drift = (0.03F - (0.2F * 0.2F / 2)) / 12;
  double total = 0;
#pragma omp parallel for reduction(+ : total)
  for (std::size_t first = 0; first < paths; first += block) {
    std::array<float, block> growth{};
    std::array<float, block> sum{};
    std::array<std::array<std::uint32_t, block>, 4> words;
    for (unsigned pair = 0; pair < 6; ++pair) {
      for (std::size_t i = 0; i < block; ++i) {
        hetero::Random random{pair, first + i};
        words[0][i] = random();
        words[1][i] = random();
        words[2][i] = random();
        words[3][i] = random();
      }
      for (unsigned half = 0; half < 4; half += 2) {
#pragma omp simd
        for (std::size_t i = 0; i < block; ++i) {
          const float u = (static_cast<float>(static_cast<int>(words[half][i] >> 1U)) + 0.5F) * 0x1p-31F;
          const float angle =
              static_cast<float>(static_cast<int>(words[half + 1][i] >> 8U)) * 0x1p-23F * std::numbers::pi_v<float>;
          sum[i] += growth[i] += drift + (0.2F / std::sqrt(12.F) * std::sqrt(-2 * std::log(u)) * std::cos(angle));
        }
      }
    }
    float payoff = 0;
#pragma omp simd reduction(+ : payoff)
    for (std::size_t i = 0; i < block; ++i) {
      payoff += std::max((100 * std::exp(sum[i] / 12)) - 105, 0.F);
    }
    total += payoff;
  }
  return std::exp(-0.03) * total / static_cast<double>(paths);
}

/// The cell list is a counting sort.
std::vector<float> simulate(std::span<const float> atoms, int cells, std::size_t steps) {
  using Atom = std::array<float, 6>;
  constexpr float cutoff = 2.5F;
  constexpr float step = 0.004F;
  const float box = static_cast<float>(cells) * cutoff;
  std::vector<Atom> all(atoms.size() / 6);
  std::memcpy(all.data(), atoms.data(), atoms.size_bytes());
  std::vector<Atom> unsorted = all;
  std::vector<float> energies;
  const auto cell = [=](const Atom& atom, unsigned axis) {
    return std::min(static_cast<int>(atom[axis] / cutoff), cells - 1);
  };
  const auto number = [=](int x, int y, int z) { return static_cast<unsigned>(x + (cells * (y + (cells * z)))); };
  const auto key = [=](const Atom& atom) { return number(cell(atom, 0), cell(atom, 1), cell(atom, 2)); };
  while (energies.size() < steps) {
    std::vector<unsigned> starts((all.size() / 8) + 2);
    std::ranges::for_each(unsorted, [&](const Atom& atom) { ++starts[key(atom) + 2]; });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::ranges::for_each(unsorted, [&](const Atom& atom) { all[starts[key(atom) + 1]++] = atom; });
    double energy = 0;
#pragma omp parallel for reduction(+ : energy)
    for (std::size_t i = 0; i < all.size(); ++i) {
      const Atom own = all[i];
      float px = 0;
      float py = 0;
      float pz = 0;
      float share = 0;
      for (int near = 0; near < 27; ++near) {
        const auto beside = [&](unsigned axis, int by) {
          const int next = cell(own, axis) + (by % 3) - 1;
          const int wrapped = (next + cells) % cells;
          return std::pair{wrapped, own[axis] + (static_cast<float>(wrapped - next) * cutoff)};
        };
        const auto [x, own_x] = beside(0, near);
        const auto [y, own_y] = beside(1, near / 3);
        const auto [z, own_z] = beside(2, near / 9);
        for (unsigned j = starts[number(x, y, z)]; j < starts[number(x, y, z) + 1]; ++j) {
          const float dx = own_x - all[j][0];
          const float dy = own_y - all[j][1];
          const float dz = own_z - all[j][2];
          if (const float r2 = (dx * dx) + (dy * dy) + (dz * dz); r2 > 0 && r2 < cutoff * cutoff) {
            const float s2 = 1 / r2;
            const float s6 = s2 * s2 * s2;
            const float by = step * 24 * s2 * s6 * ((2 * s6) - 1);
            px += by * dx;
            py += by * dy;
            pz += by * dz;
            share += (2 * s6 * (s6 - 1)) + 0.0081584F;
          }
        }
      }
      for (unsigned axis = 0; const float push : {px, py, pz}) {
        const float moved = own[axis] + (step * (unsorted[i][3 + axis] = own[3 + axis] + push));
        share += (own[3 + axis] + (push / 2)) * (own[3 + axis] + (push / 2)) / 2;
        unsorted[i][axis++] = moved - (box * std::floor(moved / box));
      }
      energy += share;
    }
    energies.push_back(static_cast<float>(energy));
  }
  return energies;
}

/// Each thread gathers its own part of the next level.
std::vector<int> search(std::span<const unsigned> starts, const unsigned* targets) {
  std::vector<int> found(starts.size() - 1, -1);
  found[0] = 0;
  std::vector<unsigned> frontier{0};
  for (int level = 1; !frontier.empty(); ++level) {
    std::vector<unsigned> next;
#pragma omp parallel
    {
      std::vector<unsigned> own;
#pragma omp for nowait
      for (const unsigned from : frontier) {
        for (unsigned edge = starts[from]; edge < starts[from + 1]; ++edge) {
          if (const std::atomic_ref distance{found[targets[edge]]}; distance.load(std::memory_order_relaxed) < 0) {
            distance.store(level, std::memory_order_relaxed);
            own.push_back(targets[edge]);
          }
        }
      }
#pragma omp critical
      next.insert(next.end(), own.begin(), own.end());
    }
    frontier = std::move(next);
  }
  return found;
}

/// With the sort that libstdc++ has for OpenMP.
std::pair<std::vector<std::uint32_t>, std::vector<std::int64_t>> aggregate(const std::uint32_t* customers,
                                                                           std::span<const std::uint16_t> days,
                                                                           const std::int64_t* cents) {
  std::vector<std::pair<std::uint32_t, std::int64_t>> rows;
#pragma omp parallel
  {
    decltype(rows) own;
#pragma omp for nowait
    for (std::size_t row = 0; row < days.size(); ++row) {
      if (days[row] >= 90 && days[row] <= 180) {
        own.emplace_back(customers[row], cents[row]);
      }
    }
#pragma omp critical
    rows.insert(rows.end(), own.begin(), own.end());
  }
  __gnu_parallel::sort(rows.begin(), rows.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  std::vector<std::uint32_t> groups;
  std::vector<std::int64_t> sums;
  for (const auto& [customer, amount] : rows) {
    if (groups.empty() || groups.back() != customer) {
      groups.push_back(customer);
      sums.push_back(0);
    }
    sums.back() += amount;
  }
  return {groups, sums};
}

void top_k(std::span<const float> values, float* out, std::size_t k) {
  std::vector<float> best;
#pragma omp parallel
  {
    std::vector<float> heap(k, std::numeric_limits<float>::lowest());
    float least = heap[0];
#pragma omp for nowait
    for (const float value : values) {
      if (value > least) {
        std::ranges::pop_heap(heap, std::greater<>{});
        heap.back() = value;
        std::ranges::push_heap(heap, std::greater<>{});
        least = heap[0];
      }
    }
#pragma omp critical
    best.insert(best.end(), heap.begin(), heap.end());
  }
  std::ranges::partial_sort_copy(best, std::span{out, k}, std::greater<>{});
}

void normal_deviates(std::span<float> out) {
#pragma omp parallel
  {
    std::mt19937 random{static_cast<unsigned>(omp_get_thread_num())};
    std::normal_distribution<float> normal;
#pragma omp for
    for (float& value : out) {
      value = normal(random);
    }
  }
}

}  // namespace bench::peers
