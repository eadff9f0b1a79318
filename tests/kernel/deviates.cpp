// Random numbers in a kernel have the host's bits. The kernel compiler builds this file.
#include <hetero/random.hpp>

#include "kernel/on_device.hpp"
#include "kernel/stated_order.hpp"

namespace test::deviates {
namespace {

TEST_CASE("random numbers are the same on each device") {
  const auto draw = [](Index i, double* out) {
    hetero::Random random{~std::uint64_t{0} / 3, i << 30U};
    auto sum = hetero::normal<double>(random);
    for (Index round = 0; round < i % 4; ++round) {
      sum += static_cast<double>(hetero::below(random, (Index{3} << (20 * round)) + i));
    }
    sum += hetero::normal<float>(random);
    out[i] = sum + hetero::uniform<float>(random);
  };
  std::vector<double> expected(301);
  auto list = open_list();
  const auto found = after(list, expected.size(), draw, expected);
  for (Index i = 0; i < expected.size(); ++i) {
    draw(i, expected.data());
  }
  CHECK(same_bits(found, expected));
}

}  // namespace
}  // namespace test::deviates
