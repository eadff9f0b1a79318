// Items that share a vector still behave as separate items.
#include <array>
#include <cmath>
#include <hetero/math.hpp>
#include <numeric>

#include "kernel/on_device.hpp"

namespace test::lanes {
namespace {

/// With one worker, only the lanes of a vector can race.
hetero::CommandList<hetero::Cpu> on_one_worker() {
  const std::size_t bits = GENERATE(128U, 256U, 512U);
  return hetero::Manager<hetero::Cpu>{{.workers = 1, .vector_bits = bits}}.device(0).create_command_list();
}

/// 0, 1 or 2. It is so much work that its kernel is worth vectorising.
int bin_of(Index i) {
  return static_cast<int>(hetero::math::pow(1.5F + hetero::math::sin(static_cast<float>(i)), 1.1F));
}

Ints counted(Index items) {
  Ints counts(3);
  for (Index i = 0; i < items; ++i) {
    ++counts.at(static_cast<std::size_t>(bin_of(i)));
  }
  return counts;
}

struct Moments {
  Moments operator+(const Moments& other) const {
    return {sum + other.sum, squares + other.squares, count + other.count};
  }

  float sum;
  float squares;
  float count;
};

struct Rejected {
  Index item;
  int value;
};

}  // namespace

TEST_CASE("lanes: the manual's example of maths") {
  auto list = open_list();
  Buffer<double> y{list.device(), 1000};
  list.launch(y.size(), [](Index i, double* out) { out[i] = std::log1p(i) * std::sin(i); }, y);
  const bool same = list.read(y, 700) == hetero::math::log1p(700) * hetero::math::sin(700);  // on every device
  CHECK(same);
}

TEST_CASE("lanes: several may add to one bin, or to one atomic") {
  auto list = open_list();
  const auto count = [](Index i, hetero::Histogram<int>& bins) { bins.add(bin_of(i)); };
  CHECK(after(list, 5000, count, Ints(3)) == counted(5000));
  const auto add = [](Index i, float* sums) { hetero::atomic_add(sums + bin_of(i), 1); };
  const std::vector<float> sums = after(list, 5000, add, std::vector<float>(3));
  CHECK(Ints(sums.begin(), sums.end()) == counted(5000));
  const auto take_turns = [](Index i, int* places) { places[3 + i] = hetero::atomic_add(places + bin_of(i), 1); };
  const Ints places = after(list, 5000, take_turns, Ints(5003));
  const Ints counts = counted(5000);
  CHECK(std::reduce(places.begin() + 3, places.end()) ==
        std::transform_reduce(counts.begin(), counts.end(), 0, std::plus{}, [](int n) { return n * (n - 1) / 2; }));
}

TEST_CASE("lanes: each has its own part of a step's reducer, however that is reached") {
  auto list = open_list();
  const auto of_a_structure = [](hetero::Group<Index> group, hetero::Sum<Moments>& total) {
    group.for_each(1000, [&](Index i) {
      const auto value = static_cast<float>(bin_of(i));
      total += {value, value * value, 1};
    });
  };
  const Ints counts = counted(1000);
  const Moments found = after(list, 2, of_a_structure, std::vector<Moments>(1))[0];
  CHECK(Ints{static_cast<int>(found.sum), static_cast<int>(found.squares), static_cast<int>(found.count)} ==
        Ints{2 * (counts[1] + (2 * counts[2])), 2 * (counts[1] + (4 * counts[2])), 2000});
  const auto by_address = [](hetero::Group<Index> group, hetero::Sum<int>& even, hetero::Sum<int>& odd) {
    const std::array both{&even, &odd};
    group.for_each(1000, [&](Index i) { *both[static_cast<Index>(bin_of(i) % 2)] += 1; });
  };
  Buffer<int> totals{list.device(), 2};
  list.launch(1, by_address, totals.subspan(0, 1), totals.subspan(1, 1));
  CHECK(list.read(totals) == Ints{counts[0] + counts[2], counts[1]});
}

TEST_CASE("lanes: all read one copy of a parameter's table, unless they change it") {
  auto list = open_list();
  using Table = std::array<int, 3>;
  const auto read = [](Index i, Table table, int* out) { out[i] = table[static_cast<Index>(bin_of(i))]; };
  const auto change = [](Index i, Table table, int* out) {
    table[i % 3] = 0;
    out[i] = table[static_cast<Index>(bin_of(i))];
  };
  const Ints found = after(list, 500, read, Ints(500), Table{1, 2, 3});
  const Ints changed = after(list, 500, change, Ints(500), Table{1, 2, 3});
  for (Index i = 0; i < found.size(); ++i) {
    REQUIRE((found[i] == bin_of(i) + 1 && changed[i] == (std::cmp_equal(i % 3, bin_of(i)) ? 0 : found[i])));
  }
}

TEST_CASE("lanes: items that share an unchecked argument, or take a lock, run one after another") {
  auto list = on_one_worker();
  Ints counts(4);
  list.launch(5000, [](Index i, int* bins) { ++bins[bin_of(i)]; }, hetero::unchecked(counts));
  list.synchronize();
  CHECK(Ints(counts.begin(), counts.end() - 1) == counted(5000));
  const auto under_a_lock = [](Index i, int* bins) {
    const int bin = bin_of(i);
    while (hetero::atomic_exchange(bins + 3, 1) != 0) {
    }
    hetero::atomic_add(bins + bin, -1);
    hetero::atomic_exchange(bins + 3, 0);
  };
  list.launch(5000, under_a_lock, counts);
  list.synchronize();
  CHECK(counts == Ints(4));
}

TEST_CASE("lanes: the one that throws gives its own values, and stores nothing more") {
  auto list = on_one_worker();
  const Index bad = GENERATE(0U, 37U, 998U);
  Ints out(1000);
  const auto kernel = [bad](Index i, int* results) {
    int value = bin_of(i);
    for (Index round = 0; round < i % 5; ++round) {
      value += 10;
    }
    if (i == bad) {
      throw Rejected{i, value};  // NOLINT(bugprone-std-exception-baseclass): any type may be thrown
    }
    results[i] = value + 1;
  };
  list.launch(out.size(), kernel, out);
  try {
    list.synchronize();
    FAIL("nothing was thrown");
  } catch (const Rejected& rejected) {
    CHECK((rejected.item == bad && rejected.value == bin_of(bad) + static_cast<int>(bad % 5 * 10) && out[bad] == 0));
  }
}

TEST_CASE("lanes: a width of vector that no processor has is refused") {
  expect_error(Errc::invalid_argument, {"vector_bits is 64", "128, 256 or 512"},
               [] { hetero::Manager<hetero::Cpu>{{.vector_bits = 64}}; });
}

}  // namespace test::lanes
