// The algorithms that work out each element by itself, against the standard library's.
#include <hetero/math.hpp>

#include "algorithm/generic.hpp"

namespace test::generic {
namespace {

TEST_CASE("iota and transform") {
  for_sizes([](auto& list, Operands& on) {
    const auto values = rough_values<float>(on.size);
    auto x = on.buffer(values);
    auto numbers = on.result<std::int8_t>();
    hetero::iota(list, on.of(numbers), 100);
    // In place, with a computed input, and with the library's own maths on each device.
    const auto scaled =
        hetero::transformed([](std::int8_t number, Index i) { return number * static_cast<int>(i % 3); }, numbers,
                            hetero::indices(numbers.size()));
    hetero::transform(list, x, on.of(x), scaled,
                      [shift = 0.5F](float a, int b) { return std::exp(a) + (static_cast<float>(b) * shift); });
    std::vector<float> expected;
    for (Index i = 0; i < on.size; ++i) {
      const int number = static_cast<std::int8_t>(100 + i) * static_cast<int>(i % 3);
      expected.push_back(hetero::math::exp(values[i]) + (static_cast<float>(number) * 0.5F));
    }
    CHECK(same_bits(on.read(x), expected));
    CHECK((on.extra == 0 || bits(list.read(x, on.size)) == 77));
  });
}

TEST_CASE("gather and scatter undo each other, and fail on an index outside") {
  for_sizes([](auto& list, Operands& on) {
    const auto values = items(on.size, 1000);
    Ints order(on.size);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, std::mt19937_64{on.size});
    auto in = on.buffer(values);
    auto places = on.buffer(order);
    auto gathered = on.result<Item>();
    auto back = on.result<Item>();
    hetero::gather(list, gathered, on.of(in), on.of(places));
    hetero::scatter(list, back, gathered, on.of(places));
    std::vector<Item> expected;
    for (const int place : order) {
      expected.push_back(values[static_cast<Index>(place)]);
    }
    CHECK((same_bits(on.read(gathered), expected) && same_bits(on.read(back), values)));
    if (on.size == 257) {
      list.fill(places.subspan(200, 1), 257);
      hetero::gather(list, gathered, on.of(in), on.of(places));
      expect_error(Errc::out_of_range, {"index 257 is outside 257", "elementwise.cpp"}, [&] { list.synchronize(); });
      list.fill(places.subspan(200, 1), -1);
      hetero::scatter(list, back, gathered, on.of(places));
      expect_error(Errc::out_of_range, {"index -1"}, [&] { list.synchronize(); });
    }
  });
}

TEST_CASE("lower_bound and upper_bound") {
  for_sizes([](auto& list, Operands& on) {
    auto numbers = awkward(on.size);
    std::ranges::sort(numbers, strongly_less);
    auto sorted_items = items(on.size, 90);
    std::ranges::sort(sorted_items, std::less<>{});
    const auto needles = awkward(101);
    auto table = on.buffer(numbers);
    auto other = on.buffer(sorted_items);
    Buffer<std::uint32_t> lower{list.device(), needles.size()};
    Buffer<int> upper{list.device(), needles.size()};
    hetero::lower_bound(list, lower, on.of(table), Buffer{list, needles});
    const auto before = [](Index key, const Item& item) { return std::cmp_less(key, item.key); };
    hetero::upper_bound(list, upper, on.of(other), hetero::indices(needles.size()), before);
    Words expected_lower;
    Ints expected_upper;
    for (Index i = 0; i < needles.size(); ++i) {
      expected_lower.push_back(
          static_cast<std::uint32_t>(std::ranges::lower_bound(numbers, needles[i], strongly_less) - numbers.begin()));
      expected_upper.push_back(static_cast<int>(std::upper_bound(sorted_items.begin(), sorted_items.end(), i, before) -
                                                sorted_items.begin()));
    }
    CHECK((list.read(lower) == expected_lower && list.read(upper) == expected_upper));
  });
}

}  // namespace
}  // namespace test::generic
