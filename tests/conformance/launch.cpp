#include <limits>

#include "support/conformance.hpp"

namespace test {

TEST_CASE("a kernel runs once for each index", "[launch]") {
  Bench bench{{.workers = GENERATE(1U, 2U, 5U)}};
  const auto kernel = kernels;
  for (const std::size_t size : {1U, 2U, 63U, 64U, 129U, 100'003U}) {
    Words values = random_values<std::uint32_t>(size + 1);
    hetero::Buffer buffer{bench.list, values};
    bench.list.launch(size, kernel.affine, 3U, 7U, buffer);
    const Words result = read(bench.list, buffer);
    std::for_each_n(values.begin(), size, [](std::uint32_t& value) { value = value * 3 + 7; });
    CHECK(same(result, values));
  }
}

TEST_CASE("ranges have two and three dimensions, x fastest", "[launch]") {
  Bench bench;
  const auto kernel = kernels;
  for (const auto size : {hetero::Index3{1, 1, 1}, {7, 5, 3}, {1, 301, 2}, {131, 67, 11}}) {
    const auto width = static_cast<std::uint32_t>(size.x);
    const auto height = static_cast<std::uint32_t>(size.y);
    Words expected(size.x * size.y * size.z);
    hetero::Buffer<std::uint32_t> buffer{bench.device, expected.size()};
    bench.list.fill(buffer, 0);
    bench.list.launch(size, kernel.number_3d, width, height, buffer);
    bench.list.launch({width, height}, kernel.number_2d, width, buffer);
    for (std::uint32_t i = 0; i < expected.size(); ++i) {
      const std::uint32_t plane = i % width + 1000 * (i / width % height);
      expected[i] = i < width * height ? 2 * plane : plane + 1'000'000 * (i / width / height);
    }
    CHECK(same(read(bench.list, buffer), expected));
  }
}

TEST_CASE("a kernel takes every kind of buffer", "[launch]") {
  Bench bench;
  const auto kernel = kernels;
  const Words ones(100, 1);
  const hetero::Buffer constant{bench.list, ones};
  hetero::HostBuffer pinned{bench.list, ones};
  hetero::SharedBuffer shared{bench.list, ones};
  bench.list.launch(100, kernel.add, pinned, constant);
  bench.list.launch(50, kernel.add, shared.subspan(50), pinned);
  bench.list.synchronize();
  CHECK(all_are(pinned, 2U));
  CHECK(same(shared.subspan(49, 2), Words{1, 3}));
}

TEST_CASE("a negative or overflowing range is refused", "[launch]") {
  Bench bench;
  const auto kernel = kernels;
  hetero::Buffer<std::uint32_t> buffer{bench.device, 1};
  const std::string line = "launch.cpp:" + std::to_string(__LINE__ + 1);
  expect_error(Errc::invalid_argument, {"-1", line}, [&] { bench.list.launch(-1, kernel.affine, 1U, 1U, buffer); });
  expect_error(Errc::invalid_argument, {"overflows"},
               [&] { bench.list.launch({8 * gib, 8 * gib}, kernel.number_2d, 1U, buffer); });
}

}  // namespace test
