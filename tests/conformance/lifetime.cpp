#include <array>
#include <atomic>
#include <functional>
#include <hetero/detail/core/pageable_block.hpp>
#include <memory>
#include <optional>

#include "support/conformance.hpp"

namespace test {

TEST_CASE("a command keeps its buffers alive, whole or as spans", "[lifetime]") {
  Bench bench;
  constexpr std::size_t size = 1000;
  Words result(size);
  bench.hold(bench.list);
  {
    hetero::HostBuffer<std::uint32_t> pinned{bench.device, size};
    hetero::SharedBuffer<std::uint32_t> shared{bench.device, size};
    hetero::Buffer<std::uint32_t> buffer{bench.device, size};
    std::ranges::fill(pinned, 2);
    std::ranges::fill(shared, 3);
    bench.list.copy(buffer.subspan(0), std::span{pinned});
    bench.list.launch(size, kernels.add, buffer, shared.subspan(0));
    bench.list.copy(result, buffer);
  }
  CHECK(bench.device.memory_stats().in_use == 8 * size);
  CHECK(bench.device.pinned_stats().in_use == 4 * size);
  hetero::HostBuffer<std::uint32_t> would_reuse_the_block{bench.device, size};
  std::ranges::fill(would_reuse_the_block, 99);
  bench.release();
  bench.list.synchronize();
  CHECK(all_are(result, 5U));
  CHECK(bench.device.memory_stats().in_use == 0);
}

TEST_CASE("objects can be destroyed in any order", "[lifetime]") {
  std::mt19937_64 random{3};
  for (int round = 0; round < 40; ++round) {
    Words result(50'000);
    std::optional<hetero::Manager<>> manager{open({})};
    auto device = manager->device(0);
    auto list = device.create_command_list();
    hetero::Buffer<std::uint32_t> buffer{device, result.size()};
    hetero::Counter counter{device};
    auto recording = device.record([&](auto& recorder) { recorder.fill(buffer, 6); });
    list.replay(recording);
    list.copy(result, buffer);
    list.signal(hetero::add_to(counter, 1));
    hetero::Event event = list.record_event();
    const hetero::Event done = counter.at_least(1);
    std::array<std::function<void()>, 7> endings{
        [&] { manager.reset(); }, [&] { device = {}; },    [&] { list = {}; }, [&] { buffer = {}; },
        [&] { counter = {}; },    [&] { recording = {}; }, [&] { event = {}; }};
    std::ranges::shuffle(endings, random);
    for (const auto& end : endings) {
      end();
    }
    REQUIRE(done.wait_for(0s));
    REQUIRE(all_are(result, 6U));
  }
}

TEST_CASE("destroying a list cancels what waits for a counter, and waits for the rest", "[lifetime]") {
  std::atomic<int> reports{0};
  Bench bench{{.on_failure = [&](const std::exception_ptr& /*failure*/) { ++reports; }}};
  const hetero::Counter after{bench.device};
  int ran = 0;
  auto doomed = bench.device.create_command_list();
  doomed.call([&] {
    std::this_thread::sleep_for(3ms);
    ran += 1;
  });
  if (GENERATE(true, false)) {
    bench.hold(doomed);
  } else {
    bench.list.call([] { std::this_thread::sleep_for(10ms); });
    bench.hold(bench.list);
    doomed.wait(bench.list.record_event());
  }
  doomed.call([&] { ran += 10; });
  doomed.signal(hetero::add_to(after, 1));
  const hetero::Event event = doomed.record_event();
  doomed = {};
  CHECK(ran == 1);
  expect_error(Errc::cancelled, {"destroyed"}, [&] { event.wait(); });
  expect_error(Errc::cancelled, {}, [&] { after.at_least(1).wait(); });
  bench.list = {};
  CHECK(reports == 0);
}

TEST_CASE("work that is dropped unrun is reported once, unless that is seen or an exception unwinds", "[lifetime]") {
  enum class Case { unseen, seen, unwinding, no_work, counter_gone };
  const Case which = GENERATE(Case::unseen, Case::seen, Case::unwinding, Case::no_work, Case::counter_gone);
  CAPTURE(which);
  std::vector<std::exception_ptr> reports;
  {
    Bench bench{{.on_failure = [&](const std::exception_ptr& failure) { reports.push_back(failure); }}};
    hetero::Event end;
    const bool threw = throws([&] {
      auto list = bench.device.create_command_list();
      list.wait(which == Case::counter_gone ? hetero::Counter{bench.device}.at_least(1) : bench.gate.at_least(1));
      for (int call = 0; call < (which == Case::no_work ? 0 : 2); ++call) {
        list.call([] {});
      }
      end = list.record_event();
      if (which == Case::unwinding) {
        throw Boom{};
      }
    });
    CHECK(threw == (which == Case::unwinding));
    if (which == Case::seen) {
      expect_error(Errc::cancelled, {}, [&] { end.wait(); });
    }
  }
  REQUIRE(reports.size() == (which == Case::unseen || which == Case::counter_gone ? 1 : 0));
  for (const std::exception_ptr& report : reports) {
    expect_error(Errc::cancelled, {"lifetime.cpp"}, [&] { std::rethrow_exception(report); });
  }
}

TEST_CASE("a list that waits for ordinary work is not cancelled", "[lifetime]") {
  Bench bench;
  bool ran = false;
  bench.list.call([] { std::this_thread::sleep_for(10ms); });
  {
    auto list = bench.device.create_command_list();
    list.wait(bench.list.record_event());
    list.call([&] { ran = true; });
  }
  CHECK(ran);
}

TEST_CASE("a host function can destroy its own list and the last handle of its manager", "[lifetime]") {
  auto manager_alive = std::make_shared<int>();
  const std::weak_ptr watch = manager_alive;
  auto bench = std::make_shared<Bench>(
      Setup{.on_failure = [token = std::move(manager_alive)](const std::exception_ptr& /*failure*/) {}});
  const hetero::Counter gate = bench->gate;
  std::atomic<bool> later_command_ran{false};
  bench->hold(bench->list);
  bench->list.call([bench]() mutable { bench.reset(); });
  bench->list.call([&] { later_command_ran = true; });
  bench.reset();
  gate.set(1);
  CHECK(eventually([&] { return watch.expired(); }));
  CHECK(later_command_ran);
}

TEST_CASE("a deferred wait has happened by the time the outer list is gone", "[lifetime]") {
  bool ran = false;
  {
    Bench bench;
    bench.list.call([&] {
      bench.device.create_command_list().call([&] {
        std::this_thread::sleep_for(20ms);
        ran = true;
      });
    });
  }
  CHECK(ran);
}

TEST_CASE("a closure is destroyed before its wait returns", "[lifetime]") {
  Bench bench;
  const auto token = std::make_shared<int>();
  bench.list.call([token] {});
  bench.list.call([token, too_large_for_the_queue = std::array<char, 50'000>{}] { return too_large_for_the_queue[0]; });
  bench.list.synchronize();
  CHECK(token.use_count() == 1);
}

TEST_CASE("commands keep a layer's pageable block alive, and then let go of it", "[lifetime]") {
  Bench bench;
  auto owner = std::make_shared<Words>(100'000);
  const std::weak_ptr watcher = owner;
  const std::span memory{*owner};
  hetero::Buffer<std::uint32_t> on_device{bench.device, memory.size()};
  const hetero::detail::Call call{"test", {}};
  auto block = hetero::detail::adopt_pageable(*hetero::detail::Access::state(bench.device, call),
                                              std::as_writable_bytes(memory), std::move(owner), call);
  bench.hold(bench.list);
  bench.list.fill(memory, 5);
  bench.list.copy(on_device, memory);
  block = nullptr;
  CHECK(!watcher.expired());
  bench.release();
  CHECK(all_are(read(bench.list, on_device), 5U));
  CHECK(watcher.expired());
}

TEST_CASE("a long run of copies keeps each of its buffers alive until it has finished", "[lifetime]") {
  Bench bench;
  const Words values = random_values<std::uint32_t>(20'000);
  hetero::Buffer last{bench.list, values};
  for (int round = 0; round < 40; ++round) {
    hetero::Buffer<std::uint32_t> next{bench.device, values.size()};
    for (int repeat = 0; repeat <= round % 3; ++repeat) {
      bench.list.copy(next, last);
    }
    last = std::move(next);
  }
  CHECK(same(read(bench.list, last), values));
  CHECK(bench.device.memory_stats().in_use == last.size_bytes());
}

}  // namespace test
