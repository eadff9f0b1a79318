// What is particular to Level Zero in memory, copies, fills and ordering.
#include <array>
#include <cstring>
#include <hetero/detail/list/timeline.hpp>
#include <numeric>

#include "backends/level_zero/posed.hpp"

namespace test {
namespace {

/// Each command depends on the one before, so any that overtakes another spoils the result.
void check_chain(Posed& posed) {
  hetero::Buffer<int> cells{posed.device, 50};
  posed.list.fill(cells, 0);
  posed.list.fill(cells.subspan(0, 1), 7);
  for (std::size_t index = 1; index < cells.size(); ++index) {
    posed.list.copy(cells.subspan(index, 1), cells.subspan(index - 1, 1));
  }
  CHECK(read(posed.list, cells) == Ints(50, 7));
}

template <std::size_t Size>
void check_fill(const hetero::Device<LevelZero>& device, hetero::CommandList<LevelZero>& list, std::size_t offset) {
  std::array<std::uint8_t, Size> pattern{};
  std::iota(pattern.begin(), pattern.end(), std::uint8_t{1});
  Bytes expected(offset + (37 * Size) + 5);
  hetero::Buffer buffer{list, expected};
  list.fill(hetero::span_cast<decltype(pattern)>(buffer.subspan(offset, 37 * Size)), pattern);
  const Bytes result = read(list, buffer);
  for (std::size_t index = 0; index < 37; ++index) {
    std::memcpy(&expected[offset + (index * Size)], pattern.data(), Size);
  }
  INFO(device.properties().name << ", pattern of " << Size << " at " << offset);
  CHECK(same(result, expected));
}

}  // namespace

TEST_CASE("an old driver's lists are ordered by barriers") {
  Posed posed{{.machine = "1.4 dg2", .pace = soft_ze::Pace::on_demand}};
  check_chain(posed);
  CHECK(soft_ze::in_order_commands() == 0);
}

// Only a loader that knows the flag lets it through with its parameter checks on.
TEST_CASE("a new driver's lists are in order, and need no barriers", "[.in-order]") {
  Posed posed{{.machine = GENERATE("1.5 dg2", "1.7 dg2"), .pace = soft_ze::Pace::on_demand}};
  check_chain(posed);
  CHECK(soft_ze::in_order_commands() > 50);
  // The only barriers are those that signal an event, and the host's polling adds one now and then.
  const std::size_t before = soft_ze::calls("zeCommandListAppendBarrier");
  hetero::Buffer<int> cell{posed.device, 1};
  for (int value = 0; value < 1000; ++value) {
    posed.list.fill(cell, value);
  }
  CHECK(soft_ze::calls("zeCommandListAppendBarrier") - before < 999);
}

TEST_CASE("a loader that refuses the in-order flag leaves the lists ordered", "[.in-order]") {
  Posed posed{{.machine = "1.13 dg2", .pace = soft_ze::Pace::on_demand}};
  soft_ze::fail("zeCommandListCreateImmediate", ZE_RESULT_ERROR_INVALID_ENUMERATION);
  posed.list = posed.device.create_command_list();
  check_chain(posed);
  CHECK(soft_ze::in_order_commands() == 0);
}

TEST_CASE("alignment is met though the driver ignores it") {
  const Posed posed;
  for (const std::size_t alignment : {std::size_t{64}, std::size_t{128}, 4 * kib, 2 * mib}) {
    const auto aligned = [&](const auto& buffer) { return hetero::detail::address_of(buffer.data()) % alignment == 0; };
    CHECK(aligned(hetero::Buffer<char>{posed.device, 100, {alignment}}));
    CHECK(aligned(hetero::HostBuffer<char>{posed.device, 100, {alignment}}));
    CHECK(aligned(hetero::SharedBuffer<char>{posed.device, 100, {alignment}}));
  }
}

TEST_CASE("a buffer above 4 GiB needs a driver that allows it") {
  SECTION("by its extension") {
    Posed posed{{.machine = "1.3 tgllp"}};
    hetero::Buffer<int> big{posed.device, gib + 4};
    posed.list.launch(4, posed.basic().kernel("coordinates"), big.subspan(gib));
    CHECK(read(posed.list, big.subspan(gib)) == Ints{0, 1, 2, 3});
    // A pitch that 32 bits cannot hold.
    Ints corners(4);
    posed.list.fill(big.subspan(0, 2), 9);
    posed.list.copy(corners, big, {.width = 2, .height = 2, .source = {.row_pitch = gib + 1}});
    posed.list.synchronize();
    CHECK(corners == Ints{9, 9, 1, 2});
    CHECK(hetero::HostBuffer<int>{posed.device, gib + 4}.size() == gib + 4);
    CHECK(hetero::SharedBuffer<int>{posed.device, gib + 4}.size() == gib + 4);
  }
  SECTION("and is refused without") {
    const Posed posed{{.machine = "1.3 tgllp strict"}};
    expect_error(Errc::out_of_memory, {"4294959104"}, [&] { hetero::Buffer<int>{posed.device, gib}; });
  }
}

TEST_CASE("the copy engine takes every fill, and hands kernels over") {
  const std::string product = GENERATE("tgllp", "dg1", "dg2", "pvc");
  Posed posed{{.machine = "1.3 " + product}};
  auto list = posed.device.create_command_list({.copy_engine = true});
  for (const std::size_t offset : {0U, 3U}) {
    check_fill<1>(posed.device, list, offset);
    check_fill<4>(posed.device, list, offset);
    check_fill<12>(posed.device, list, offset);
    check_fill<32>(posed.device, list, offset);
  }
  CHECK((soft_ze::copy_engine_commands() != 0) == (product != "tgllp"));

  hetero::Buffer<int> buffer{posed.device, 4};
  list.fill(buffer, 9);
  list.launch(3, posed.basic().kernel("coordinates"), buffer);
  CHECK(read(list, buffer) == Ints{0, 1, 2, 9});
}

TEST_CASE("a pattern that repeats itself is one fill, even on an engine that takes single bytes") {
  Posed posed{{.machine = "1.3 pvc"}};
  auto list = posed.device.create_command_list({.copy_engine = true});
  hetero::Buffer<double> buffer{posed.device, 1000};
  list.fill(buffer, 0.0);
  CHECK(all_are(read(list, buffer), 0.0));
  CHECK(soft_ze::calls("zeCommandListAppendMemoryFill") == 1);
  CHECK(soft_ze::calls("zeCommandListAppendMemoryCopy") == 1);
}

TEST_CASE("copies between devices are direct with peer access, and staged without") {
  const std::string machine = GENERATE("1.3 dg2 dg2 dg2 peer", "1.3 dg1 dg2 pvc", "1.3 tgllp / 1.9 pvc / 1.3 dg1");
  Posed posed{{.machine = machine}};
  const auto values = random_values<std::uint32_t>((3 * mib) + 5);
  hetero::Buffer<std::uint32_t> here{posed.device, values.size()};
  hetero::Buffer<std::uint32_t> second{posed.manager.device(1), values.size()};
  hetero::SharedBuffer<std::uint32_t> third{posed.manager.device(2), values.size()};
  hetero::HostBuffer<std::uint32_t> pinned{posed.manager.device(1), values.size()};
  auto& list = posed.list;
  list.copy(here, values);
  list.copy(second, here);
  list.synchronize();
  CHECK((soft_ze::calls("zeCommandListAppendMemoryCopy") == 2) == machine.ends_with("peer"));
  list.copy(third, second);
  list.copy(pinned, third);
  list.synchronize();
  CHECK(same(pinned, values));

  // Every other row of 1,000 words, which is more than one piece of the staging memory.
  list.fill(second, 0);
  list.fill(pinned, 1);
  list.copy(second, here, {.width = 1000, .height = 500, .depth = 3, .source = {.row_pitch = 2000}});
  const Words rows = read(list, second);
  Words expected(values.size());
  for (std::size_t row = 0; row < 1500; ++row) {
    std::copy_n(&values[row * 2000], 1000, &expected[row * 1000]);
  }
  CHECK(same(rows, expected));
  CHECK(all_are(pinned, 1U));
}

TEST_CASE("a list waits for another on the device within a driver, and on the host across drivers") {
  const bool one_driver = GENERATE(true, false);
  Posed posed{{.machine = one_driver ? "1.3 dg1 dg1" : "1.3 dg1 / 1.3 dg1", .pace = soft_ze::Pace::held}};
  auto other = posed.manager.device(1).create_command_list();
  hetero::HostBuffer<int> cell{posed.device, 1};
  Ints seen(1);
  posed.list.fill(cell, 5);
  const hetero::Event filled = posed.list.record_event();
  // Another thread may be the one that gives the device its commands.
  const auto& point = hetero::detail::Access::state(filled, hetero::detail::Call{});
  CHECK(eventually([&] { return static_cast<bool>(point.timeline->marker(point.position)); }));
  other.wait(filled);
  other.copy(seen, cell);
  if (one_driver) {
    CHECK(eventually([] { return soft_ze::calls("zeCommandListAppendWaitOnEvents") == 1; }));
  }
  soft_ze::set_pace(soft_ze::Pace::late);
  other.synchronize();
  CHECK(seen[0] == 5);
  CHECK(soft_ze::calls("zeCommandListAppendWaitOnEvents") == (one_driver ? 1 : 0));
}

TEST_CASE("in steady state nothing is created or allocated in the driver") {
  Posed posed{{.machine = "1.3 dg2 dg2"}};
  auto other = posed.manager.device(1).create_command_list();
  const Kernel kernel = posed.basic().kernel("coordinates");
  hetero::Buffer<int> far{posed.manager.device(1), 64};
  const auto round = [&] {
    hetero::Buffer<int> near{posed.device, 64};
    posed.list.fill(near, 1);
    posed.list.launch(64, kernel, near);
    posed.list.copy(far, near);
    other.wait(posed.list.record_time().event());
    other.fill(far, 2);
    posed.manager.synchronize();
  };
  const auto made = [] { return soft_ze::calls("Create") + soft_ze::calls("MemAlloc"); };
  round();
  const std::size_t before = made();
  for (int count = 0; count < 200; ++count) {
    round();
  }
  CHECK(made() == before);
}

TEST_CASE("buffers dropped under a run of copies live until the last of them ends") {
  Posed posed{{.pace = soft_ze::Pace::held}, {.cache_limit = 0}};
  const hetero::Counter gate{posed.device};
  hetero::HostBuffer<int> to{posed.device, 4};
  {
    hetero::Buffer<int> from{posed.device, 4};
    posed.list.fill(from, 5);
    posed.list.copy(to, from);
    posed.list.copy(to, from);
    posed.list.wait(gate.at_least(1));
    posed.list.copy(to, from);
  }
  const auto in_use = [&] { return posed.device.memory_stats().in_use; };
  CHECK(in_use() == 16);
  soft_ze::set_pace(soft_ze::Pace::late);
  CHECK_FALSE(posed.list.record_event().wait_for(20ms));
  CHECK(in_use() == 16);
  gate.set(1);
  posed.list.synchronize();
  CHECK(in_use() == 0);
  CHECK(all_are(to, 5));
}

TEST_CASE("device time is right across a wrap of the timer") {
  Posed posed{{.timer_wraps_in = 100ms}};
  const auto host_start = std::chrono::steady_clock::now();
  const hetero::Timestamp start = posed.list.record_time();
  posed.list.call([] { std::this_thread::sleep_for(150ms); });
  const auto time = hetero::elapsed(start, posed.list.record_time());
  CHECK(time >= 149ms);
  CHECK(time <= std::chrono::steady_clock::now() - host_start + 1ms);
}

}  // namespace test
