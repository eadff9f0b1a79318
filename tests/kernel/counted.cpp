// Launches whose count is on the device. The kernel compiler builds this file.
#include "kernel/on_device.hpp"
#include "kernel/stated_order.hpp"

namespace test::counted {
namespace {

using Counts = std::vector<std::uint64_t>;

TEST_CASE("a counted launch runs its count of items, whatever the capacity") {
  auto list = open_list();
  Buffer<int> visits{list.device(), 5000};
  Buffer<std::uint64_t> count{list.device(), 1};
  const auto visit = [](Index i, int* all, std::uint64_t* own) {
    ++all[i];
    hetero::atomic_add(own, 1);  // the launch has read it already
  };
  for (const Index size : {0U, 1U, 257U, 4999U}) {
    list.fill(visits, 0);
    list.fill(count, size);
    list.launch(hetero::counted(count, size == 257 ? Index{1} << 40U : size + 1), visit, visits, count);
    Ints expected(size, 1);
    expected.resize(visits.size());
    CHECK((list.read(visits) == expected && list.read(count, 0) == 2 * size));
  }
  list.fill(visits, 0);
  for (const int capacity : {0, 9997}) {
    list.launch(hetero::counted(count, capacity), visit, visits, count);
    expect_error(Errc::out_of_range, {"count 9998", "counted.cpp"}, [&] { list.synchronize(); });
  }
  CHECK(all_are(list.read(visits), 0));
  expect_error(Errc::size_mismatch, {"count has 2"},
               [&] { (void)hetero::counted(Buffer<std::uint64_t>{list.device(), 2}, 1); });
  expect_error(Errc::invalid_argument, {"negative"}, [&] { (void)hetero::counted(count, -1); });
}

TEST_CASE("a counted launch's reducers have the bits of a plain one's, also in a recording") {
  auto list = open_list();
  const auto values = rough_values<float>(9000);
  const Buffer in{list, values};
  Buffer<std::uint64_t> count{list.device(), 1};
  Buffer<float> total{list.device(), 1};
  Buffer<int> bins{list.device(), 2};
  const auto add = [](Index i, const float* x, hetero::Sum<float>& sum, hetero::Histogram<int>& parities) {
    sum += x[i];
    parities.add(i % 2);
  };
  const auto recording = list.device().record(
      [&](auto& recorder) { recorder.launch(hetero::counted(count, 40'000), add, in, total, bins); });
  for (const int size : {9000, 0, 3, 4096}) {
    list.fill(count, static_cast<Index>(size));
    list.replay(recording);
    CHECK(list.read(total, 0) == stated_sum(std::vector(values.begin(), values.begin() + size)));
    CHECK(list.read(bins) == Ints{(size + 1) / 2, size / 2});
  }
}

TEST_CASE("a counted launch may have more groups than a GPU starts", "[long]") {
  auto list = open_list();
  Buffer<std::uint64_t> total{list.device(), 1};
  const auto add = [](hetero::Group<Index, Index> group, hetero::Sum<std::uint64_t>& sum) {
    group.once([&] { group.local() = group.index; });
    group.for_each(2, [&](Index /*i*/) { sum += group.local(); });
  };
  list.launch(hetero::counted(Buffer{list, Counts{4100}}, 5000), add, total);
  CHECK(list.read(total, 0) == 4100UL * 4099);
}

TEST_CASE("atomic_load and atomic_store") {
  auto list = open_list();
  const auto pass_on = [](Index i, float* all) {
    hetero::atomic_store(all + 1 + (i % 2), hetero::atomic_load(all) * 2);
  };
  CHECK(after(list, 600, pass_on, std::vector{1.5F, 0.F, 0.F}) == std::vector{1.5F, 3.F, 3.F});
}

}  // namespace
}  // namespace test::counted
