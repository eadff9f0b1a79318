// Who keeps the source of a constructor or of a copy, and when it is read.
#include <array>
#include <future>
#include <memory_resource>

#include "support/conformance.hpp"

namespace test {

TEST_CASE("a constructor is done with its range when it returns, whatever holds its list", "[sources]") {
  Bench bench;
  const std::size_t size = GENERATE(std::size_t{1000}, 100'000U, 1'100'000U);
  const Words expected = random_values<std::uint32_t>(size);
  Words values = expected;
  hetero::Buffer<std::uint32_t> earlier{bench.device, size};
  // Neither a write that has finished, nor a read that has not, makes the list read it.
  bench.list.copy(earlier, expected);
  bench.list.copy(values, earlier);
  bench.list.synchronize();
  std::promise<void> go;
  bench.hold(bench.list);
  bench.list.call([ready = go.get_future()](std::span<const std::uint32_t> /*all*/) { ready.wait(); }, values);
  const hetero::Buffer on_device{bench.list, values};
  const hetero::HostBuffer pinned{bench.list, std::span{values}};
  const hetero::SharedBuffer shared{bench.list, std::as_const(values)};
  std::ranges::fill(values, 0);
  bench.release();
  go.set_value();
  CHECK(same(read(bench.list, on_device), expected));
  CHECK((same(pinned, expected) && same(shared, expected)));
}

TEST_CASE("a constructor inside queued work is done with its range too", "[sources]") {
  Bench bench;
  auto other = bench.device.create_command_list();
  hetero::Buffer<std::uint32_t> made;
  bench.hold(other);
  bench.list.call([&] {
    const Words local(1'100'000, 3);
    made = {other, local};
  });
  bench.list.synchronize();
  bench.release();
  CHECK(all_are(read(other, made), 3U));
}

TEST_CASE("a constructor reads in order what earlier work was given to write", "[sources]") {
  Bench bench;
  auto other = bench.device.create_command_list();
  Words values(1000, 1);
  Words expected(1000, 7);
  const hetero::Buffer sevens{bench.list, expected};
  bench.hold(bench.list);
  bench.hold(other);
  SECTION("a copy") { bench.list.copy(values, sevens); }
  SECTION("a fill of its last element") {
    bench.list.fill(std::span{values}.last(1), 7);
    std::fill_n(expected.begin(), 999, 1);
  }
  SECTION("a host function") {
    bench.list.call([](std::span<std::uint32_t> all) { std::ranges::fill(all, 7); }, values);
  }
  SECTION("a replay") {
    bench.list.replay(bench.device.record([&](auto& recorder) { recorder.copy(values, sevens); }));
  }
  SECTION("the same again, after many others") {
    Words others(20);
    bench.release();
    for (std::uint32_t& other_word : others) {
      bench.list.fill(values, 0);
      bench.list.call([](std::span<std::uint32_t> /*all*/) {}, values);
      bench.list.call([](std::span<std::uint32_t> /*one*/) {}, std::span{&other_word, 1});
    }
    bench.list.synchronize();
    bench.gate.set(0);
    bench.hold(bench.list);
    bench.list.fill(values, 7);
  }
  SECTION("another list") {
    other.fill(values, 7);
    bench.list.wait(other.record_event());
  }
  const hetero::Buffer made{bench.list, values};
  bench.release();
  CHECK(read(bench.list, made) == expected);
}

TEST_CASE("a constructor reads our buffers in order, and a write next door changes nothing", "[sources]") {
  Bench bench;
  hetero::HostBuffer<std::uint32_t> pinned{bench.device, 100};
  Words values(300, 1);
  bench.hold(bench.list);
  bench.list.call([first = pinned.data()] { std::fill_n(first, 100, 7); });
  bench.list.fill(std::span{values}.first(100), 2);
  bench.list.fill(std::span{values}.last(100), 2);
  const hetero::Buffer of_buffer{bench.list, pinned.subspan(50)};
  const hetero::Buffer between{bench.list, std::span{values}.subspan(100, 100)};
  std::fill_n(values.begin() + 100, 100, 9);
  bench.release();
  CHECK(read(bench.list, of_buffer) == Words(50, 7));
  CHECK(read(bench.list, between) == Words(100, 1));
}

TEST_CASE("a temporary is read at once by a constructor, unless it views one of our buffers", "[sources]") {
  struct OwnSpan {
    const std::uint32_t* begin() const { return first; }
    const std::uint32_t* end() const { return first + 4; }
    const std::uint32_t* first;
  };
  Bench bench;
  Words arena(100);
  std::pmr::monotonic_buffer_resource resource{arena.data(), 400};
  hetero::HostBuffer<std::uint32_t> pinned{bench.device, 4};
  hetero::Buffer<std::uint32_t> copied{bench.device, 4};
  bench.hold(bench.list);
  const hetero::Buffer of_arena{bench.list, std::pmr::vector<std::uint32_t>(4, 1, &resource)};
  std::ranges::fill(arena, 0);
  bench.list.fill(pinned, 7);
  const hetero::Buffer of_view{bench.list, OwnSpan{pinned.data()}};
  bench.list.copy(copied, OwnSpan{pinned.data()});
  bench.release();
  CHECK(read(bench.list, of_arena) == Words(4, 1));
  CHECK((read(bench.list, of_view) == Words(4, 7) && read(bench.list, copied) == Words(4, 7)));
}

TEST_CASE("a copy owns a source that is moved into it, and gives it back if it throws", "[sources]") {
  Bench bench;
  hetero::Buffer<std::uint32_t> buffer{bench.device, 12};
  Words kept(3, 5);
  expect_error(Errc::size_mismatch, {}, [&] { bench.list.copy(buffer, std::move(kept)); });
  CHECK(kept == Words(3, 5));  // NOLINT(bugprone-use-after-move): that is the test
  const auto recording = bench.device.record([&](auto& recorder) { recorder.copy(buffer.subspan(0, 2), Words{1, 2}); });
  bench.hold(bench.list);
  bench.list.replay(recording);
  bench.list.copy(buffer.subspan(2, 2), std::array{3U, 4U});
  bench.list.copy(buffer.subspan(4, 2), std::initializer_list<std::uint32_t>{5, 6});
  bench.list.copy(buffer, Words{0, 7, 0, 8}, {.width = 1, .height = 2, .destination = {.offset = 6}, .source = {1, 2}});
  {
    hetero::PinnedResource pinned{bench.device};
    bench.list.copy(buffer.subspan(8, 2), std::pmr::vector<std::uint32_t>{{9, 10}, &pinned});
  }
  bench.list.copy(buffer.subspan(10), hetero::Buffer{bench.list, Words{11, 12}});
  const Words would_reuse_the_memory(2, 99);
  bench.release();
  CHECK(read(bench.list, buffer) == Words{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
}

}  // namespace test
