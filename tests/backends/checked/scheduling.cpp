#include <atomic>
#include <filesystem>
#include <fstream>
#include <hetero/detail/list/timeline.hpp>
#include <hetero/dma.hpp>
#include <set>

#include "backends/checked/fixture.hpp"
#include "support/environment.hpp"

namespace test {
namespace {

/// The order in which three lists ran their kernels' items, and an endpoint its transfers.
std::string run_order(const Options& options) {
  Stage s{options};
  auto c = s.device.create_command_list();
  std::string order;
  for (int round = 0; round < 4; ++round) {
    s.a.launch(3, [&](hetero::Index i) { order += static_cast<char>('0' + i); });
    s.b.launch(1, [&](hetero::Index /*i*/) { order += 'b'; });
    c.launch(1, [&](hetero::Index /*i*/) { order += 'c'; });
  }
  s.manager.synchronize();

  const hetero::dma::Domain domain{s.device, {.store_bytes = 8}};
  auto endpoint = domain.create_endpoint();
  const hetero::Counter last{s.device};
  const std::vector<char> one(1);
  for (std::size_t index = 0; index < 8; ++index) {
    endpoint.iput(domain.effective(0, {index}), one, {.then = hetero::set_to(last, index)});
  }
  endpoint.quiet();
  return order + std::to_string(last.value());
}

/// How many of the process's threads are not the library's. A sanitizer may have one of its own.
/// The library's threads, or else the others. A thread that has not run yet has no name of the library's.
std::size_t count_threads(bool of_library) {
  std::size_t count = 0;
  for (const auto& thread : std::filesystem::directory_iterator{"/proc/self/task"}) {
    std::string name;
    std::ifstream{thread.path() / "comm"} >> name;
    count += !name.empty() && name.starts_with("hetero-") == of_library ? 1U : 0U;
  }
  return count;
}

}  // namespace

TEST_CASE("work runs as late as it may, and ready advances it", "[checked]") {
  std::atomic<int> on_a{0};
  std::atomic<int> on_b{0};
  Stage s{seeded(GENERATE(0U, 1U, 2U))};
  s.a.launch(1, [&](hetero::Index /*i*/) { ++on_a; });
  const hetero::Event first = s.a.record_event();
  s.a.launch(1, [&](hetero::Index /*i*/) { ++on_a; });
  s.b.launch(1, [&](hetero::Index /*i*/) { ++on_b; });
  std::this_thread::sleep_for(150ms);
  CHECK(on_a + on_b == 0);
  first.wait();
  CHECK(on_a == 1);
  CHECK(on_b == 0);
  const hetero::Event second = s.b.record_event();
  CHECK(eventually([&] { return second.ready(); }));
  CHECK(on_a == 1);
  CHECK(on_b == 1);
}

TEST_CASE("the seed alone decides the order", "[checked]") {
  std::set<std::string> list_orders;
  std::set<char> last_transfers;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    const std::string order = run_order(seeded(seed));
    REQUIRE(run_order(seeded(seed)) == order);
    list_orders.insert(order.substr(0, order.size() - 1));
    last_transfers.insert(order.back());
  }
  CHECK(list_orders.size() > seeds / 2);
  CHECK(last_transfers.size() > 3);
}

TEST_CASE("HETERO_SEED is the seed, unless the option is set", "[checked]") {
  const std::string five = run_order(seeded(5));
  const std::string six = run_order(seeded(6));
  REQUIRE(five != six);
  {
    const ScopedVariable seed{"HETERO_SEED", "5"};
    CHECK(run_order({}) == five);
    CHECK(run_order(seeded(6)) == six);
  }
  for (const char* bad : {"five", "-1", "5x", " 5", "18446744073709551616"}) {
    const ScopedVariable seed{"HETERO_SEED", bad};
    expect_error(Errc::invalid_argument, {"HETERO_SEED", bad}, [] { hetero::Manager<hetero::Checked>{}; });
  }
}

TEST_CASE("a transfer runs without a wait, but not at once", "[checked]") {
  const Stage s{seeded(0)};
  const hetero::dma::Domain domain{s.device, {.store_bytes = 4}};
  auto endpoint = domain.create_endpoint();
  std::vector<int> value{1};
  const hetero::Event got = endpoint.iget(value, domain.effective(0, {}));
  // Unlike `ready`, this does not advance the device.
  const hetero::detail::Point& point = hetero::detail::Access::state(got, hetero::detail::Call{"test", {}});
  CHECK(point.timeline);
  CHECK(eventually([&] { return point.reached(); }));
  CHECK(value[0] == 0);
}

