// Reductions, scans and selections with the user's own types and functions, against the standard library's.
#include "algorithm/generic.hpp"

namespace test::generic {
namespace {

/// `N` maps x -> a x + b. Their composition does not commute, and zeros are not its identity.
template <std::size_t N>
struct Maps {
  std::array<std::uint32_t, N> a;
  std::array<std::uint32_t, N> b;
};

struct Compose {
  template <std::size_t N>
  Maps<N> operator()(const Maps<N>& first, const Maps<N>& second) const {
    Maps<N> both{};
    for (std::size_t k = 0; k < N; ++k) {
      HETERO_ASSERT(first.a[k] % 2 == odd && second.a[k] % 2 == odd);  // it sees only what came of the input
      both.a[k] = first.a[k] * second.a[k];
      both.b[k] = (first.b[k] * second.a[k]) + second.b[k];
    }
    return both;
  }

  std::uint32_t odd;
};

constexpr Compose compose{1};

template <std::size_t N>
std::vector<Maps<N>> maps(Index size) {
  const Words words = random_values<std::uint32_t>(2 * N * size, size);
  std::vector<Maps<N>> all(size);
  for (Index i = 0; i < size * N; ++i) {
    all[i / N].a[i % N] = words[2 * i] | 1U;
    all[i / N].b[i % N] = words[(2 * i) + 1];
  }
  return all;
}

TEST_CASE("reduce, count_if, and the first least and greatest") {
  for_sizes([](auto& list, Operands& on) {
    const auto values = rough_values<float>(on.size);
    auto x = on.buffer(values);
    Buffer<double> total{list.device(), 1};
    hetero::reduce(list, total, hetero::transformed(std::multiplies<>{}, on.of(x), x));
    CHECK(list.read(total, 0) ==
          stated_sum<double>(on.size, [&](Index i, double& lane) { lane += values[i] * values[i]; }));
    Buffer<float> one{list.device(), 1};
    hetero::reduce(list, one, on.of(x));
    CHECK(list.read(one, 0) == stated_sum(values));
    hetero::reduce(list, one, on.of(x), [sign = -1.F](float a, float b) { return sign * a < sign * b ? b : a; });
    CHECK(list.read(one, 0) == (values.empty() ? 0 : std::ranges::min(values)));

    const auto small = [limit = 0.01F](float value) { return value < limit; };
    hetero::count_if(list, on.answer, on.of(x), small);
    CHECK(std::cmp_equal(list.read(on.answer, 0), std::ranges::count_if(values, small)));

    const auto numbers = awkward(on.size);
    auto y = on.buffer(numbers);
    hetero::min_element(list, on.answer, on.of(y));
    CHECK(std::cmp_equal(list.read(on.answer, 0), std::ranges::min_element(numbers, strongly_less) - numbers.begin()));
    hetero::max_element(list, on.answer, on.of(y), std::less<>{});
    const auto nans_first = [](float a, float b) { return a < b || (std::isnan(a) && !std::isnan(b)); };
    CHECK(std::cmp_equal(list.read(on.answer, 0), std::ranges::max_element(numbers, nans_first) - numbers.begin()));
    const auto all = items(on.size, 300);
    auto z = on.buffer(all);
    hetero::max_element(list, on.answer, on.of(z));
    CHECK(std::cmp_equal(list.read(on.answer, 0), std::ranges::max_element(all, std::less<>{}) - all.begin()));
  });
}

template <std::size_t N>
void check_scans(hetero::CommandList<>& list, Operands& on) {
  const auto values = maps<N>(on.size);
  auto in = on.buffer(values);
  auto out = on.result<Maps<N>>();
  auto expected = values;
  hetero::inclusive_scan(list, out, on.of(in), compose);
  std::inclusive_scan(values.begin(), values.end(), expected.begin(), compose);
  CHECK(same_bits(on.read(out), expected));
  hetero::exclusive_scan(list, in, on.of(in), maps<N>(1)[0], compose);
  std::exclusive_scan(values.begin(), values.end(), expected.begin(), maps<N>(1)[0], compose);
  CHECK(same_bits(on.read(in), expected));
}

TEST_CASE("scans whose operation does not commute") { for_sizes(check_scans<1>); }

TEST_CASE("scans of elements that are too large for a GPU's local memory", "[long]") { for_sizes(check_scans<17>); }

TEST_CASE("a scan of a computed input adds in the type of its result") {
  for_sizes([](auto& list, Operands& on) {
    const Bytes values = random_values<std::uint8_t>(on.size);
    auto in = on.buffer(values);
    auto out = on.result<std::uint64_t>();
    const auto shifted = [](std::uint8_t value) { return std::uint32_t{value} << 24U; };
    hetero::exclusive_scan(list, out, hetero::transformed(shifted, on.of(in)), 5);
    Counts expected(on.size);
    std::transform_exclusive_scan(values.begin(), values.end(), expected.begin(), std::uint64_t{5}, std::plus<>{},
                                  shifted);
    CHECK(on.read(out) == expected);
  });
}

TEST_CASE("an operation that fails in one tile ends a scan, whose later tiles wait for that one") {
  auto list = open_list();
  auto values = maps<1>(on_cpu(list) ? 300'000 : 30'000);
  values[5000].a[0] = 2;
  Buffer in{list, values};
  hetero::inclusive_scan(list, in, in, compose);
  expect_error(Errc::assertion, {"odd"}, [&] { list.synchronize(); });
}

template <std::size_t N>
void check_runs(hetero::CommandList<>& list, Operands& on) {
  auto keys = items(on.size, on.size % 2 == 0 ? 2 : 50);
  std::sort(keys.begin() + static_cast<long>(on.size / 3), keys.end());
  const auto values = maps<N>(on.size);
  std::vector<Item> expected_keys;
  std::vector<Maps<N>> expected;
  for (Index i = 0; i < on.size; ++i) {
    if (i == 0 || keys[i] != keys[i - 1]) {
      expected_keys.push_back(keys[i]);
      expected.push_back(values[i]);
    } else {
      expected.back() = compose(expected.back(), values[i]);
    }
  }
  auto by = on.buffer(keys);
  auto out_keys = on.result<Item>();
  auto out = on.result<Maps<N>>();
  hetero::reduce_by_key(list, out_keys, out, on.count, on.of(by), on.buffer(values), compose);  // over its own count
  REQUIRE(list.read(on.count, 0) == expected.size());
  on.size = expected.size();
  CHECK((same_bits(on.read(out_keys), expected_keys) && same_bits(on.read(out), expected)));
}

TEST_CASE("reduce_by_key with the user's keys and operation") {
  for_sizes(check_runs<1>);
  for_sizes(check_runs<3>);
}

TEST_CASE("segmented_reduce, where one segment is most of the input") {
  const auto check = [](auto& list, Operands& on) {
    const auto values = maps<1>(on.size);
    Words offsets = random_values<std::uint32_t>(40, on.size);
    for (std::uint32_t& offset : offsets) {
      offset %= static_cast<std::uint32_t>((on.size / 50) + 1);
      offset = offset % 2 == 0 ? offset : static_cast<std::uint32_t>(on.size) - offset;
    }
    std::ranges::sort(offsets);
    std::vector<Maps<1>> expected;
    for (Index i = 1; i < offsets.size(); ++i) {
      const auto part = std::span{values}.subspan(offsets[i - 1], offsets[i] - offsets[i - 1]);
      expected.push_back(part.empty() ? Maps<1>{} : std::accumulate(part.begin() + 1, part.end(), part[0], compose));
    }
    auto in = on.buffer(values);
    Buffer bounds{list, offsets};
    Buffer<Maps<1>> out{list.device(), expected.size()};
    hetero::segmented_reduce(list, out, on.of(in), bounds, compose);
    CHECK(same_bits(list.read(out), expected));
    if (on.size == 257) {
      list.fill(bounds.subspan(39), 258);
      hetero::segmented_reduce(list, out, on.of(in), bounds, compose);
      expect_error(Errc::out_of_range, {"offset 258", "257"}, [&] { list.synchronize(); });
      list.fill(bounds.subspan(39), 0);
      hetero::segmented_reduce(list, out, on.of(in), bounds, compose);
      expect_error(Errc::out_of_range, {"smaller one 0"}, [&] { list.synchronize(); });
    }
  };
  for_sizes(check, {200'003});  // three levels
}

TEST_CASE("copy_if, partition and unique") {
  for_sizes([](auto& list, Operands& on) {
    auto values = items(on.size, 100);
    auto in = on.buffer(values);
    auto out = on.result<Item>();
    for (const int limit : {1, 60}) {
      const auto wanted = [limit](const Item& item) { return item.key < limit; };
      auto expected = values;
      const auto passed = std::ranges::count_if(values, wanted);
      std::ranges::partition_copy(values, expected.begin(), expected.begin() + passed, wanted);
      hetero::partition(list, out, on.answer, on.of(in), wanted);
      CHECK((std::cmp_equal(list.read(on.answer, 0), passed) && same_bits(on.read(out), expected)));
      list.copy(out, in);
      hetero::copy_if(list, out, on.answer, on.of(in), wanted);
      std::copy(values.begin() + passed, values.end(), expected.begin() + passed);
      CHECK((std::cmp_equal(list.read(on.answer, 0), passed) && same_bits(on.read(out), expected)));
    }
    auto numbers = awkward(on.size);
    auto x = on.buffer(numbers);
    auto distinct = on.result<float>();
    hetero::unique(list, distinct, on.answer, on.of(x));
    numbers.erase(std::ranges::unique(numbers, {}, bits<float>).begin(), numbers.end());
    REQUIRE(list.read(on.answer, 0) == numbers.size());
    CHECK(same_bits(list.read(distinct.subspan(0, numbers.size())), numbers));
  });
}

TEST_CASE("a count above its capacity fails an algorithm, and what follows it") {
  auto list = open_list();
  const Ints values{3, 2, 1};
  Buffer keys{list, values};
  const Buffer count{list, Counts{4}};
  hetero::sort(list, hetero::first(keys, count));
  expect_error(Errc::out_of_range, {"count 4", "capacity of 3", "sums.cpp"}, [&] { list.synchronize(); });
  CHECK(list.read(keys) == values);
}

TEST_CASE("a recorded algorithm reads its count at each replay") {
  auto list = open_list();
  const Buffer in{list, Ints(9000, 2)};
  Buffer<std::uint64_t> count{list.device(), 1};
  Buffer<int> total{list.device(), 1};
  const auto sum =
      list.device().record([&](auto& recorder) { hetero::reduce(recorder, total, hetero::first(in, count)); });
  for (const int size : {9000, 0, 17, 5000}) {
    list.fill(count, static_cast<std::uint64_t>(size));
    list.replay(sum);
    CHECK(list.read(total, 0) == 2 * size);
  }
}

}  // namespace
}  // namespace test::generic
