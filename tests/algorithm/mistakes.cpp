// Sizes that disagree and operands that overlap are errors at the call. It is for the host alone, so it compiles no
// code for GPUs.
#include <hetero/algorithm.hpp>
#include <hetero/checked.hpp>

#include "support/helpers.hpp"

namespace test::algorithm_mistakes {
namespace {

using hetero::Buffer;

TEST_CASE("the generic algorithms check their operands") {
  auto list = hetero::Manager<hetero::Cpu>{}.device(0).create_command_list();
  const std::vector<int> values(300, 1);
  Buffer all{list, values};
  Buffer<std::uint64_t> counts{list.device(), 2};
  const auto count = counts.subspan(0, 1);
  const auto a = all.subspan(0, 100);
  const auto shifted = all.subspan(1, 100);
  const auto b = all.subspan(101, 100);
  const auto few = all.subspan(201, 10);
  const auto odd = [](int x) { return x % 2; };
  const auto mismatch = [](std::initializer_list<std::string_view> words, auto action) {
    expect_error(Errc::size_mismatch, words, action);
  };
  const auto overlap = [](std::initializer_list<std::string_view> words, auto action) {
    expect_error(Errc::overlap, words, action);
  };
  mismatch({"transform", "out has 10", "100", "mistakes.cpp"}, [&] { hetero::transform(list, few, a, odd); });
  overlap({"transform", "out"}, [&] { hetero::transform(list, a, shifted, odd); });
  mismatch({"transformed", "10 elements", "mistakes.cpp"}, [&] { hetero::transformed(std::plus<>{}, a, few); });
  overlap({"inclusive_scan"}, [&] { hetero::inclusive_scan(list, a, hetero::transformed(odd, shifted)); });
  mismatch({"gather", "out has 10"}, [&] { hetero::gather(list, few, a, b); });
  overlap({"gather", "in"}, [&] { hetero::gather(list, a, a, b); });
  overlap({"scatter", "indices"}, [&] { hetero::scatter(list, a, b, a); });
  overlap({"lower_bound", "sorted"}, [&] { hetero::lower_bound(list, a, a, b); });
  expect_error(Errc::invalid_argument, {"300", "at most 255"},
               [&] { hetero::upper_bound(list, Buffer<std::uint8_t>{list.device(), 100}, all, a); });
  mismatch({"count_if", "count has 2"}, [&] { hetero::count_if(list, counts, a, odd); });
  mismatch({"min_element", "index has 2"}, [&] { hetero::min_element(list, counts, a); });
  mismatch({"offsets has 100", "11"}, [&] { hetero::segmented_reduce(list, few, a, b); });
  mismatch({"copy_if", "at least 100"}, [&] { hetero::copy_if(list, few, count, a, odd); });
  overlap({"partition"}, [&] { hetero::partition(list, a, count, a, odd); });
  overlap({"unique"}, [&] { hetero::unique(list, shifted, count, a); });
  mismatch({"top_k", "in has 10"}, [&] { hetero::top_k(list, a, few); });
  mismatch({"merge", "out has 100", "110"}, [&] { hetero::merge(list, a, b, few); });
  mismatch({"first", "count has 2"}, [&] { (void)hetero::first(a, counts); });
  mismatch({"another count"},
           [&] { hetero::sort(list, hetero::first(a, count), hetero::first(b, counts.subspan(1))); });
  expect_error(Errc::invalid_argument, {"negative"}, [&] { (void)hetero::indices(-1); });
  Buffer<int> gone{list.device(), 100};
  const auto stale = hetero::transformed(odd, gone);
  gone = {};
  expect_error(Errc::invalid_state, {"destroyed"}, [&] { hetero::inclusive_scan(list, a, stale); });
  CHECK(list.read(all) == values);
}

TEST_CASE("elements that cannot be assigned to, views, and a caller's own site") {
  auto list = hetero::Manager<hetero::Cpu>{}.device(0).create_command_list();
  struct Fixed {
    const int key;  // NOLINT(cppcoreguidelines-avoid-const-or-ref-data-members)
  };
  Buffer fixed{list, std::vector<Fixed>{{3}, {1}, {2}}};
  Buffer<Fixed> kept{list.device(), 3};
  Buffer<std::uint64_t> count{list.device(), 1};
  const auto here = std::source_location::current();
  hetero::sort(list, fixed, [](Fixed a, Fixed b) { return a.key < b.key; });
  hetero::compact(list, kept, count, fixed, Buffer{list, Bytes{0, 1, 1}}, here);
  CHECK(list.read(kept, 1).key == 3);

  Buffer cells{list, std::vector{6, 5, 4, 3, 2, 1}};
  const hetero::View grid{cells, 3, 2};
  hetero::sort(list, grid.subview({0, 1}, {3, 1}), here);
  hetero::exclusive_scan(list, grid, grid, here);
  CHECK(list.read(cells) == std::vector{0, 6, 11, 15, 16, 18});
  expect_error(Errc::invalid_argument, {"gaps"}, [&] { hetero::iota(list, grid.subview({0, 0}, {2, 2})); });
}

TEST_CASE("a checked device tests a view's indices without the kernel compiler") {
  auto list = hetero::Manager<hetero::Checked>{}.device(0).create_command_list();
  Buffer<int> cells{list.device(), 100};
  list.launch(10, [grid = hetero::View{cells, 10, 10}](hetero::Index x) { grid(static_cast<int>(x) - 1, 5) = 0; });
  expect_error(Errc::hazard, {"index -1 in dimension 0"}, [&] { list.synchronize(); });
}

TEST_CASE("a checked device sees the memory behind a computed input") {
  const auto device = hetero::Manager<hetero::Checked>{}.device(0);
  auto writer = device.create_command_list();
  auto reader = device.create_command_list();
  hetero::HostBuffer<int> values{device, 100};
  Buffer<int> total{device, 1};
  const std::vector<int> pageable(100);
  expect_error(Errc::invalid_argument, {"pageable"},
               [&] { hetero::reduce(reader, total, hetero::transformed(std::negate<>{}, pageable)); });
  writer.fill(values, 1);
  hetero::reduce(reader, total, hetero::transformed(std::negate<>{}, values));
  expect_error(Errc::hazard, {"nothing orders"}, [&] { device.synchronize(); });
}

}  // namespace
}  // namespace test::algorithm_mistakes
