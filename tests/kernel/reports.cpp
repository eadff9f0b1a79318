// What a kernel prints, and how it fails.
#include "kernel/reports.hpp"

#include <hetero/backends/gpu/print.hpp>

#include "kernel/on_device.hpp"

namespace test {

TEST_CASE("a failed assertion names its line, ends its item, and leaves the device usable") {
  auto list = open_list();
  Buffer<int> out{list.device(), 4};
  const auto check = [&](const auto& kernel, int line, const char* condition) {
    list.fill(out, 0);
    list.launch(300, kernel, gib, out);
    list.fill(out, 9);
    const std::string place = "reports.hpp:" + std::to_string(line);
    expect_error(Errc::assertion, {place, condition, "reports.cpp"}, [&] { list.synchronize(); });
    CHECK(list.read(out, 3) == 0);
    list.fill(out, 0);
    list.launch(3, kernel, Index{1}, out);
    CHECK(list.read(out) == Ints{1, 1, 1, 0});
  };
  check(store_checked, line_of_assert, "i * step < out.size()");
  check(store_by_helper, line_in_helper, "index < all.size()");
}

TEST_CASE("a kernel's text is on stdout when its launch has ended") {
  auto list = open_list();
  const std::array letters{'a', 'b', '\0'};
  const Buffer name{list, letters};
  CHECK(output_of(stdout, [&] {
          list.launch(1, describe, 2.5F, name);
          list.synchronize();
        }) == "0:  2.50|ab  |-3|00ff|q|44|-1099511627776|te|100%\nplain\n");
}

TEST_CASE("a GPU drops whole calls beyond its room, and says how many") {
  auto list = open_list();
  constexpr std::size_t items = 31'000;
  std::string printed;
  const std::string notice = output_of(stderr, [&] {
    printed = output_of(stdout, [&] {
      list.launch(items, count_aloud);
      list.synchronize();
    });
  });
  const auto lines = static_cast<std::size_t>(std::ranges::count(printed, '\n'));
  CHECK(printed.ends_with(" of a long run\n"));
  CHECK((lines == items) == (list.device().properties().type == hetero::DeviceType::cpu));
  CHECK((lines == items ? notice.empty() : notice.starts_with("hetero: " + std::to_string(items - lines) + " calls")));
}

TEST_CASE("a format that does not suit its values stays text") {
  using namespace std::string_view_literals;
  using hetero::detail::gpu::Printer;
  CHECK(Printer::format("\5%s %n %d %f %\0\1\7\0\0\0\1\7\0\0\0\5a\0\0"sv) == "%s %n %d %f %");
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    std::string noise;
    for (const std::uint8_t byte : random_values<std::uint8_t>(60, seed)) {
      noise += "\0\1\2\3\4\5%%%sdfn.hl"sv[byte % 16];
    }
    CHECK(Printer::format(noise).size() < 10'000);
  }
}

}  // namespace test
