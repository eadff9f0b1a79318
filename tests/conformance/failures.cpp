#include <atomic>

#include "support/conformance.hpp"

namespace test {

inline constexpr auto explode = [] { throw Boom{}; };

TEST_CASE("a failed list skips commands until a synchronize has thrown", "[failures]") {
  Bench bench;
  auto& list = bench.list;
  hetero::HostBuffer<int> value{bench.device, 1};
  list.fill(value, 1);
  const hetero::Event before = list.record_event();
  list.call(explode);
  const hetero::Event failed = list.record_event();
  CHECK_THROWS_AS(failed.wait(), Boom);
  list.fill(value, 2);  // small, on an idle list
  const hetero::Event skipped = list.record_event();
  CHECK_THROWS_AS(list.synchronize(), Boom);
  CHECK(value[0] == 1);

  list.synchronize();
  list.record_event().wait();
  list.fill(value, 3);
  const hetero::Event between = list.record_event();
  list.call([] { throw 42; });  // NOLINT(misc-throw-by-value-catch-by-reference): any type must get through
  CHECK_THROWS_AS(list.synchronize(), int);
  CHECK(value[0] == 3);

  before.wait();
  between.wait();
  CHECK(failed.ready());
  CHECK_THROWS_AS(failed.wait_for(0s), Boom);
  CHECK_THROWS_AS(skipped.wait(), Boom);
}

TEST_CASE("a failure spreads through events and counters", "[failures]") {
  Bench bench;
  auto by_event = bench.device.create_command_list();
  auto by_counter = bench.device.create_command_list();
  const hetero::Counter counter{bench.device, 1};
  std::atomic<int> ran{0};
  bench.hold(bench.list);
  bench.list.call(explode);
  const hetero::Event failed = bench.list.record_event();
  by_event.wait(failed);
  by_event.call([&] { ++ran; });
  by_event.signal(hetero::add_to(counter, 1));
  by_counter.wait(counter.at_least(2));
  by_counter.call([&] { ++ran; });
  bench.release();
  CHECK_THROWS_AS(by_counter.synchronize(), Boom);
  CHECK(counter.value() == 1);
  counter.add(5);
  counter.at_least(1).wait();
  CHECK_THROWS_AS(counter.at_least(2).wait(), Boom);
  CHECK_THROWS_AS(hetero::wait_any({bench.gate.at_least(9), failed}), Boom);

  CHECK_THROWS_AS(bench.manager.synchronize(), Boom);
  bench.manager.synchronize();
  by_event.wait(failed);  // finished long ago
  by_event.call([&] { ++ran; });
  CHECK_THROWS_AS(bench.device.synchronize(), Boom);
  CHECK(ran == 0);
}

TEST_CASE("wait_all waits for every event before it throws", "[failures]") {
  Bench bench;
  auto slow = bench.device.create_command_list();
  bench.list.call(explode);
  slow.call([] { std::this_thread::sleep_for(10ms); });
  const std::vector events{bench.list.record_event(), slow.record_event()};
  CHECK_THROWS_AS(hetero::wait_all(events), Boom);
  CHECK(events[1].ready());
}

TEST_CASE("only a failure that nobody saw goes to the handler, once", "[failures]") {
  std::atomic<int> reports{0};
  Bench bench{{.on_failure = [&](const std::exception_ptr& failure) {
    try {
      std::rethrow_exception(failure);
    } catch (const Boom&) {
      ++reports;
    }
  }}};
  auto follower = bench.device.create_command_list();
  bench.list.call(explode);
  CHECK_THROWS_AS(bench.list.synchronize(), Boom);
  bench.list.call(explode);
  hetero::Event event = bench.list.record_event();
  follower.wait(event);
  follower = {};
  bench.list = {};
  CHECK(reports == 0);  // the event could still be waited for
  event = {};
  CHECK(reports == 1);
}

TEST_CASE("each synchronize of a device throws one failure, until none is left", "[failures]") {
  Bench bench;
  auto second = bench.device.create_command_list();
  bench.list.call(explode);
  second.call([] { throw std::domain_error{"another"}; });
  CHECK_THROWS_AS(bench.device.synchronize(), Boom);
  bench.list.synchronize();
  CHECK_THROWS_AS(bench.device.synchronize(), std::domain_error);
  second.synchronize();
}

TEST_CASE("failures that no event can ask for are not kept", "[failures]") {
  Bench bench;
  const auto token = std::make_shared<int>();
  const bool by_manager = GENERATE(true, false);
  for (int round = 0; round < 20; ++round) {
    bench.list.call([&] { throw std::shared_ptr{token}; });
    CHECK_THROWS(by_manager ? bench.manager.synchronize() : bench.list.synchronize());
  }
  CHECK(token.use_count() < 10);
}

TEST_CASE("another thread's synchronize does not take a failure from the list's user", "[failures]") {
  Bench bench;
  hetero::HostBuffer<int> value{bench.device, 1};
  value[0] = 0;
  bench.list.call(explode);
  bench.list.fill(value, 1);
  int thrown = 0;
  on_threads(1, [&](std::size_t /*index*/) {
    for (int attempt = 0; attempt < 3; ++attempt) {
      thrown += throws([&] { bench.manager.synchronize(); }) ? 1 : 0;
    }
  });
  CHECK(thrown == 1);
  bench.list.fill(value, 2);
  const bool by_list = GENERATE(true, false);
  CHECK_THROWS_AS(by_list ? bench.list.synchronize() : bench.device.synchronize(), Boom);
  CHECK(value[0] == 0);
  bench.list.fill(value, 3);
  bench.list.synchronize();
  CHECK(value[0] == 3);
}

TEST_CASE("a thread that has been thrown a list's failure can take the list over", "[failures]") {
  Bench bench;
  on_threads(1, [&](std::size_t /*index*/) { bench.list.call(explode); });
  CHECK_THROWS_AS(bench.manager.synchronize(), Boom);
  Words words(3);
  bench.list.fill(words, 7);
  bench.list.synchronize();
  CHECK(all_are(words, 7U));
}

TEST_CASE("an exception that only carries device_lost does not lose the device", "[failures]") {
  Bench bench;
  bench.list.call([] { throw hetero::Error{Errc::device_lost, "of another Manager"}; });
  expect_error(Errc::device_lost, {"another"}, [&] { bench.list.synchronize(); });
  Words words(3);
  bench.list.fill(words, 7);
  bench.list.synchronize();
  CHECK(all_are(words, 7U));
}

}  // namespace test
