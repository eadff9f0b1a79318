// What a kernel prints, and how it fails.
#include "kernel/reports.hpp"

#include <filesystem>
#include <fstream>
#include <functional>
#include <hetero/backends/gpu/print.hpp>

#include "kernel/compute.hpp"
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

TEST_CASE("whatever follows a failed kernel is skipped, and what came before it stands") {
  auto list = open_list();
  const auto device = list.device();
  auto follower = device.create_command_list();
  Buffer<int> out{device, 4};
  Buffer<int> kept{device, 600};
  hetero::HostBuffer<int> pinned{device, 2 * mib};
  Buffer<int> large{device, pinned.size()};
  Buffer<float> total{device, 1};
  const std::function<void()> later[]{
      [&] { list.launch(600, store_checked, Index{1}, kept); },
      [&] { list.launch(1, compute::reverse_twice, kept.subspan(300), kept); },
      [&] { list.launch(5000, compute::saw, total); },
      [&] { list.fill(kept, 9), list.fill(pinned.subspan(0, 1), 9); },
      [&] { list.copy(kept.subspan(0, 4), out), list.copy(pinned.subspan(0, 4), out); },
      [&] { list.copy(pinned, large); },
      [&] { list.copy(kept, out, {.width = 2, .height = 2, .destination = {.row_pitch = 5}}); },
      [&] { list.call([&] { pinned[0] = 9; }); },
      [&] {
        follower.wait(list.record_event());
        follower.fill(kept, 9);
        CHECK(throws([&] { follower.synchronize(); }));
      }};
  for (const auto& command : later) {
    CAPTURE(&command - later);
    list.fill(kept, 5);
    list.fill(total, 5);
    list.fill(large.subspan(0, 1), 9);
    list.fill(out, 0);
    pinned[0] = 5;
    list.launch(4, store_checked, Index{1}, out);
    const hetero::Event before = list.record_event();
    list.launch(2, store_checked, gib, out);
    command();
    const hetero::Event after = list.record_event();
    expect_error(Errc::assertion, {"i * step"}, [&] { after.wait(); });
    CHECK_NOTHROW(before.wait());
    expect_error(Errc::assertion, {"i * step"}, [&] { list.synchronize(); });
    CHECK((all_are(list.read(kept), 5) && list.read(total, 0) == 5 && pinned[0] == 5));
  }
}

TEST_CASE("a kernel's failure comes before that of a later command") {
  auto list = open_list();
  auto other = list.device().create_command_list();
  Buffer<int> out{list.device(), 4};
  other.call([] { throw std::runtime_error{"another"}; });
  const hetero::Event failed = other.record_event();
  CHECK(throws([&] { other.synchronize(); }));
  list.launch(2, store_checked, gib, out);
  const hetero::Event own = list.record_event();
  list.wait(failed);
  expect_error(Errc::assertion, {"i * step"}, [&] { own.wait(); });
  expect_error(Errc::assertion, {"i * step"}, [&] { list.synchronize(); });
}

TEST_CASE("the timeline marks commands as failed from the kernel that failed") {
  const std::string path = std::filesystem::temp_directory_path() / ("hetero-failed-" + std::to_string(getpid()));
  {
    auto list = hetero::Manager{{.trace = path}}.device(0).create_command_list();
    Buffer<int> out{list.device(), 4};
    list.fill(out, 0);
    list.launch(2, store_checked, Index{1}, out);
    list.launch(2, store_checked, gib, out);
    list.fill(out, 0);
    CHECK(throws([&] { list.synchronize(); }));
  }
  std::ifstream file{path};
  int failed = 0;
  for (std::string part; std::getline(file, part, '"');) {
    failed += part == "failed" ? 1 : 0;
  }
  std::filesystem::remove(path);
  CHECK(failed == 2);
}

TEST_CASE("a replay that fails skips its own rest and the replays after it") {
  auto list = open_list();
  Buffer<int> counts{list.device(), 2};
  Buffer<int> copied{list.device(), 2};
  const auto recording = list.device().record([&](auto& recorder) {
    recorder.launch(1, count_up_to, 4, counts);
    recorder.copy(copied, counts);
  });
  for (int attempt = 0; attempt < 2; ++attempt) {
    list.fill(counts, 0);
    std::vector<hetero::Event> events;
    for (int time = 0; time < 7; ++time) {
      list.replay(recording);
      events.push_back(list.record_event());
    }
    CHECK_NOTHROW(events[3].wait());
    expect_error(Errc::assertion, {"<= most", "reports.cpp"}, [&] { events[4].wait(); });
    CHECK(throws([&] { list.synchronize(); }));
    CHECK((list.read(counts, 0) == 5 && list.read(copied, 0) == 4));
  }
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
