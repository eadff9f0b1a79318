// The paths that only large commands take: streaming stores, and pieces that end in the middle of a row or a pattern.
#include <array>
#include <cstring>
#include <hetero/backends/cpu/detail/fill.hpp>

#include "support/helpers.hpp"

namespace test {

namespace cpu = hetero::detail::cpu;

TEST_CASE("the streaming and the portable paths write the same bytes", "[cpu]") {
  const bool streaming = GENERATE(false, true) && hetero::detail::has_wide_vectors();
  std::mt19937_64 random{5};
  const Bytes source = random_values<std::uint8_t>(60'000);
  for (int round = 0; round < 400; ++round) {
    const std::size_t offset = random() % 130;
    const auto pattern = std::span{source}.subspan(random() % 64, 1 + random() % 100);
    const std::size_t bytes = (1 + random() % 500) * pattern.size();
    Bytes actual(offset + bytes + 100);
    Bytes expected = actual;
    std::byte* to = std::as_writable_bytes(std::span{actual}).data() + offset;
    const bool copy = round % 2 == 0;
    if (copy) {
      cpu::copy_part(hetero::detail::CopyShape::contiguous(to, pattern.data(), bytes), 0, bytes, streaming);
    } else {
      (streaming ? cpu::fill_streaming : cpu::fill_cached)(to, bytes, std::as_bytes(pattern));
    }
    for (std::size_t i = 0; i < bytes; ++i) {
      expected[offset + i] = *(pattern.data() + (copy ? i : i % pattern.size()));
    }
    REQUIRE(same(actual, expected));
  }
}

TEST_CASE("a copy is exact at each distance within a page, on both sides of the sizes where its method changes",
          "[cpu]") {
  const Bytes source = random_values<std::uint8_t>(80 * kib);
  for (const std::size_t bytes : {2 * kib, 2 * kib + 1, 4 * kib, 16 * kib - 1, 16 * kib + 1, 33 * kib + 127}) {
    for (std::size_t distance = 0; distance < 70; ++distance) {
      Bytes actual = source;
      Bytes expected = source;
      const std::size_t from = distance % 3 * 11;
      const std::size_t to = from + 40 * kib + distance;
      const std::span memory = std::as_writable_bytes(std::span{actual});
      hetero::detail::copy_bytes(&memory[to], &memory[from], bytes);
      std::memcpy(&expected[to], &expected[from], bytes);
      REQUIRE(same(actual, expected));
      if (hetero::detail::has_wide_vectors()) {  // which only some processors' copies use
        std::memcpy(actual.data(), source.data(), source.size());
        hetero::detail::copy_wide(&memory[to], &memory[from], bytes);
        REQUIRE(same(actual, expected));
      }
    }
  }
}

TEST_CASE("commands larger than the cache touch exactly their range", "[cpu]") {
  using Triple = std::array<std::uint8_t, 3>;
  constexpr std::size_t size = 66 * mib + 3;
  const hetero::Manager<hetero::Cpu> manager{{.workers = 3}};
  auto list = manager.device(0).create_command_list();
  Bytes filled(size + 2);
  Bytes copied(size + 10);
  list.fill(hetero::span_cast<Triple>(std::span{filled}.subspan(1, size)), {1, 2, 3});
  list.copy(std::span{copied}.subspan(9, size), std::span{filled}.subspan(1, size));
  list.synchronize();
  CHECK(same(std::span{filled}.first(4), Bytes{0, 1, 2, 3}));
  CHECK(std::memcmp(&filled[1], &filled[4], size - 3) == 0);
  CHECK(filled.back() == 0);
  CHECK(std::memcmp(filled.data(), &copied[8], size + 2) == 0);
}

TEST_CASE("a region is shared out at any byte", "[cpu]") {
  const std::size_t width = GENERATE(1U, 8U, 13U, 63U, 64U, 700'001U);
  const std::size_t height = 1 + 400'000 / width;
  const std::size_t pitch = width + 3;
  const hetero::Manager<hetero::Cpu> manager{{.workers = 3}};
  auto list = manager.device(0).create_command_list();
  const Bytes source = random_values<std::uint8_t>(width * height * 3);
  Bytes actual((pitch * height + 5) * 3);
  Bytes expected = actual;
  list.copy(actual, source,
            {.width = width, .height = height, .depth = 3, .destination = {1, pitch, pitch * height + 5}});
  for (std::size_t row = 0; row < 3 * height; ++row) {
    std::memcpy(&expected[1 + row * pitch + row / height * 5], &source[row * width], width);
  }
  list.synchronize();
  CHECK(same(actual, expected));
}

TEST_CASE("the number of devices is checked", "[cpu]") {
  CHECK(hetero::Manager<hetero::Cpu>{}.device_count() == 1);
  CHECK(hetero::Manager<hetero::Cpu>{{.devices = 1024}}.device_count() == 1024);
  expect_error(Errc::invalid_argument, {"0 devices"}, [] { hetero::Manager<hetero::Cpu>{{.devices = 0}}; });
  expect_error(Errc::invalid_argument, {"1025"}, [] { hetero::Manager<hetero::Cpu>{{.devices = 1025}}; });
}

}  // namespace test
