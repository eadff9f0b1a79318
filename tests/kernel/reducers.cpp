// Reducers, bit for bit against the manual's order.
#include <numeric>

#include "compute.hpp"
#include "on_device.hpp"
#include "stated_order.hpp"

namespace test::reducers {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

struct Survey {
  explicit Survey(hetero::CommandList<>& on) : list{on} {}

  template <class Sink>
  void append_to(Sink& sink, const Buffer<float>& x) {
    sink.launch(x.size(), compute::survey, x, floats.subspan(0, 1), squares, floats.subspan(1, 1), floats.subspan(2, 1),
                wrapped, nearest);
  }

  /// The sum of terms, the least and the most.
  std::vector<float> of(const std::vector<float>& x) {
    append_to(list, Buffer{list, x});
    return list.read(floats);
  }

  hetero::CommandList<>& list;
  Buffer<float> floats{list.device(), 3};
  Buffer<double> squares{list.device(), 1};
  Buffer<std::int8_t> wrapped{list.device(), 1};
  Buffer<compute::Nearest> nearest{list.device(), 1};
};

void check_survey(Survey& survey, std::size_t size) {
  CAPTURE(size);
  const auto x = rough_values<float>(size, size);
  const auto floats = survey.of(x);
  CHECK(bits(floats[0]) == bits(stated_sum<float>(size, [&](Index i, float& lane) { lane += compute::term(x[i]); })));
  CHECK(bits(survey.list.read(survey.squares, 0)) ==
        bits(stated_sum<double>(size, [&](Index i, double& lane) { lane += static_cast<double>(x[i]) * 0.1; })));
  CHECK(floats[1] == (size != 0 ? std::ranges::min(x) : infinity));
  CHECK(floats[2] == (size != 0 ? std::ranges::max(x) : -infinity));
  CHECK(survey.list.read(survey.wrapped, 0) == static_cast<std::int8_t>(3 * size));
  const auto nearest = survey.list.read(survey.nearest, 0);
  CHECK(nearest.count == size);
  CHECK(
      std::cmp_equal(nearest.index, std::ranges::min_element(x, {}, [](float v) { return std::fabs(v); }) - x.begin()));
}

TEST_CASE("reducers combine in the stated order") {
  auto list = open_list();
  Survey survey{list};
  SECTION("at sizes around each boundary") {
    for (const Index size : {0U, 1U, 2U, 31U, 33U, 127U, 129U, 255U, 256U, 257U, 4095U, 4096U, 4097U, 8192U, 40'961U}) {
      check_survey(survey, size);
    }
    // The test can tell: another order gives other bits.
    const auto x = rough_values<float>(4097, 4097);
    CHECK(bits(std::accumulate(x.begin(), x.end(), 0.F)) != bits(stated_sum(x)));
  }
  SECTION("with NaNs and both zeros") {
    const auto odd_nan = std::bit_cast<float>(0xFFC0'1234U);
    CHECK(same_bits(survey.of({odd_nan, 2, -odd_nan, -1, odd_nan}), {not_a_number, -1, 2}));
    CHECK(same_bits(survey.of({odd_nan}), {not_a_number, infinity, -infinity}));
    CHECK(same_bits(survey.of({0.F, -0.F}), {0.F, -0.F, 0.F}));
    CHECK(same_bits(survey.of({-0.F, 0.F}), {0.F, -0.F, 0.F}));
    CHECK(same_bits(survey.of({-0.F}), {0.F, -0.F, -0.F}));
    // The NaNs that lie next to the infinities, and those at the ends.
    for (const std::uint32_t nan : {0x7F80'0001U, 0xFF80'0001U, 0x7FFF'FFFFU, 0xFFFF'FFFFU}) {
      CHECK(
          same_bits(survey.of({infinity, std::bit_cast<float>(nan), -infinity}), {not_a_number, -infinity, infinity}));
      CHECK(same_bits(survey.of({std::bit_cast<float>(nan)}), {not_a_number, infinity, -infinity}));
    }
  }
  SECTION("in a recording, which outlives its buffers") {
    const auto x = rough_values<float>(5000);
    const auto expected = survey.of(x);
    const auto recording = list.device().record([&](auto& recorder) { survey.append_to(recorder, Buffer{list, x}); });
    for (int replay = 0; replay < 2; ++replay) {
      list.fill(survey.floats, 7);
      list.replay(recording);
      CHECK(same_bits(list.read(survey.floats), expected));
    }
  }
  SECTION("in three dimensions, with any number of values from an item") {
    for (const auto [width, height, depth] : {hetero::Index3{37, 29, 5}, {1, 300, 2}, {5000, 1, 2}, {4, 0, 4}}) {
      const auto x = rough_values<float>(width * height * depth);
      Buffer<float> total{list.device(), 1};
      Buffer<std::int64_t> deepest{list.device(), 1};
      list.launch({width, height, depth}, compute::in_a_box, width, height, Buffer{list, x}, total, deepest);
      CHECK(bits(list.read(total, 0)) == bits(stated_sum<float>(x.size(), [&](Index i, float& lane) {
              lane += i % 3 >= 1 ? x[i] : 0;
              lane += i % 3 == 2 ? x[i] : 0;
            })));
      CHECK(list.read(deepest, 0) == (x.empty() ? INT64_MIN : static_cast<std::int64_t>(depth) - 101));
    }
  }
}

TEST_CASE("an operation needs no identity") {
  auto list = open_list();
  Buffer<unsigned> product{list.device(), 1};
  Buffer<bool> all{list.device(), 1};
  Buffer<int> numbers{list.device(), 2};
  Buffer<compute::Bounds> bounds{list.device(), 1};
  // Of every `step` values one counts, so that whole lanes and whole tiles have none.
  for (const auto& [size, step] :
       {std::pair<Index, Index>{0, 1}, {1, 1}, {5, 1}, {300, 7}, {300, 301}, {20'000, 9000}}) {
    CAPTURE(size, step);
    Ints x(size, 2);
    Ints odd;
    for (Index i = step - 1; i < size; i += step) {
      odd.push_back(x[i] = static_cast<int>((8 * (i % 1000)) + 13));
    }
    list.launch(size, compute::without_zeros, Buffer{list, x}, product, all, numbers.subspan(0, 1), numbers.subspan(1),
                bounds);
    const auto expected =
        odd.empty() ? compute::Bounds{} : compute::Bounds{std::ranges::min(odd), std::ranges::max(odd)};
    CHECK(list.read(product, 0) == std::accumulate(odd.begin(), odd.end(), 1U, std::multiplies<unsigned>{}));
    CHECK(list.read(all, 0));
    CHECK(list.read(numbers) == Ints{std::accumulate(odd.begin(), odd.end(), -1, std::bit_and<>{}), expected.low});
    CHECK((list.read(bounds, 0) == expected));
  }
  list.launch(5, compute::powers, bounds);
  CHECK((list.read(bounds, 0) == compute::Bounds{1, 81}));
}

TEST_CASE("a step whose size overflows fails its launch") {
  auto list = open_list();
  Buffer<Index> items{list.device(), 1};
  constexpr Index wide = Index{1} << 32U;
  for (const hetero::Index3 sides : {hetero::Index3{wide, wide, 1}, {2, wide, wide / 2}, {1, wide + 1, wide}}) {
    list.launch(2, compute::count_step, sides, items);
    expect_error(Errc::invalid_argument, {"overflows", "step", "reducers.cpp"}, [&] { list.synchronize(); });
  }
  for (const hetero::Index3 sides : {hetero::Index3{wide, wide, 0}, {0, wide, wide}, {3, 5, 7}}) {
    list.launch(2, compute::count_step, sides, items);
    CHECK(list.read(items, 0) == 2 * sides.x * sides.y * sides.z);
  }
}

void check_saw(std::initializer_list<Index> sizes) {
  auto list = open_list();
  Buffer<float> total{list.device(), 1};
  for (const Index size : sizes) {
    list.launch(size, compute::saw, total);
    CHECK(bits(list.read(total, 0)) ==
          bits(stated_sum<float>(size, [](Index i, float& lane) { lane += compute::tooth(i); })));
  }
}

TEST_CASE("the results of tiles are reduced as items are", "[long]") {
  check_saw({256 * 4096UL + 1, 4096 * 4096UL, 4096 * 4096UL + 4097});
}

TEST_CASE("the number of workers changes no bit", "[not-on-level_zero][not-on-cuda][not-on-checked]") {
  for (const std::size_t workers : {1U, 2U, 3U, 16U}) {
    auto list = hetero::Manager{{.backend = "cpu", .workers = workers}}.device(0).create_command_list();
    Survey survey{list};
    for (const Index size : {700U, 20'000U, 300'007U}) {
      check_survey(survey, size);
    }
  }
}

TEST_CASE("an atomic sum keeps subnormal numbers, and a bin of 8 bytes its carries") {
  auto list = open_list();
  constexpr float tiny = std::numeric_limits<float>::denorm_min();
  constexpr float least = std::numeric_limits<float>::min();
  Buffer<int> extremes{list.device(), 2};
  list.fill(extremes, 0);
  for (const auto [start, amount] :
       {std::array{0.F, tiny}, {tiny, least}, {least * 1.5F, -least}, {least - tiny, least * 0x1p23F}}) {
    Buffer sum{list, std::vector{start}};
    list.launch(1, compute::contend, amount, sum, extremes);
    CHECK(bits(list.read(sum, 0)) == bits(start + amount));
  }
  constexpr std::int64_t amount = 0x1'C000'0001;
  CHECK(after(list, 600, compute::weigh, std::vector<std::int64_t>(2), amount) ==
        std::vector{300 * amount, -300 * amount});
}

TEST_CASE("histograms") {
  auto list = open_list();
  Buffer<int> items{list.device(), 1};
  Buffer<double> weights{list.device(), 3};
  SECTION("have any number of bins, which they overwrite") {
    for (const auto& [size, bins] :
         {std::pair<Index, int>{0, 5}, {1, 1}, {9001, 256}, {9001, 1024}, {5000, 1025}, {9001, 100'003}}) {
      CAPTURE(size, bins);
      Ints indices = random_values<int>(size);
      Words expected(static_cast<Index>(bins));
      std::vector<double> thirds(3);
      for (int& index : indices) {
        index = (index & INT32_MAX) % 3 == 0 ? bins - 1 : (index & INT32_MAX) % bins;
        ++expected[static_cast<Index>(index)];
        thirds[static_cast<Index>(index % 3)] += 0.5;
      }
      Buffer<unsigned> counts{list.device(), expected.size()};
      list.fill(counts, 9);
      list.launch(size, compute::tally, Buffer{list, indices}, counts, items, weights);
      CHECK(list.read(counts) == expected);
      CHECK(list.read(weights) == thirds);
      CHECK(std::cmp_equal(list.read(items, 0), size));
    }
  }
  SECTION("fail at an index outside them, and write nothing there") {
    Buffer<unsigned> around{list.device(), 30};
    for (const int wrong : {10, -1, INT32_MAX}) {
      Ints indices(5000, 4);
      indices[4500] = wrong;
      list.fill(around, 9);
      list.launch(indices.size(), compute::tally, Buffer{list, indices}, around.subspan(10, 10), items, weights);
      expect_error(Errc::out_of_range, {"index " + std::to_string(wrong), "of 10 bins", "reducers.cpp"},
                   [&] { list.synchronize(); });
      CHECK((all_are(list.read(around.subspan(0, 10)), 9U) && all_are(list.read(around.subspan(20)), 9U)));
    }
  }
  SECTION("and other results are checked at the call") {
    Buffer<int> indices{list.device(), 8};
    Buffer<unsigned> counts{list.device(), 8};
    expect_error(Errc::size_mismatch, {"argument 2", "1 element, not 8"},
                 [&] { list.launch(0, compute::tally, indices, counts, indices, weights); });
    expect_error(Errc::overlap, {"argument 1", "argument 0"}, [&] {
      list.launch(8, compute::tally, indices, hetero::span_cast<unsigned>(indices), items, weights);
    });
    Survey survey{list};
    const auto one = survey.floats.subspan(0, 1);
    expect_error(Errc::overlap, {"argument 1", "argument 3"}, [&] {
      list.launch(0, compute::survey, one, one, survey.squares, one, survey.floats.subspan(1, 1), survey.wrapped,
                  survey.nearest);
    });
  }
}

TEST_CASE("a listed kernel takes a count on the device") {
  auto list = open_list();
  Buffer<float> totals{list.device(), 2};
  list.launch(5000, compute::saw, totals.subspan(0, 1));
  list.launch(hetero::counted(Buffer{list, std::vector<std::uint64_t>{5000}}, 20'000), compute::saw, totals.subspan(1));
  CHECK((list.read(totals, 0) == list.read(totals, 1) && list.read(totals, 0) != 0));
}

}  // namespace
}  // namespace test::reducers
