// What the algorithms cost on a GPU, as the software drivers count it, against what the best published designs need.
#include <hetero/algorithm.hpp>
#include <numeric>

#include "kernel/compute.hpp"
#include "kernel/either_driver.hpp"
#include "kernel/stated_order.hpp"

namespace test::costs {
namespace {

using hetero::Buffer;
using hetero::Index;

constexpr Index tiles = 32;
constexpr Index size = tiles * 4096;

double each(std::size_t count) { return static_cast<double>(count) / size; }

/// What a group of 256 threads does for each tile.
double each_tile(std::size_t count) { return static_cast<double>(count) / tiles; }

void show(const char* what, bool nvidia, const soft_gpu::Costs& costs) {
  UNSCOPED_INFO(what << (nvidia ? " on CUDA: " : " on Level Zero: ") << costs.launches << " launches; for each item "
                     << each(costs.bytes_read) << " bytes read, " << each(costs.bytes_written)
                     << " written; for each tile " << each_tile(costs.loads) << " loads, "
                     << each_tile(costs.uncoalesced) << " of " << each_tile(costs.sectors) << " sectors uncoalesced, "
                     << each_tile(costs.bank_conflicts) << " bank conflicts, " << each_tile(costs.barriers)
                     << " barriers, " << each_tile(costs.global_atomics) << " global atomics");
}

}  // namespace

TEMPLATE_TEST_CASE("a reduction reads once", "[costs]", OnCuda, OnLevelZero) {
  TestType on;
  const auto values = rough_values<float>(size);
  const Buffer in{on.list, values};
  Buffer<float> total{on.device, 1};
  const auto costs = on.costs_of([&] { hetero::reduce(on.list, total, in); });
  show("reduce", on.nvidia, costs);
  CHECK(on.list.read(total, 0) == stated_sum(values));
  CHECK((costs.launches == 2 && each(costs.bytes_read + costs.bytes_written) < 4.01));
  CHECK((costs.bank_conflicts == 0 || !on.nvidia));
  CHECK((each_tile(costs.barriers) < 3 && costs.global_atomics == 0));
  // Intel's compiler joins neighbouring loads itself.
  CHECK((!on.nvidia || (costs.uncoalesced == 0 && costs.bytes_read / costs.loads > 500)));
}

TEMPLATE_TEST_CASE("a scan reads and writes once where groups may wait, and else reads twice", "[costs]", OnCuda,
                   OnLevelZero) {
  TestType on;
  const auto check = [&]<class T>(const std::vector<T>& values) {
    Buffer in{on.list, values};
    const auto costs = on.costs_of([&] { hetero::inclusive_scan(on.list, in, in); });
    show("scan", on.nvidia, costs);
    CHECK(same_bits(on.list.read(in), stated_scan(values)));
    CHECK(each(costs.bytes_read) < (on.nvidia ? 1.02 : 2.02) * sizeof(T));
    CHECK(each(costs.bytes_written) < 1.01 * sizeof(T));
    CHECK((costs.launches == 2 && costs.uncoalesced < costs.sectors / 100 && each_tile(costs.bank_conflicts) < 1));
    CHECK(each_tile(costs.barriers) < (on.nvidia ? 10 : 8));
  };
  check(random_values<std::uint32_t>(size));
  check(rough_values<float>(size));
  check(rough_values<double>(size));
}

TEMPLATE_TEST_CASE("a compaction reads and writes once where groups may wait, and else its flags twice", "[costs]",
                   OnCuda, OnLevelZero) {
  TestType on;
  Bytes marks = random_values<std::uint8_t>(size);
  std::ranges::transform(marks, marks.begin(), [](std::uint8_t mark) { return mark % 2; });
  const Buffer in{on.list, random_values<std::uint32_t>(size)};
  const Buffer flags{on.list, marks};
  Buffer<std::uint32_t> out{on.device, size};
  Buffer<std::uint64_t> count{on.device, 1};
  const auto costs = on.costs_of([&] { hetero::compact(on.list, out, count, in, flags); });
  show("compact", on.nvidia, costs);
  CHECK(std::cmp_equal(on.list.read(count, 0), std::ranges::count(marks, 1)));
  CHECK((each(costs.bytes_read) < (on.nvidia ? 5.1 : 6.1) && each(costs.bytes_written) < 2.05));
  CHECK((costs.launches == 2 && each_tile(costs.bank_conflicts) < 1));
  CHECK(each_tile(costs.uncoalesced) <
        4096.0 / (on.nvidia ? 32 : 16));  // a warp's kept elements start anywhere in a sector
}

TEMPLATE_TEST_CASE("a sort of 4-byte keys moves 40 bytes for each where groups may wait", "[costs]", OnCuda,
                   OnLevelZero) {
  TestType on;
  auto values = random_values<std::uint32_t>(size);
  Buffer keys{on.list, values};
  const auto costs = on.costs_of([&] { hetero::sort(on.list, keys); });
  show("sort", on.nvidia, costs);
  std::ranges::sort(values);
  CHECK(on.list.read(keys) == values);
  CHECK(each(costs.bytes_read + costs.bytes_written) <= (on.nvidia ? 40 : 60));
  CHECK(costs.launches == (on.nvidia ? 6 : 16));
}

TEMPLATE_TEST_CASE("a transpose has one barrier, and neither conflicts nor stray sectors", "[costs]", OnCuda,
                   OnLevelZero) {
  TestType on;
  const Buffer in{on.list, rough_values<float>(4096)};
  Buffer<float> out{on.device, in.size()};
  const auto costs = on.costs_of([&] { on.list.launch({2, 2}, compute::transpose, Index{64}, in, out); });
  CHECK((costs.groups == 4 && costs.barriers == 4 && costs.bank_conflicts == 0 && costs.uncoalesced == 0));
  CHECK((costs.bytes_read == in.size_bytes() && costs.bytes_written == in.size_bytes()));
}

TEMPLATE_TEST_CASE("an atomic sum, minimum or maximum that the device has is one operation", "[costs]", OnCuda,
                   OnLevelZero) {
  TestType on;
  Buffer<float> sum{on.device, 1};
  Buffer<int> extremes{on.device, 2};
  on.list.fill(sum, 0);
  on.list.fill(extremes, 50);
  const auto costs = on.costs_of([&] { on.list.launch(100, compute::contend, 0.5F, sum, extremes); });
  CHECK((costs.global_atomics == 300 && costs.loads == 0));
  CHECK((on.list.read(sum, 0) == 50 && on.list.read(extremes) == Ints{0, 99}));
}

}  // namespace test::costs
