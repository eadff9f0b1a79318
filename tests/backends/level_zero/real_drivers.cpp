// What Intel's drivers do that the specification does not prepare one for.
#include <hetero/backends/level_zero/detail/device.hpp>

#include "backends/level_zero/posed.hpp"

namespace test {

TEST_CASE("each profile of a real machine opens, with a GPU first") {
  const auto [machine, devices, fp64] = GENERATE(table<const char*, std::size_t, bool>(
      {{"laptop", 2, true}, {"two-cards", 2, true}, {"old-driver", 1, false}, {"new-driver", 1, true}}));
  Posed posed{{.machine = machine}};
  CHECK(posed.manager.device_count() == devices);
  CHECK(posed.device.properties().type == hetero::DeviceType::gpu);
  CHECK(posed.device.properties().fp64 == fp64);
  const Ints values{1, 2, 3};
  CHECK(read(posed.list, hetero::Buffer{posed.list, values}) == values);
}

TEST_CASE("a device that cannot answer a query does not take the others down") {
  const std::string function = GENERATE("zeDeviceGet", "zeContextCreate", "zeDeviceGetProperties",
                                        "zeDeviceGetComputeProperties", "zeDeviceGetMemoryProperties");
  const Posing posing{{.machine = "1.3 dg1 / 1.3 dg2"}};
  soft_ze::fail(function, ZE_RESULT_ERROR_UNKNOWN);
  const hetero::Manager<LevelZero> manager;
  CHECK(manager.device_count() == 1);
  CHECK(manager.device(0).properties().name == "Software dg2");
}

TEST_CASE("a broken NPU alone is no device, and no other error") {
  const Posing posing{{.machine = "1.3 npu"}};
  soft_ze::fail("zeContextCreate", ZE_RESULT_ERROR_UNKNOWN);
  expect_error(Errc::no_device, {"no Level Zero device"}, [] { hetero::Manager<LevelZero>{}; });
}

TEST_CASE("a copy from pageable memory reads what the commands before it wrote") {
  Posed posed{{.machine = "new-driver", .pace = soft_ze::Pace::on_demand}};
  Ints pageable(4);
  hetero::Buffer<int> first{posed.device, 4};
  hetero::Buffer<int> second{posed.device, 4};
  posed.list.fill(first, 7);
  posed.list.copy(pageable, first, {.width = 2, .height = 2});
  posed.list.copy(second, pageable);
  CHECK(read(posed.list, second) == Ints(4, 7));
}

TEST_CASE("a driver that blocks in a copy to pageable memory holds up neither the caller nor other lists") {
  Posed posed{{.machine = "new-driver", .pace = soft_ze::Pace::held}};
  Ints pageable(4);
  hetero::Buffer<int> buffer{posed.device, 4};
  posed.list.copy(pageable, buffer);
  CHECK(eventually([] { return soft_ze::calls("zeCommandListAppendMemoryCopy") == 1; }));
  auto other = posed.device.create_command_list();
  other.call([] { soft_ze::set_pace(soft_ze::Pace::late); });
  CHECK(posed.list.record_event().wait_for(60s));
}

TEST_CASE("a hung device is noticed, also by a driver that cannot be asked") {
  Posed posed{{.machine = GENERATE("new-driver", "old-driver")}};
  hetero::Buffer<int> buffer{posed.device, 4};
  soft_ze::hang_device();
  posed.list.fill(buffer, 1);
  expect_error(Errc::device_lost, {"0x70000001"}, [&] { (void)posed.list.record_event().wait_for(60s); });
  expect_error(Errc::device_lost, {}, [&] { posed.list.synchronize(); });
}

TEST_CASE("a wait ends on a driver whose queries never succeed") {
  Posed posed{{.machine = "1.3 dg1 capture"}};
  hetero::HostBuffer<int> cell{posed.device, 1};
  posed.list.fill(cell, 3);
  REQUIRE(posed.list.record_event().wait_for(60s));
  CHECK(cell[0] == 3);
}

TEST_CASE("a list that is never idle still lets the driver free its fill patterns") {
  Posed posed{{.machine = GENERATE("old-driver", "new-driver")}};
  hetero::Buffer<int> cell{posed.device, 1};
  for (int value = 1; value <= 3000; ++value) {
    posed.list.fill(cell, value);
  }
  CHECK(read(posed.list, cell) == Ints{3000});
}

TEST_CASE("a tick's length is not rounded, where the driver can say") {
  const auto [machine, nanoseconds] =
      GENERATE(table<const char*, double>({{"1.1 dg1", 83.0}, {"1.3 dg1", 1000.0 / 12}}));
  const Posed posed{{.machine = machine}};
  namespace detail = hetero::detail;
  const auto& device = detail::ze::Device::of(*detail::Access::state(posed.device, detail::Call{}));
  CHECK(std::abs(device.clock().nanoseconds_each - nanoseconds) < 1e-9);
}

TEST_CASE("a pair of devices is asked about once, when it is first used; and a refusal means staging") {
  const bool refused = GENERATE(false, true);
  Posed posed{{.machine = "1.3 dg2 dg2 dg2 dg2 peer"}};
  CHECK(soft_ze::calls("zeDeviceCanAccessPeer") == 0);
  if (refused) {
    soft_ze::fail("zeDeviceCanAccessPeer", ZE_RESULT_ERROR_UNKNOWN);
  }
  hetero::Buffer<int> there{posed.manager.device(1), 4};
  for (int value = 1; value <= 3; ++value) {
    posed.list.fill(there, value);
    CHECK(read(posed.list, there) == Ints(4, value));
  }
  CHECK(soft_ze::calls("zeDeviceCanAccessPeer") == 1);
}

}  // namespace test
