#include <atomic>
#include <latch>
#include <memory>

#include "support/conformance.hpp"

namespace test {

TEST_CASE("work proceeds while the caller does something else", "[events]") {
  Bench bench;
  hetero::Buffer<int> buffer{bench.device, mib};
  std::atomic<std::thread::id> ran_on;
  bench.list.fill(buffer, 1);
  bench.list.call([&] { ran_on = std::this_thread::get_id(); });
  CHECK(eventually([&] { return ran_on.load() != std::thread::id{}; }));
  CHECK(ran_on.load() != std::this_thread::get_id());
}

TEST_CASE("an event orders lists, also across devices and managers", "[events]") {
  Bench bench{{.devices = 2}};
  const Bench stranger;
  const auto devices = {bench.device, bench.manager.device(bench.manager.device_count() - 1), stranger.device};
  auto other = devices.begin()[GENERATE(0, 1, 2)].create_command_list();
  const bool held = GENERATE(true, false);
  Words middle(300'000);
  Words result(middle.size());
  if (held) {
    bench.hold(bench.list);
  }
  bench.list.fill(middle, 9);
  const hetero::Event filled = bench.list.record_event();
  other.wait(filled);
  other.copy(result, middle);
  if (held) {
    CHECK_FALSE(other.record_event().wait_for(2ms));
    CHECK_FALSE(filled.ready());
    bench.release();
  }
  other.synchronize();
  CHECK(filled.wait_for(patience));
  CHECK(all_are(result, 9U));
}

TEST_CASE("an event does not wait for later commands", "[events]") {
  Bench bench;
  hetero::Buffer<int> buffer{bench.device, mib};
  bench.list.fill(buffer, 1);
  const hetero::Event filled = bench.list.record_event();
  bench.hold(bench.list);
  filled.wait();
  CHECK_FALSE(bench.list.record_event().ready());
}

TEST_CASE("any duration is a valid timeout", "[events]") {
  Bench bench;
  const hetero::Event event = bench.gate.at_least(1);
  CHECK_FALSE(event.wait_for(0s));
  CHECK_FALSE(event.wait_for(std::chrono::hours::min()));
  const auto start = std::chrono::steady_clock::now();
  CHECK_FALSE(event.wait_for(0.005s));
  CHECK(std::chrono::steady_clock::now() - start >= 5ms);
  bench.list.call([] { std::this_thread::sleep_for(5ms); });
  bench.list.signal(hetero::set_to(bench.gate, 1));
  CHECK(event.wait_for(std::chrono::hours::max()));
}

TEST_CASE("the host waits for all or any of several events", "[events]") {
  Bench bench;
  const hetero::Counter counter{bench.device};
  const std::vector events{counter.at_least(3), counter.at_least(1), counter.at_least(2)};
  const auto add_soon = [&](std::uint64_t amount) {
    bench.list.call([] { std::this_thread::sleep_for(3ms); });
    bench.list.signal(hetero::add_to(counter, amount));
  };
  add_soon(1);
  CHECK(hetero::wait_any(events) == 1);
  CHECK(hetero::wait_any({events[0], hetero::Event{}}) == 1);
  add_soon(1);
  add_soon(1);
  hetero::wait_all(events);
  CHECK(counter.value() == 3);
  hetero::wait_all({});
  expect_error(Errc::invalid_argument, {"wait_any"}, [] { hetero::wait_any({}); });
}

TEST_CASE("the time between two points covers the work between them", "[events]") {
  Bench bench{{.devices = 2}};
  const auto host_start = std::chrono::steady_clock::now();
  const hetero::Timestamp start = bench.list.record_time();
  bench.list.call([] { std::this_thread::sleep_for(10ms); });
  const hetero::Timestamp end = bench.list.record_time();
  const std::chrono::nanoseconds between = hetero::elapsed(start, end);
  CHECK(between >= 9ms);
  CHECK(between <= std::chrono::steady_clock::now() - host_start + 1ms);
  CHECK(hetero::elapsed(end, start) == -between);
  CHECK(end.event().ready());
  auto far = bench.manager.device(1).create_command_list();
  expect_error(Errc::invalid_argument, {"two devices"}, [&] { (void)hetero::elapsed(start, far.record_time()); });
}

TEST_CASE("a device synchronizes its own lists, and a manager all", "[events]") {
  Bench bench{{.devices = 2}};
  auto second = bench.device.create_command_list();
  auto far = bench.manager.device(1).create_command_list();
  std::atomic<int> calls{0};
  bench.hold(far);
  for (auto* list : {&bench.list, &second, &far}) {
    list->call([&] {
      std::this_thread::sleep_for(2ms);
      ++calls;
    });
  }
  bench.device.synchronize();
  CHECK(calls == 2);
  bench.release();
  bench.manager.synchronize();
  CHECK(calls == 3);
}

TEST_CASE("blocked host functions hold no worker", "[events]") {
  Bench bench{{.workers = 1}};
  std::latch all_here{9};
  std::vector<hetero::CommandList<>> lists;
  for (int i = 0; i < 8; ++i) {
    lists.emplace_back(bench.device.create_command_list()).call([&, move_only = std::make_unique<int>()] {
      all_here.arrive_and_wait();
    });
  }
  hetero::Buffer<int> buffer{bench.device, mib};
  bench.list.fill(buffer, 1);
  CHECK(bench.list.record_event().wait_for(patience));
  all_here.arrive_and_wait();
}

TEST_CASE("a host function may not wait for queued work", "[events]") {
  Bench bench;
  auto held = bench.device.create_command_list();
  bench.hold(held);
  const hetero::Event event = held.record_event();
  const auto refused = [&](auto action) {
    bench.list.call(action);
    expect_error(Errc::invalid_state, {"must not wait"}, [&] { bench.list.synchronize(); });
  };
  refused([&] { event.wait(); });
  refused([&] { event.wait_for(1s); });
  refused([&] { hetero::wait_any({event}); });
  refused([&] { hetero::wait_all({event}); });
  refused([&] { held.synchronize(); });
  refused([&] { bench.manager.synchronize(); });
  bool finished = true;
  bench.list.call([&] { finished = event.ready() || event.wait_for(0s); });
  bench.list.synchronize();
  CHECK_FALSE(finished);
}

}  // namespace test
