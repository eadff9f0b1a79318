// Sorting and merging with the user's own types and functions, against the standard library's.
#include <tuple>

#include "algorithm/generic.hpp"

namespace test::generic {
namespace {

TEST_CASE("a sort by a comparator is stable") {
  for_sizes([](auto& list, Operands& on) {
    for (const std::uint32_t distinct : {1U, 500U}) {
      auto values = items(on.size, distinct);
      auto keys = on.buffer(values);
      hetero::sort(list, on.of(keys));
      sort_stably(values);
      CHECK(same_bits(on.read(keys), values));
      CHECK((on.extra == 0 || list.read(keys, on.size).key == 77));
    }
  });
}

/// Sorts `numbers` with their positions as values.
template <class T, class Less>
void check_pairs(hetero::CommandList<>& list, Operands& on, const std::vector<T>& numbers, Less less) {
  Words order(on.size);
  std::iota(order.begin(), order.end(), 0);
  auto keys = on.buffer(numbers);
  auto values = on.buffer(order);
  hetero::sort(list, on.of(keys), values, less);
  sort_stably(order, [&](Index a, Index b) { return less(numbers[a], numbers[b]); });
  std::vector<T> expected;
  std::ranges::transform(order, std::back_inserter(expected), [&](Index i) { return numbers[i]; });
  CHECK((on.read(values) == order && same_bits(on.read(keys), expected)));
}

TEST_CASE("numbers under std::less and std::greater take that order, in which -0 equals +0") {
  for_sizes(
      [](auto& list, Operands& on) {
        auto numbers = awkward(on.size);
        std::ranges::replace_if(
            numbers, [](float x) { return std::isnan(x); }, -std::numeric_limits<float>::infinity());
        if (on.extra != 0) {
          check_pairs(list, on, numbers, std::less<float>{});
          check_pairs(list, on, random_values<std::int8_t>(on.size), std::greater<>{});
        } else {
          check_pairs(list, on, numbers, std::greater<>{});
          check_pairs(list, on, random_values<std::int32_t>(on.size), std::ranges::greater{});
        }
      },
      {150'001, 150'002});
}

TEST_CASE("a comparator that is no order loses no element") {
  for_sizes([](auto& list, Operands& on) {
    const auto less = [](std::uint32_t a, std::uint32_t b) { return (a * 2'654'435'761U + b * 40'503U) % 7 < 3; };
    Words numbers = random_values<std::uint32_t>(on.size);
    auto keys = on.buffer(numbers);
    auto values = on.buffer(numbers);
    hetero::sort(list, on.of(keys), values, less);
    Words sorted = on.read(keys);
    CHECK(on.read(values) == sorted);
    std::ranges::sort(sorted);
    std::ranges::sort(numbers);
    CHECK(sorted == numbers);
  });
}

enum class Kind : std::int16_t {};

TEST_CASE("sort_by takes a key of several words") {
  for_sizes(
      [](auto& list, Operands& on) {
        const auto key = [](const Item& item) {
          return std::tuple{item.key % 2 == 0, static_cast<Kind>((item.key % 3) - 1),
                            -static_cast<float>(1 + (item.key % 5)), item.key % 7};
        };
        auto values = items(on.size, 10'000);
        auto all = on.buffer(values);
        hetero::sort_by(list, on.of(all), key);
        sort_stably(values, [&](const Item& a, const Item& b) { return key(a) < key(b); });
        CHECK(same_bits(on.read(all), values));
      },
      {150'001});
}

TEST_CASE("top_k gives the earliest of equals first") {
  for_sizes([](auto& list, Operands& on) {
    for (const Index k : {std::min<Index>(on.size, 10), on.size / 2}) {
      auto values = items(on.size, k % 4 == 0 ? 1 : 3000);
      auto in = on.buffer(values);
      Buffer<Item> out{list.device(), k};
      hetero::top_k(list, out, on.of(in));
      sort_stably(values, [](const Item& a, const Item& b) { return b < a; });
      values.erase(values.begin() + static_cast<long>(k), values.end());
      CHECK(same_bits(list.read(out), values));
    }
    auto numbers = awkward(on.size);
    auto in = on.buffer(numbers);
    Buffer<float> out{list.device(), std::min<Index>(in.size(), 100)};
    hetero::top_k(list, out, on.of(in));
    if (out.size() > on.size) {
      expect_error(Errc::out_of_range, {"out has 100", "only 0"}, [&] { list.synchronize(); });
    } else {
      std::ranges::sort(numbers, strongly_less);
      std::ranges::reverse(numbers);
      numbers.resize(out.size());
      CHECK(same_bits(list.read(out), numbers));
    }
  });
}

TEST_CASE("merge puts the first input's equals first") {
  for_sizes([](auto& list, Operands& on) {
    for (const Index other : {Index{0}, Index{3001}}) {
      auto a = items(on.size, 200);
      auto b = items(other, 300, 2);
      std::ranges::sort(a, std::less<>{});
      std::ranges::sort(b, std::less<>{});
      auto first = on.buffer(a);
      auto out = on.result<Item>(other);
      hetero::merge(list, out, on.of(first), Buffer{list, b});
      std::vector<Item> expected;
      std::ranges::merge(a, b, std::back_inserter(expected), std::less<>{});
      CHECK(same_bits(list.read(out.subspan(0, expected.size())), expected));
    }
  });
}

}  // namespace
}  // namespace test::generic
