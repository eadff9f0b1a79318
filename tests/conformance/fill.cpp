#include <array>

#include "support/conformance.hpp"

namespace test {
namespace {

/// Fills `count` patterns of `Size` bytes at an odd offset, and checks them and the bytes on both sides.
template <std::size_t Size>
void check_fill(Bench& bench, std::size_t count, std::size_t offset) {
  CAPTURE(Size, count, offset);
  using Pattern = std::array<std::uint8_t, Size>;
  Pattern pattern{};
  std::ranges::copy(random_values<std::uint8_t>(Size, count), pattern.begin());
  Bytes expected(offset + count * Size + 70, 0xEE);
  hetero::Buffer<std::uint8_t> buffer{bench.device, expected.size()};
  bench.list.fill(buffer, 0xEE);
  bench.list.fill(hetero::span_cast<Pattern>(buffer.subspan(offset, count * Size)), pattern);
  for (std::size_t i = 0; i < count * Size; ++i) {
    expected[offset + i] = pattern[i % Size];
  }
  pattern = {};  // the command has its own copy
  CHECK(same(read(bench.list, buffer), expected));
}

}  // namespace

TEST_CASE("a pattern of any size fills exactly its range", "[fill]") {
  Bench bench;
  for (const std::size_t count : {1U, 2U, 37U, 20'001U}) {
    for (const std::size_t offset : {0U, 1U, 64U}) {
      check_fill<1>(bench, count, offset);
      check_fill<3>(bench, count, offset);
      check_fill<4>(bench, count, offset);
      check_fill<16>(bench, count, offset);
      check_fill<24>(bench, count, offset);
      check_fill<256>(bench, count % 1000, offset);
      check_fill<70'001>(bench, count % 10, offset);
    }
  }
}

TEST_CASE("host memory of every kind can be filled", "[fill]") {
  Bench bench;
  const std::size_t size = GENERATE(5U, 100'000U);
  std::vector<double> pageable(size);
  hetero::HostBuffer<double> pinned{bench.device, size};
  hetero::SharedBuffer<double> shared{bench.device, size};
  bench.list.fill(pageable, 1.5);
  bench.list.fill(pinned, 2.5);
  bench.list.fill(shared, 3);
  bench.list.synchronize();
  CHECK(all_are(pageable, 1.5));
  CHECK(all_are(pinned, 2.5));
  CHECK(all_are(shared, 3.0));
}

}  // namespace test
