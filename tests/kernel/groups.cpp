// Groups, their steps and their local memory.
#include <numeric>

#include "compute.hpp"
#include "on_device.hpp"
#include "stated_order.hpp"

namespace test::groups {
namespace {

TEST_CASE("a group's steps share local memory") {
  auto list = open_list();
  SECTION("to transpose") {
    constexpr Index side = 96;
    std::vector<float> in(side * side);
    std::iota(in.begin(), in.end(), 0.F);
    std::vector<float> expected(in.size());
    for (Index i = 0; i < in.size(); ++i) {
      expected[i] = in[(i % side * side) + (i / side)];
    }
    CHECK(after(list, hetero::Index2{3, 3}, compute::transpose, std::vector<float>(in.size()), side,
                Buffer{list, in}) == expected);
    CHECK(after(list, hetero::Index2{3, 0}, compute::transpose, in, side, Buffer{list, in}) == in);
  }
  SECTION("all 48 KiB of it, with atomics") {
    Words expected(2UL * 3 * 2 * 6);
    for (unsigned i = 0; i < expected.size(); ++i) {
      expected[i] = (77 * (12'279 + (i / 6))) - (76 * 77 / 2) + (77 * 3);
    }
    CHECK(after(list, hetero::Index3{2, 3, 2}, compute::crowd, Words(expected.size())) == expected);
  }
}

/// The manual's order: along each row of 16, and then from row to row.
std::vector<float> stated_scan(std::span<const float> x) {
  std::vector<float> sums;
  float rows = 0;
  for (; !x.empty(); x = x.subspan(std::min<Index>(x.size(), 16))) {
    float row = 0;
    for (const float value : x.first(std::min<Index>(x.size(), 16))) {
      sums.push_back(rows + row);
      row += value;
    }
    rows += row;
  }
  sums.push_back(rows);
  return sums;
}

TEST_CASE("a group sums, reduces and scans any number of items") {
  auto list = open_list();
  constexpr Index pitch = 5003;
  const std::vector<Index> sizes{0, 1, 2, 15, 17, 31, 32, 33, 100, 255, 256, 257, 513, pitch};
  const auto x = rough_values<float>(pitch);
  Buffer<float> sums{list.device(), sizes.size() * pitch};
  Buffer<std::int64_t> counts{list.device(), sums.size()};
  Buffer<compute::Map> maps{list.device(), sums.size()};
  Buffer<compute::Collected> results{list.device(), sizes.size()};
  list.launch(sizes.size(), compute::collect, Buffer{list, sizes}, pitch, Buffer{list, x}, sums, counts, maps, results);
  for (Index group = 0; const Index size : sizes) {
    CAPTURE(size);
    const compute::Collected all = list.read(results, group);
    const Index row = group++ * pitch;
    CHECK(bits(all.sum) == bits(sum_of_one_tile<float>(0, size, [&](Index i, float& lane) { lane += x[i]; })));
    CHECK(all.largest == (size == 0 ? 0 : size < 3 ? -6 : -1));
    auto scanned = list.read(sums.subspan(row, size));
    scanned.push_back(all.scanned);
    CHECK(same_bits(scanned, stated_scan(std::span{x}.first(size))));
    std::vector<std::int64_t> expected_counts;
    std::vector<compute::Map> expected_maps;
    compute::Map map;
    for (Index i = 0; i < size; map = map + compute::Map{3, static_cast<unsigned>(i++)}) {
      expected_counts.push_back(static_cast<std::int64_t>(i * (i - 1) / 2 << 28U));
      expected_maps.push_back(map);
    }
    CHECK(list.read(counts.subspan(row, size)) == expected_counts);
    CHECK((list.read(maps.subspan(row, size)) == expected_maps && all.maps == map));
  }
}

TEST_CASE("to a reducer, a group is a tile") {
  auto list = open_list();
  for (const auto& [length, height] : {std::pair<Index, Index>{700, 3}, {5, 140}, {5, 0}}) {
    const Index count = 2 * height;
    const auto x = rough_values<float>(length * count);
    Buffer<float> total{list.device(), 1};
    Buffer<std::uint64_t> seen{list.device(), 3};
    list.launch({2, height}, compute::rows, length, Buffer{list, x}, total, seen);
    std::vector<float> tiles;
    for (const float* row = x.data(); tiles.size() < count; row += length) {
      const auto tripled = sum_of_one_tile<float>(0, length, [&](Index i, float& lane) { lane += row[i] * 3; });
      // What is combined between steps goes to lane 0.
      const Index last = (length + 255) / 256 * 256;
      tiles.push_back(sum_of_one_tile<float>(0, last + 1, [&, n = length](Index i, float& lane) {
        lane += i < n ? row[i] : i == last ? tripled : 0;
      }));
    }
    CHECK(bits(list.read(total, 0)) == bits(stated_sum(tiles)));
    CHECK(list.read(seen) == std::vector<std::uint64_t>{length * count, count, count});
  }
}

TEST_CASE("a step sees what the one before it wrote to a buffer") {
  auto list = open_list();
  Ints values = random_values<int>(300);
  std::ranges::transform(values, values.begin(), [](int value) { return value / 2; });
  Buffer<int> spare{list.device(), values.size()};
  const Ints found = after(list, 1, compute::reverse_twice, values, spare.data());
  CHECK(std::ranges::equal(found, values, [](int one, int other) { return one == other + 1; }));
}

TEST_CASE("a failed assertion ends the whole group") {
  auto list = open_list();
  Buffer<int> out{list.device(), 600};
  list.launch(3, compute::guarded, 77U, 0U, out);
  expect_error(Errc::assertion, {"i != in_step"}, [&] { list.synchronize(); });
  list.launch(3, compute::guarded, 300U, Index{1} << 44U, out);
  expect_error(Errc::assertion, {"between < 5"}, [&] { list.synchronize(); });
  list.launch(3, compute::guarded, 300U, 0U, out);
  CHECK(all_are(list.read(out), 1));
}

}  // namespace
}  // namespace test::groups