TEST_CASE("a wait that nothing can end is a deadlock", "[checked]") {
  const int kind = GENERATE(0, 1, 2);
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    Stage s{{.seed = seed, .deadlock_timeout = 50ms}};
    const hetero::Counter first{s.device};
    const hetero::Counter second{s.device};
    const std::string line = "scheduling.cpp:" + std::to_string(__LINE__ + 1);
    s.a.wait(first.at_least(1));
    s.a.signal(hetero::add_to(second, 1));
    s.b.wait(second.at_least(1));
    s.b.signal(hetero::add_to(first, 1));
    const auto wait = [&] {
      if (kind == 0) {
        s.a.synchronize();
      } else if (kind == 1) {
        second.at_least(1).wait();
      } else {
        hetero::wait_any({s.a.record_event(), s.b.record_event()});
      }
    };
    expect_error(Errc::deadlock, {"held by the wait", line}, wait);
    CHECK_FALSE(second.at_least(1).wait_for(1ms));
    first.set(1);
    wait();
  }
}

TEST_CASE("a deadlock is reported at once only if no other thread could end it", "[checked]") {
  const auto wait_with_helper = [](std::chrono::milliseconds timeout, bool helps) {
    const Stage s{{.deadlock_timeout = timeout}};
    const hetero::Counter gate{s.device};
    const std::jthread helper{[&](const std::stop_token& stop) {
      std::this_thread::sleep_for(60ms);
      gate.set(helps ? 1 : 0);
      eventually([&] { return stop.stop_requested(); });
    }};
    gate.at_least(1).wait();
  };
  wait_with_helper(patience, true);
  expect_error(Errc::deadlock, {"ms, and no other thread"}, [&] { wait_with_helper(20ms, false); });

  const Stage s{{.workers = 1, .deadlock_timeout = 1s}};
  const hetero::Counter gate{s.device};
  const auto wait = [&] { gate.at_least(1).wait(); };
  expect_error(Errc::deadlock, {"no other thread"}, wait);
  REQUIRE(eventually([] { return count_threads(true) == 3; }));  // the timers', the worker and the device's
  expect_error(Errc::deadlock, {count_threads(false) == 1 ? "there is no other thread" : " ms"}, wait);
  expect_error(Errc::invalid_argument, {"deadlock_timeout"}, [] { Stage{{.deadlock_timeout = 0s}}; });
}

TEST_CASE("slow work is no deadlock", "[checked]") {
  Stage s{{.deadlock_timeout = 1ms}};
  const hetero::Counter done{s.device};
  s.a.call([] { std::this_thread::sleep_for(150ms); });
  s.a.launch(1, [&](hetero::Index /*i*/) {
    std::this_thread::sleep_for(50ms);
    done.add(1);
  });
  CHECK_NOTHROW(done.at_least(1).wait());
}

TEST_CASE("the nth allocation can be made to fail", "[checked]") {
  const Stage s{{.fail_allocation = 3}};
  CHECK(hetero::Buffer<int>{s.device, 10}.size() == 10);
  const hetero::HostBuffer<int> second{s.device, 10};
  expect_error(Errc::out_of_memory, {"allocation 3", "40 bytes"}, [&] { hetero::Buffer<int>{s.device, 10}; });
  CHECK(s.device.memory_stats().in_use == 0);
  CHECK(hetero::Buffer<int>{s.device, 10}.size() == 10);
}

TEST_CASE("the device can be lost at the nth command", "[checked]") {
  Stage s{{.devices = 2, .lose_device_at = 3}};
  hetero::HostBuffer<int> value{s.device, 1};
  s.a.fill(value, 1);
  s.a.launch(1, increment, value);
  const hetero::Event before = s.a.record_event();
  s.a.launch(1, increment, value);
  before.wait();
  expect_error(Errc::device_lost, {"command 3", "scheduling.cpp"}, [&] { s.a.synchronize(); });
  expect_error(Errc::device_lost, {}, [&] { s.a.synchronize(); });
  s.b.fill(value, 9);
  expect_error(Errc::device_lost, {}, [&] { s.b.synchronize(); });
  expect_error(Errc::device_lost, {}, [&] { hetero::Buffer<int>{s.device, 1}; });
  auto other = s.manager.device(1).create_command_list();
  CHECK(read(other, value) == std::vector{2});
}

}  // namespace test
