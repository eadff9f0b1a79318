// Kernels with reducers and groups.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <hetero/kernel.hpp>
#include <limits>
#include <span>

namespace compute {

using hetero::Group;
using hetero::Index;
using hetero::Index2;
using hetero::Index3;

/// Larger than what a GPU's threads exchange at once.
struct Nearest {
  double distance = std::numeric_limits<double>::infinity();
  Index index = 0;
  Index count = 0;
};

struct Nearer {
  Nearest operator()(const Nearest& a, const Nearest& b) const {
    const bool first = a.distance < b.distance || (a.distance == b.distance && a.index < b.index);
    return {first ? a.distance : b.distance, first ? a.index : b.index, a.count + b.count};
  }
};

/// Each operation that the manual promises. A fused multiply and add would give other bits.
inline float term(float x) { return (x * x + x) / std::sqrt(2.5F + x * x) - x * 0.3F; }

HETERO_KERNEL(survey, Index i, const float* x, hetero::Sum<float>& terms, hetero::Sum<double>& squares,
              hetero::Min<float>& least, hetero::Max<float>& most, hetero::Sum<std::int8_t>& wrapped,
              hetero::Reduce<Nearest, Nearer>& nearest) {
  terms += term(x[i]);
  squares += static_cast<double>(x[i]) * 0.1;
  least.combine(x[i]);
  most.combine(x[i]);
  wrapped += 3;
  nearest.combine({std::fabs(x[i]), i, 1});
}

/// `Bounds{}` holds the origin, so it is no identity. Nor does `+` have one here.
struct Bounds {
  friend Bounds operator+(const Bounds& a, const Bounds& b) {
    return {a.low < b.low ? a.low : b.low, a.high < b.high ? b.high : a.high};
  }
  friend bool operator==(const Bounds&, const Bounds&) = default;

  int low;
  int high;
};

struct Smaller {
  int operator()(int a, int b) const { return a < b ? a : b; }
};

/// Only the odd values count.
HETERO_KERNEL(without_zeros, Index i, const int* x, hetero::Reduce<unsigned, std::multiplies<>>& product,
              hetero::Reduce<bool, std::logical_and<>>& all, hetero::Reduce<int, std::bit_and<>>& common,
              hetero::Reduce<int, Smaller>& least, hetero::Reduce<Bounds, std::plus<>>& bounds) {
  if (x[i] % 2 != 0) {
    product.combine(static_cast<unsigned>(x[i]));
    all.combine(x[i] > 0);
    common.combine(x[i]);
    least.combine(x[i]);
    bounds.combine({x[i], x[i]});
  }
}

HETERO_KERNEL(count_step, Group<Index> group, Index3 sides, hetero::Sum<Index>& items) {
  group.for_each(sides, [&](Index3 /*i*/) { items += 1; });
}

/// Group `g` multiplies `g` threes.
HETERO_KERNEL(powers, Group<Index> group, hetero::Reduce<Bounds, std::plus<>>& bounds) {
  const int power = group.reduce(group.index, std::multiplies<>{}, [](Index /*i*/) { return 3; });
  bounds.combine({power, power});
}

/// An item combines none, one or two values.
HETERO_KERNEL(in_a_box, Index3 i, Index width, Index height, std::span<const float> x, hetero::Sum<float>& total,
              hetero::Max<std::int64_t>& deepest) {
  const Index number = i.x + (width * (i.y + (height * i.z)));
  for (Index time = 0; time < number % 3; ++time) {
    total += x[number];
  }
  deepest.combine(static_cast<std::int64_t>(i.z) - 100);
}

inline float tooth(Index i) { return static_cast<float>(static_cast<unsigned>(i) % 1024) * 0.37F; }
HETERO_KERNEL(saw, Index i, hetero::Sum<float>& total) { total += tooth(i); }

HETERO_KERNEL(tally, Index i, const int* bin, hetero::Histogram<unsigned>& counts, hetero::Sum<int>& items,
              hetero::Histogram<double>& weights) {
  counts.add(bin[i]);
  weights.add(bin[i] % 3, 0.5);
  items += 1;
}

HETERO_KERNEL(contend, Index i, float amount, float* sum, int* extremes) {
  hetero::atomic_add(sum, amount);
  hetero::atomic_min(extremes, static_cast<int>(i));
  hetero::atomic_max(extremes + 1, static_cast<int>(i));
}

HETERO_KERNEL(weigh, Index i, std::int64_t amount, hetero::Histogram<std::int64_t>& bins) {
  bins.add(i % 2, i % 2 == 0 ? amount : -amount);
}

/// Its steps pass values through a buffer, and not through local memory.
HETERO_KERNEL(reverse_twice, Group<Index, int[300]> group, int* spare, int* values) {
  group.for_each(300, [&](Index i) { spare[299 - i] = values[i]; });
  group.for_each(300, [&](Index i) { group.local()[i] = spare[i] + 1; });
  group.for_each(300, [&](Index i) { values[i] = group.local()[299 - i]; });
}

struct Tile {
  float at[32][33];
};

HETERO_KERNEL(transpose, hetero::Group<hetero::Index2, Tile> group, hetero::Index n, const float* in, float* out) {
  Tile& tile = group.local();
  const hetero::Index x = group.index.x * 32;
  const hetero::Index y = group.index.y * 32;
  group.for_each({32, 32}, [&](hetero::Index2 i) { tile.at[i.y][i.x] = in[(y + i.y) * n + x + i.x]; });
  group.for_each({32, 32}, [&](hetero::Index2 i) { out[(x + i.y) * n + y + i.x] = tile.at[i.x][i.y]; });
}

/// x -> scale * x + offset. Its sum is one map after the other, which depends on their order.
struct Map {
  friend Map operator+(Map first, Map second) {
    return {first.scale * second.scale, (first.offset * second.scale) + second.offset};
  }
  bool operator==(const Map&) const = default;

