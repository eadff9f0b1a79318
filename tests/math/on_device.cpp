// In a kernel, <cmath> gives the bits that <hetero/math.hpp> gives on the host.
#include "kernel/on_device.hpp"

#include "math/kernels.hpp"

namespace test::math {
namespace {

template <class T>
void compare_with_host() {
  auto list = open_list();
  const auto all = sample<T>(800);
  const auto found = after(list, all.size(), all_of_std<T>, std::vector<Results<T>>(all.size()), Buffer{list, all});
  for (std::size_t i = 0; i < all.size(); ++i) {
    using Patterns = std::array<Bits<T>, std::tuple_size_v<Results<T>>>;
    const auto got = std::bit_cast<Patterns>(found[i]);
    const auto expected = std::bit_cast<Patterns>(of_hetero(all[i].x, all[i].y));
    if (const auto [ours, theirs] = std::ranges::mismatch(got, expected); ours != got.end()) {
      FAIL("function " << ours - got.begin() << std::hexfloat << " of " << all[i].x << " and " << all[i].y << " is "
                       << std::bit_cast<T>(*ours) << ", not " << std::bit_cast<T>(*theirs));
    }
  }
  CHECK(found.size() > 800);
}

}  // namespace

TEST_CASE("<cmath> has the host's bits for float") { compare_with_host<float>(); }
TEST_CASE("<cmath> has the host's bits for double") { compare_with_host<double>(); }

TEST_CASE("<complex> has the CPU's bits") {
  const auto all = sample<float>(300);
  const auto results_on = [&](hetero::CommandList<> list) {
    auto results = after(list, all.size(), of_complex, std::vector<std::complex<float>>(all.size() * complex_functions),
                         Buffer{list, all});
    std::vector<std::uint32_t> patterns;
    for (const std::complex<float>& z : results) {
      for (const float part : {z.real(), z.imag()}) {
        patterns.push_back(std::isnan(part) ? 1 : std::bit_cast<std::uint32_t>(part));
      }
    }
    return std::pair{results, patterns};
  };
  const auto [found, patterns] = results_on(open_list());
  CHECK(same(patterns, results_on(hetero::Manager{{.backend = "cpu"}}.device(0).create_command_list()).second));
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::complex<double> z{all[i].x, all[i].y};
    const std::array expected{exp(z), log(z), sqrt(z), sin(z), cosh(z)};
    if (std::isfinite(abs(z)) && abs(z) > 1e-30) {
      INFO("the quotient of " << z);
      REQUIRE(abs(std::complex<double>{found[((i + 1) * complex_functions) - 1]} - (z / conj(z))) <= 3e-7);
    }
    for (std::size_t function = 0; function < expected.size(); ++function) {
      const double size = abs(expected[function]);
      if (std::isfinite(abs(z)) && size > 1e-30 && size < 1e38) {
        INFO("function " << function << " of " << z);
        REQUIRE(abs(std::complex<double>{found[(i * complex_functions) + function]} - expected[function]) <=
                3e-7 * size);
      }
    }
  }
}

}  // namespace test::math
