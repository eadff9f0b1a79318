// The same kernels give the same results on every backend.
#include <cmath>
#include <limits>
#include <numeric>

#include "kernel/kernels.hpp"
#include "kernel/on_device.hpp"

namespace test {
namespace {

template <class T>
void check_atomics(hetero::CommandList<>& list, T first) {
  std::vector<T> values(4001);
  std::iota(values.begin(), values.end(), first);
  std::ranges::shuffle(values, std::mt19937{});
  const T sum = std::accumulate(values.begin(), values.end(), T{0});
  const Buffer in{list, values};
  const std::vector<Totals<T>> start{{.least = values[0], .most = values[0]}};
  const Totals<T> totals = after(list, in.size(), reduce<T>, start, in)[0];
  CHECK(totals.sum == sum);
  CHECK(totals.least == first);
  CHECK(totals.most == first + 4000);
  CHECK(totals.displaced + totals.last == sum);
  CHECK(totals.claimed == 1);
  CHECK(totals.claims == 1);
}

}  // namespace

TEST_CASE("a kernel runs once for each index of any range, and for no other") {
  auto list = open_list();
  for (const std::size_t size : {0U, 1U, 255U, 256U, 257U, 100'003U}) {
    Ints expected(size, 1);
    expected.resize(size + 300);
    CHECK(same(after(list, size, count_visits, Ints(expected.size())), expected));
  }
  for (const auto& [width, height, depth] : {hetero::Index3{7, 41, 3}, hetero::Index3{263, 2, 1}}) {
    std::vector<Index> expected(width * height * depth + 300);
    const std::vector<Index> zeros = expected;
    for (Index i = 0; i < width * height * depth; ++i) {
      expected[i] = 1 + i % width + 1000 * (i / width % height) + 1'000'000 * (i / width / height);
    }
    const hetero::Index3 size{width, height, depth};
    CHECK(same(after(list, size, number_3d, zeros, size), expected));
    std::fill(expected.begin() + static_cast<std::ptrdiff_t>(width * height), expected.end(), 0);
    CHECK(same(after(list, hetero::Index2{width, height}, number_2d, zeros, width), expected));
  }
}

TEST_CASE("a kernel template runs for each of its types") {
  auto list = open_list();
  using Shorts = std::vector<std::int16_t>;
  CHECK(after(list, 2, add<std::int16_t>, Shorts{1, 2}, std::int16_t{-3}) == Shorts{-2, -1});
  CHECK(after(list, 2, add<float>, std::vector{1.F, 2.F}, 0.5F) == std::vector{1.5F, 2.5F});
  CHECK(after(list, 1, add<double>, std::vector{1.0}, 0x1p-40) == std::vector{1 + 0x1p-40});
  CHECK(after(list, 1, add<double>, std::vector{1.0}, 0.5F) == std::vector{1.5});  // converted, as in a call
  CHECK(after(list, 1, add<Money>, std::vector{Money{1}}, Money{1LL << 40})[0].cents == (1LL << 40) + 1);
}

TEST_CASE("a kernel takes structs, and calls helpers and the standard library") {
  auto list = open_list();
  const Ints extra{10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 110};
  const Buffer extra_on_device{list, extra};
  Recipe recipe{.letter = 'a', .weights = {3, -5, 700}, .extra = extra.data()};
  const std::array letters{'x', 'y', 'z'};
  Ints expected(extra.size());
  for (Index i = 0; i < expected.size(); ++i) {
    cook(i, true, recipe, Mode::doubled, letters, expected.data());
  }
  CHECK(expected[0] == -2 * ('a' + 3 + 5 + 2 + 'x' + 10));
  recipe.extra = extra_on_device.data();
  CHECK(after(list, extra.size(), cook, Ints(extra.size()), true, recipe, Mode::doubled, letters) == expected);
}

TEST_CASE("a kernel has atomics") {
  auto list = open_list();
  check_atomics<int>(list, -1000);
  check_atomics<std::uint64_t>(list, (std::uint64_t{1} << 40U) - 1000);
  check_atomics<float>(list, -1000);
}

TEST_CASE("kernels of one name in two namespaces are told apart, also in a recording") {
  auto list = open_list();
  Buffer<int> signs{list.device(), 3};
  list.replay(list.device().record([&](auto& recorder) {
    recorder.launch(1, v1::sign, signs.subspan(0, 1));
    recorder.launch(1, v2::sign, signs.subspan(1, 1));
    recorder.launch(1, sign_unnamed, signs.subspan(2, 1));
    recorder.launch(1, do_nothing);
  }));
  CHECK(read(list, signs) == Ints{1, 2, 3});
}

TEST_CASE("a span brings its size") {
  auto list = open_list();
  const Ints numbers{1, 2, 3, 4, 5};
  const Buffer in{list, numbers};
  CHECK(after(list, 2, sum_spans, Ints(3), in.subspan(1, 3), 100) == Ints{3109, 3109, 0});
  CHECK(after(list, 1, sum_spans, Ints(1), in.subspan(5), 100) == Ints{1100});
}

}  // namespace test
