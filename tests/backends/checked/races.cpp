// Races and other mistakes inside a kernel.
#include <atomic>
#include <hetero/checked.hpp>
#include <hetero/kernel.hpp>
#include <numeric>

#include "support/helpers.hpp"

namespace test::races {
namespace {

using hetero::Buffer;
using hetero::Group;
using hetero::Index;

HETERO_KERNEL(scatter, Index i, const Index* place, Index* out) { out[place[i]] = i; }

HETERO_KERNEL(write_and_count, Index i, Index size, Index* out) {
  out[i] = i;
  hetero::atomic_add(out + size, 1);
}

struct Fixture {
  explicit Fixture(std::uint64_t seed = 0) : manager{{.seed = seed}} { list.fill(ints, 0); }

  void finds(std::initializer_list<std::string_view> words,
             std::source_location site = std::source_location::current()) {
    expect_error(Errc::hazard, words, [&] { list.synchronize(); }, site);
  }

  hetero::Manager<hetero::Checked> manager;
  hetero::CommandList<hetero::Checked> list = manager.device(0).create_command_list();
  Buffer<int> ints{list.device(), 50'000};
};

TEST_CASE("two items that write one element are reported, with the launch and the argument") {
  Fixture on{GENERATE(0U, 1U, 2U)};
  auto& [manager, list, ints] = on;
  for (const Index items : {2U, 100U, 50'000U}) {
    CAPTURE(items);
    const std::string line = "races.cpp:" + std::to_string(__LINE__ + 1);
    list.launch(items, [](Index, int step, int* sum) { *sum += step; }, 3, ints.subspan(7, 1));
    on.finds({line, "two items", "element 0 of argument 1"});
  }
  for (const Index items : {100U, 50'000U}) {
    list.launch(items, [](Index i, int* out) { out[i / 2] += static_cast<int>(i) + 1; }, ints);
    on.finds({"two items", "of argument 0"});
  }
  list.launch(1000, [](Index i, std::span<int> bins) { ++bins[i % 16]; }, ints);
  on.finds({"two items", "of argument 0"});
  list.launch(20, [](Group<Index> group, int* out) { group.once([&] { ++out[5]; }); }, ints);
  on.finds({"two groups", "element 5 of argument 0"});
}

TEST_CASE("one stray write of a HETERO_KERNEL is found under most seeds") {
  std::vector<Index> places(1000);
  std::iota(places.begin(), places.end(), 0);
  places[777] = 5;
  int found = 0;
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    Fixture on{seed};
    on.list.launch(places.size(), scatter, Buffer{on.list, places}, Buffer<Index>{on.list.device(), places.size()});
    found += throws([&] { on.list.synchronize(); }) ? 1 : 0;
  }
  CHECK(found >= 10);
}

TEST_CASE("atomics, reducers, unchecked arguments and neighbouring bytes are no races") {
  Fixture on;
  auto& [manager, list, ints] = on;
  const auto one = ints.subspan(0, 1);
  list.launch(100, [](Index, int* sum) { hetero::atomic_add(sum, 1); }, one);
  list.launch(100, [](Index, int* sum) { std::atomic_ref{*sum}.fetch_add(1); }, one);
  list.launch(100, [](Index, int* sum) { ++*sum; }, hetero::unchecked(one));
  const auto write_then_count = [](Index i, int* out) {
    out[1 + i] = 1;
    std::atomic_ref{*out}.fetch_add(1, std::memory_order_relaxed);
  };
  list.launch(100, write_then_count, ints);
  CHECK(list.read(ints, 0) == 400);
  list.launch(100, [](Index i, int* last) { std::atomic_ref{*last}.exchange(static_cast<int>(i)); }, one);
  list.launch(100, [](Index i, char* bytes) { bytes[i] = static_cast<char>(i); }, hetero::span_cast<char>(ints));
  list.launch(100, [](Index, hetero::Sum<int>& sum) { sum += 2; }, one);
  CHECK(list.read(ints, 0) == 200);
  Buffer<Index> out{list.device(), 101};
  list.fill(out, 0);
  list.launch(100, write_and_count, 100U, out);
  CHECK(list.read(out, 100) == 100);
}

TEST_CASE("a group's mistakes are reported") {
  Fixture on;
  auto& [manager, list, ints] = on;
  using WithInts = Group<Index, int[8]>;
  list.launch(3, [](WithInts group) { group.for_each(100, [&](Index) { ++group.local()[2]; }); });
  on.finds({"two items of one step", "byte 8 of local memory"});
  list.launch(3, [](WithInts group, int* out) { group.for_each(100, [&](Index) { ++out[group.index]; }); }, ints);
  on.finds({"two items of one step", "element 0 of argument 0"});
  list.launch(3, [](WithInts group, Index place) { group.once([&] { *(&group.local()[0] + place) = 0; }); }, 8U);
  on.finds({"outside its local memory"});
  for (const int place : {-1000, 1000}) {
    list.launch(3, [](WithInts group, int at) { group.once([&] { *(&group.local()[0] + at) = 0; }); }, place);
    on.finds({"outside its local memory"});
  }
  list.launch(3, [](WithInts group) { group.for_each(2, [&](Index) { group.once([] {}); }); });
  on.finds({"a step inside another"});
}

TEST_CASE("local memory is poisoned for each group, and the seed orders groups, steps and the lanes of reducers") {
  const auto run = [](std::uint64_t seed) {
    Fixture on{seed};
    std::vector<Index> order;
    on.list.launch(20, [&](Group<Index, unsigned> group) {
      order.push_back(group.index + (std::exchange(group.local(), 0) != 0xFBFB'FBFB ? 1000 : 0));
    });
    on.list.launch(1, [&](Group<Index> group) { group.for_each(20, [&](Index i) { order.push_back(i); }); });
    on.list.launch(20, [&](Index i, hetero::Sum<int>& /*sum*/) { order.push_back(i); }, on.ints.subspan(0, 1));
    on.list.synchronize();
    return order;
  };
  const auto first = run(1);
  const auto second = run(2);
  CHECK((first == run(1) && first.size() == 60 && std::ranges::max(first) == 19));
  for (const long part : {0, 20, 40}) {
    CHECK_FALSE(std::equal(first.begin() + part, first.begin() + part + 20, second.begin() + part));
  }
}

TEST_CASE("an atomic on host memory is reported, however the kernel comes by it") {
  Fixture on;
  auto& [manager, list, ints] = on;
  hetero::HostBuffer<int> pinned{list.device(), 2};
  list.fill(pinned, 0);
  const auto count = [](Index, int* sums) { hetero::atomic_add(sums + 1, 1); };
  const std::initializer_list<std::string_view> words{"atomic on bytes [4, 8) of the HostBuffer", "host memory"};
  list.launch(9, count, pinned);
  on.finds(words);
  list.launch(9, [](Index, std::span<int> sums) { hetero::atomic_max(&sums[1], 50); }, pinned);
  on.finds(words);
  list.launch(9, [count, sums = pinned.data()](Index i) { count(i, sums); });
  on.finds(words);

  hetero::SharedBuffer<int> shared{list.device(), 2};
  list.fill(shared, 0);
  list.launch(9, count, shared);
  list.launch(9, [](Index, const int* amounts, int* sum) { hetero::atomic_add(sum, amounts[1]); }, pinned, ints);
  CHECK(list.read(shared, 1) == 9);
  CHECK(list.read(ints, 0) == 9 * 59);
}

}  // namespace
}  // namespace test::races