  unsigned scale = 1;
  unsigned offset = 0;
};

struct Collected {
  float sum;
  float scanned;
  int largest;
  Map maps;
};

/// Group `g` takes `sizes[g]` items, and writes rows of `pitch`.
HETERO_KERNEL(collect, const Group<Index>& group, const Index* sizes, Index pitch, const float* x, float* sums,
              std::int64_t* counts, Map* maps, Collected* results) {
  const Index size = sizes[group.index];
  const Index row = group.index * pitch;
  Collected all{};
  all.sum = group.sum(size, [&](Index i) { return x[i]; });
  all.largest = group.reduce(
      size, [](int a, int b) { return a < b ? b : a; }, [](Index i) { return -1 - static_cast<int>((i + 5) % 7); });
  all.scanned = group.scan(size, [&](Index i) { return x[i]; }, [&](Index i, float sum) { sums[row + i] = sum; });
  group.scan(
      size, [](Index i) { return static_cast<std::int64_t>(i << 28U); },
      [&](Index i, std::int64_t sum) { counts[row + i] = sum; });
  all.maps = group.scan(
      size, [](Index i) { return Map{3, static_cast<unsigned>(i)}; }, [&](Index i, Map map) { maps[row + i] = map; });
  // The last lane writes, so it must have been given them all too.
  group.for_each(256, [&](Index lane) {
    if (lane == 255) {
      results[group.index] = all;
    }
  });
}

struct Full {
  unsigned counts[6];
  float halves;
  unsigned flag;
  unsigned words[(48 * 256) - 8];
};

/// All of local memory, atomics there, and a value that is read between two steps that write it.
HETERO_KERNEL(crowd, Group<Index3, Full> group, unsigned* out) {
  Full& local = group.local();
  const auto number = static_cast<unsigned>(group.index.x + (2 * (group.index.y + (3 * group.index.z))));
  group.once([&] {
    local.halves = 0;
    local.flag = number;
  });
  const unsigned flag = local.flag;
  group.for_each(6, [&](auto i) {
    local.counts[i] = 0;
    if (i == 5) {
      local.flag = 0;
    }
  });
  group.for_each(std::size(local.words), [&](Index i) { local.words[i] = static_cast<unsigned>(i) + flag; });
  group.for_each({7, 11, 6}, [&](auto i) {
    hetero::atomic_add(&local.counts[i.z], local.words[std::size(local.words) - 1 - i.x - (7 * i.y)]);
    hetero::atomic_add(&local.halves, 0.5F);
  });
  group.for_each({-1, 5}, [&](Index2 /*i*/) { local.halves = 0; });
  group.for_each(
      6, [&](Index i) { out[(Index{6} * number) + i] = local.counts[i] + static_cast<unsigned>(local.halves); });
}

/// Reducers in a step, in `once`, and between steps.
HETERO_KERNEL(rows, Group<Index2> group, Index length, const float* x, hetero::Sum<float>& total,
              hetero::Histogram<std::uint64_t>& seen) {
  const float* row = x + (length * (group.index.x + (2 * group.index.y)));
  group.for_each(length, [&](Index i) {
    total += row[i];
    seen.add(0);
  });
  total += group.sum(length, [&](Index i) { return row[i] * 3; });
  seen.add(1);
  group.once([&] { seen.add(2); });
}

/// It fails in a step or between two, and would then go far outside `out`, or never end.
HETERO_KERNEL(guarded, Group<Index, Index> group, Index in_step, Index between, int* out) {
  Index& place = group.local();
  group.once([&] { place = Index{1} << 44U; });
  group.for_each(300, [&](Index i) {
    HETERO_ASSERT(i != in_step);
    if (i == 77) {
      place = group.index;
    }
  });
  HETERO_ASSERT(between < 5);
  group.for_each(200, [&](Index i) { out[(place * 200) + i + between] = 1; });
}

}  // namespace compute
