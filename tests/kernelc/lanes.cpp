// Items that share a vector still behave as separate items.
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

struct Rejected {
  Index item;
  int value;
};

}  // namespace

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
