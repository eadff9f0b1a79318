#include <limits>

#include "support/conformance.hpp"

namespace test {

TEST_CASE("a counter's events finish exactly when their condition holds", "[counters]") {
  const Bench bench;
  constexpr auto most = std::numeric_limits<std::uint64_t>::max();
  const hetero::Counter counter{bench.device, 4};
  const std::vector events{
      counter.at_least(4),  counter.greater_than(4), counter.at_least(0x100),   counter.greater_than(0x10, 0xFF),
      counter.not_equal(4), counter.at_least(most),  counter.greater_than(most)};
  const auto finished = [&] {
    std::string result;
    std::ranges::transform(events, std::back_inserter(result),
                           [](const auto& event) { return event.ready() ? '1' : '0'; });
    return result;
  };
  CHECK(finished() == "1000000");
  counter.set(3);
  CHECK(finished() == "1000100");
  counter.add(0x100);
  CHECK(finished() == "1110100");
  counter.set(most);
  counter.add(2);
  CHECK(counter.value() == 1);
  CHECK(finished() == "1111110");
}

TEST_CASE("a list does not miss a value that lasts only a moment", "[counters]") {
  Bench bench;
  const hetero::Counter pulse{bench.device};
  bench.hold(bench.list);
  bench.list.wait(pulse.at_least(1));
  pulse.set(1);
  pulse.set(0);
  bench.release();
  CHECK(bench.list.record_event().wait_for(patience));
}

TEST_CASE("lists pass a token through a counter", "[counters]") {
  const Bench bench{{.workers = GENERATE(1U, 6U)}};
  constexpr std::uint32_t hops = 600;
  const auto kernel = kernels;
  const hetero::Counter turn{bench.device};
  hetero::HostBuffer<std::uint32_t> token{bench.device, 1};
  std::uint32_t expected = token[0] = 0;
  std::vector<hetero::CommandList<>> lists(20);
  std::ranges::generate(lists, [&] { return bench.device.create_command_list(); });
  for (std::uint32_t hop = 1; hop <= hops; ++hop) {
    auto& list = lists[hop % lists.size()];
    list.wait(turn.at_least(hop));
    list.launch(1, kernel.affine, 31U, hop, token);
    list.signal(hetero::add_to(turn, 1));
    expected = expected * 31 + hop;
  }
  turn.set(1);
  turn.greater_than(hops).wait();
  CHECK(token[0] == expected);
}

TEST_CASE("threads hand a turn round without losing a wake-up", "[counters]") {
  const Bench bench;
  constexpr std::size_t threads = 4;
  const hetero::Counter turn{bench.device};
  std::size_t guarded_by_turn = 0;
  on_threads(threads, [&](std::size_t thread) {
    for (std::size_t mine = thread; mine < 2000; mine += threads) {
      (void)turn.at_least(mine + 1);  // dropped while another thread may be finishing it
      turn.at_least(mine).wait();
      ++guarded_by_turn;
      turn.add(1);
    }
  });
  CHECK(guarded_by_turn == 2000);
}

TEST_CASE("a list held by a counter grows rather than block its producer", "[counters]") {
  Bench bench;
  constexpr std::uint64_t commands = 300'000;
  const hetero::Counter count{bench.device};
  bench.hold(bench.list);
  for (std::uint64_t i = 0; i < commands; ++i) {
    bench.list.signal(hetero::add_to(count, 1));
  }
  CHECK(count.value() == 0);
  bench.release();
  bench.list.synchronize();
  CHECK(count.value() == commands);
}

TEST_CASE("a counter that nobody can update fails its waiters", "[counters]") {
  Bench bench;
  auto waiter = bench.device.create_command_list();
  hetero::Counter counter{bench.device};
  const hetero::Event one = counter.at_least(1);
  const hetero::Event two = counter.at_least(2);
  waiter.wait(two);
  bench.hold(bench.list);
  bench.list.signal(hetero::add_to(counter, 1));
  counter = {};
  CHECK_FALSE(two.wait_for(2ms));
  bench.release();
  one.wait();
  expect_error(Errc::cancelled, {"last handle", "value 1", "counters.cpp"}, [&] { two.wait(); });
  expect_error(Errc::cancelled, {}, [&] { waiter.synchronize(); });
}

}  // namespace test
