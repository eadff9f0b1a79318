// The generator against Random123's, and the deviates against their distributions.
#include <Random123/philox.h>

#include <hetero/random.hpp>

#include "support/helpers.hpp"

namespace test::deviates {
namespace {

static_assert(std::uniform_random_bit_generator<hetero::Random>);

TEST_CASE("Random is Philox4x32-10") {
  const auto numbers = random_values<std::uint64_t>(200);
  const auto half = [](std::uint64_t both, unsigned which) { return static_cast<std::uint32_t>(both >> (32 * which)); };
  for (std::size_t i = 0; i < numbers.size(); i += 2) {
    hetero::Random random{numbers[i], numbers[i + 1]};
    for (std::uint32_t block = 0; block < 3; ++block) {
      const auto words = r123::Philox4x32{}({{block, 0, half(numbers[i + 1], 0), half(numbers[i + 1], 1)}},
                                            {{half(numbers[i], 0), half(numbers[i], 1)}});
      REQUIRE(same(words, std::array{random(), random(), random(), random()}));
    }
  }
}

TEST_CASE("the deviates are the stated functions of the words") {
  for (int stream = 0; stream < 100; ++stream) {
    hetero::Random random{7, stream};
    hetero::Random words = random;
    const auto single = [&] { return std::ldexp(words() >> 8U, -24); };
    const auto twice = [&] {
      const double high = std::ldexp(words() >> 5U, -27);
      return high + std::ldexp(words() >> 6U, -53);
    };
    CHECK(hetero::uniform<float>(random) == single());
    CHECK(hetero::uniform<double>(random) == twice());
    double radius = std::sqrt(-2 * std::log(std::ldexp((words() >> 1U) + 0.5, -31)));
    CHECK(std::abs(hetero::normal<float>(random) - (radius * std::cos(2 * M_PI * single()))) < 1e-5);
    radius = std::sqrt(-2 * std::log(1 - twice()));
    CHECK(std::abs(hetero::normal<double>(random) - (radius * std::cos(2 * M_PI * twice()))) < 1e-14);
    CHECK(hetero::below(random, 1024L) == words() >> 22U);
  }
}

/// Kolmogorov and Smirnov's statistic, which exceeds 1.95 once in a thousand.
double distance(const auto& draw, const auto& distribution) {
  std::vector<double> values(20'000);
  for (std::size_t i = 0; i < values.size(); ++i) {
    hetero::Random random{1, i};
    values[i] = distribution(static_cast<double>(draw(random)));
  }
  std::ranges::sort(values);
  const auto size = static_cast<double>(values.size());
  double most = 0;
  for (double rank = 0.5; const double value : values) {
    most = std::max(most, std::abs(value - (rank++ / size)));
  }
  return most * std::sqrt(size);
}

TEST_CASE("the deviates have their distributions") {
  const auto same = [](double x) { return x; };
  const auto bell = [](double x) { return std::erfc(-x * std::sqrt(0.5)) / 2; };
  CHECK(distance(hetero::uniform<float>, same) < 1.95);
  CHECK(distance(hetero::uniform<double>, same) < 1.95);
  CHECK(distance(hetero::normal<float>, bell) < 1.95);
  CHECK(distance(hetero::normal<double>, bell) < 1.95);
}

TEST_CASE("below has no bias where a remainder or a product alone would") {
  // Without rejection, multiples of 3 would come half of the time.
  const auto check = [](auto count) {
    hetero::Random random{5};
    int multiples = 0;
    for (int i = 0; i < 9000; ++i) {
      multiples += hetero::below(random, count) % 3 == 0 ? 1 : 0;
    }
    CHECK(std::abs(multiples - 3000) < 200);
    CHECK(distance([&](auto& own) { return hetero::below(own, count); },
                   [&](double x) { return x / static_cast<double>(count); }) < 1.95);
  };
  check(3U << 30U);
  check(std::uint64_t{3} << 62U);
  hetero::Random random{5};
  CHECK(hetero::below(random, 1) == 0);
  CHECK(throws([&] { return hetero::below(random, 0); }));
}

}  // namespace
}  // namespace test::deviates
