// The user's own Level Zero commands, in a list's order.
#include <memory>
#include <stdexcept>

#include "backends/level_zero/posed.hpp"

namespace test {
namespace {

auto native_copy(int* to, const int* from) {
  return [=](ze_command_list_handle_t list) {
    if (zeCommandListAppendMemoryCopy(list, to, from, sizeof *to, nullptr, 0, nullptr) != ZE_RESULT_SUCCESS) {
      throw std::runtime_error{"the driver refused the copy"};
    }
  };
}

}  // namespace

TEST_CASE("a native command sees what the list wrote before it") {
  Posed posed;
  auto& list = posed.list;
  hetero::Buffer cells{list, Ints{7, 0}};
  list.native([to = cells.data() + 1, from = cells.data()](ze_command_list_handle_t own) {
    zeCommandListAppendMemoryCopy(own, to, from, sizeof *to, nullptr, 0, nullptr);
  });
  CHECK(list.read(cells, 1) == 7);
}

TEST_CASE("native commands keep the list's order, also in a recording") {
  Posed posed{{.pace = GENERATE(soft_ze::Pace::on_demand, soft_ze::Pace::late)}};
  hetero::Buffer<int> cells{posed.device, 41};
  posed.list.fill(cells, 0);
  posed.list.fill(cells.subspan(0, 1), 7);
  for (std::size_t index = 0; index < 40; index += 2) {
    const auto both = [&](auto& list) {
      list.native(native_copy(cells.data() + index + 1, cells.data() + index));
      list.copy(cells.subspan(index + 2, 1), cells.subspan(index + 1, 1));
    };
    index < 20 ? both(posed.list) : posed.list.replay(posed.device.record(both));
  }
  CHECK(read(posed.list, cells) == Ints(41, 7));
}

TEST_CASE("a native function does not wait for the device, and lives until its commands have ended") {
  Posed posed{{.pace = soft_ze::Pace::held}};
  hetero::HostBuffer<int> cells{posed.device, 2};
  const auto token = std::make_shared<int>();
  posed.list.fill(cells.subspan(0, 1), 7);
  posed.list.native([token, copy = native_copy(&cells[1], cells.data())](auto list) { copy(list); });
  CHECK(eventually([] { return soft_ze::calls("zeCommandListAppendMemoryCopy") == 1; }));
  CHECK_FALSE(posed.list.record_event().wait_for(10ms));
  CHECK(token.use_count() == 2);
  soft_ze::set_pace(soft_ze::Pace::late);
  posed.list.synchronize();
  CHECK(cells[1] == 7);
  CHECK(token.use_count() == 1);
}

TEST_CASE("a native function's exception is a late failure, after what it had appended") {
  Posed posed{{.pace = soft_ze::Pace::on_demand}};
  hetero::HostBuffer<int> cells{posed.device, 2};
  posed.list.fill(cells.subspan(0, 1), 7);
  posed.list.native([copy = native_copy(&cells[1], cells.data())](auto list) {
    copy(list);
    throw std::domain_error{"mine"};
  });
  posed.list.fill(cells, 0);
  CHECK_THROWS_AS(posed.list.synchronize(), std::domain_error);
  CHECK(all_are(cells, 7));
}

TEST_CASE("a device that is lost under a native function fails the list once that has returned") {
  Posed posed{{.pace = soft_ze::Pace::held}};
  hetero::Buffer<int> cell{posed.device, 1};
  const auto returned = std::make_shared<std::atomic<bool>>(false);
  posed.list.fill(cell, 7);
  posed.list.native([returned](auto /*list*/) {
    soft_ze::lose_device();
    std::this_thread::sleep_for(20ms);
    *returned = true;
  });
  expect_error(Errc::device_lost, {}, [&] { posed.list.synchronize(); });
  CHECK(*returned);
}

}  // namespace test
