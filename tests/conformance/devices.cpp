#include <utility>

#include "support/conformance.hpp"

namespace test {

// Otherwise a run that was meant for a GPU would pass on the CPU if its driver were not found.
TEST_CASE("the first device is a GPU", "[devices][not-on-cpu][not-on-checked]") {
  CHECK(open({}).device(0).properties().type == hetero::DeviceType::gpu);
}

TEST_CASE("the drivers list every device once", "[devices]") {
  const hetero::Manager<> manager = open({.devices = 2});
  REQUIRE(manager.device_count() >= 2);
  std::size_t seen = 0;
  for (const hetero::Driver<>& driver : manager.drivers()) {
    CHECK_FALSE(driver.name().empty());
    for (const auto& device : driver.devices()) {
      CHECK(device == manager.device(device.index()));
      CHECK_FALSE(device.properties().name.empty());
      CHECK(device.properties().compute_units > 0);
      CHECK(device.memory_stats().capacity == device.properties().memory);
      ++seen;
    }
  }
  CHECK(seen == manager.device_count());
  CHECK(manager.device(0) != manager.device(1));
  CHECK(manager.device(1).create_command_list().device() == manager.device(1));
}

TEST_CASE("a wrong index is an error that names the call and its line", "[devices]") {
  const hetero::Manager<> manager = open({});
  const std::string line = "devices.cpp:" + std::to_string(__LINE__ + 1);
  expect_error(Errc::out_of_range, {"device", "77", line}, [&] { manager.device(77); });
  expect_error(Errc::out_of_range, {"drivers", "77", "devices.cpp"}, [&] { manager.drivers()[77]; });
  expect_error(Errc::out_of_range, {"devices", "77"}, [&] { manager.drivers()[0].devices()[77]; });
  expect_error(Errc::invalid_argument, {"1000000", "8192"}, [] { open({.workers = 1'000'000}); });
}

TEST_CASE("empty and moved-from objects refuse to be used", "[devices]") {
  Bench bench;
  const auto refuses = [](auto object, auto use) {
    auto taken = std::move(object);
    // NOLINTNEXTLINE(bugprone-use-after-move): that use is under test
    expect_error(Errc::invalid_state, {"moved from"}, [&] { use(object); });
    use(taken);
  };
  auto& list = bench.list;
  refuses(bench.manager, [](auto& manager) { manager.synchronize(); });
  refuses(bench.manager.drivers()[0], [](auto& driver) { driver.devices(); });
  refuses(bench.device, [](auto& device) { hetero::Buffer<int>{device, 1}; });
  refuses(bench.device.create_command_list(), [](auto& other) { other.synchronize(); });
  refuses(hetero::Buffer<int>{bench.device, 4}, [&](auto& buffer) { list.fill(buffer, 1); });
  refuses(hetero::HostBuffer<int>{bench.device, 4}, [&](auto& buffer) { list.fill(buffer, 1); });
  refuses(hetero::Counter{bench.device}, [](auto& counter) { counter.add(1); });
  refuses(hetero::set_to(bench.gate, 0), [&](auto& update) { list.signal(update); });
  refuses(list.record_event(), [&](auto& event) { list.wait(event); });
  refuses(list.record_time(), [](auto& time) { (void)hetero::elapsed(time, time); });
  refuses(bench.device.record([](auto& /*recorder*/) {}), [&](auto& recording) { list.replay(recording); });
  list.synchronize();

  CHECK_FALSE(hetero::Device<>{});
  CHECK_FALSE(hetero::Driver<>{});
  CHECK_FALSE(hetero::CommandList<>{});
  CHECK_FALSE(hetero::Recording<>{});
  CHECK_FALSE(hetero::Buffer<int>{});
  CHECK_FALSE(hetero::Counter{});
  CHECK(hetero::Event{}.ready());
}

TEST_CASE("a buffer of another manager is refused", "[devices]") {
  Bench ours;
  Bench theirs;
  hetero::Buffer<std::uint32_t> own{ours.device, 8};
  hetero::Buffer<std::uint32_t> alien{theirs.device, 8};
  const auto refused = [](auto action) { expect_error(Errc::invalid_argument, {"another Manager"}, action); };
  refused([&] { ours.list.fill(alien, 1); });
  refused([&] { ours.list.copy(own, alien); });
  refused([&] { ours.list.copy(alien.subspan(0), own, {.width = 1}); });
  refused([&] { ours.list.launch(8, kernels.add, own, alien); });
  refused([&] { ours.list.replay(theirs.device.record([](auto& /*recorder*/) {})); });
  ours.list.fill(own, 3);
  CHECK(read(ours.list, own) == Words(8, 3));
}

}  // namespace test
