#include <latch>
#include <memory>

#include "dpa/fixture.hpp"

namespace test {
namespace {

dpa::Task add_after(hetero::Event event, hetero::Counter sum, std::uint64_t amount) {
  co_await event;
  sum.add(amount);
}

dpa::Task fail_after(hetero::Event event) {
  co_await event;
  throw Boom{};
}

}  // namespace

TEST_CASE("options can be returned, stored and changed, and let go of what they hold", "[dpa]") {
  DpaBench bench;
  hetero::Counter done = bench.counter();
  const auto launch_options = [&] {
    return dpa::LaunchOptions{
        .after = bench.gate.at_least(1), .then = hetero::add_to(done, 1), .name = std::string(40, 'k')};
  };
  const auto work_options = [&] {
    return hetero::WorkOptions{.after = done.at_least(1), .then = hetero::add_to(done, 10)};
  };
  const std::string long_name(40, 'n');
  Words to(1);
  const Words from{7};
  const dma::Mapping mapping = bench.context.domain().map(to);
  auto endpoint = bench.context.domain().create_endpoint();
  {
    const std::vector launches(2, launch_options());
    std::vector<hetero::WorkOptions> puts{work_options(), work_options()};
    puts[1] = puts[0];
    puts[1].after = done.at_least(11);
    CHECK(launches[1].name == std::string(40, 'k'));
    bench.context.launch(launches[1], [&](Self self) -> dpa::Task {
      // GCC 12 destroys the members of each of these aggregates twice.
      co_await bench.context.launch(
          {.after = bench.gate.at_least(1), .then = hetero::add_to(done, 0), .name = long_name}, [](Self /*self*/) {});
      co_await bench.context.domain().create_endpoint().iput(mapping.address(), std::span{from}.first(self.rank()),
                                                             {.then = hetero::add_to(done, 0)});
    });
    for (const hetero::WorkOptions& options : puts) {
      endpoint.iput(mapping.address(), from, options);
    }
  }
  CHECK_FALSE(done.at_least(1).wait_for(2ms));
  bench.release();
  done.at_least(21).wait();
  CHECK(to == from);
  // An update that had leaked would keep the counter awaitable.
  bench.context.synchronize();
  endpoint.quiet();
  const hetero::Event never = std::exchange(done, {}).at_least(22);
  expect_error(Errc::cancelled, {"last handle"}, [&] { never.wait_for(patience); });
}

TEST_CASE("a layer's work that is dropped unrun is reported, unless an exception unwinds", "[dpa]") {
  const bool unwinds = GENERATE(false, true);
  std::atomic<int> reports{0};
  {
    const Bench bench{{.on_failure = [&](const std::exception_ptr& /*failure*/) { ++reports; }}};
    const Words from{7};
    CHECK(unwinds == throws([&] {
            const dpa::Context context{bench.device};
            const dma::Domain domain{bench.device};
            auto endpoint = domain.create_endpoint();
            context.launch({.after = bench.gate.at_least(1)}, [](Self /*self*/) {});
            endpoint.iput(domain.effective(0, {0}), from, {.after = bench.gate.at_least(1)});
            const dpa::AsyncOps only_waits{context};
            const dpa::AsyncOps copies{context};
            Words pair(2);
            const dma::Mapping mapping = context.domain().map(pair);
            only_waits.wait(bench.gate.at_least(1));
            copies.wait(bench.gate.at_least(1));
            copies.copy(mapping.extent(0, 4), mapping.extent(1, 4));
            if (unwinds) {
              throw Boom{};
            }
          }));
  }
  CHECK(reports == (unwinds ? 0 : 3));
}

TEST_CASE("a launch starts after its event, runs each rank once, and then signals", "[dpa]") {
  DpaBench bench{{.workers = GENERATE(1U, 5U)}};
  const std::size_t threads = GENERATE(0U, 1U, 1000U);
  const hetero::Counter done = bench.counter();
  std::vector<std::size_t> runs(threads);
  const auto token = std::make_shared<int>();
  const hetero::Event end =
      bench.context.launch({.threads = threads, .after = bench.gate.at_least(1), .then = hetero::add_to(done, 7)},
                           [&, token](Self self) { runs[self.rank()] += self.size(); });
  CHECK_FALSE(end.wait_for(2ms));
  CHECK(all_are(runs, 0U));
  bench.release();
  bench.context.synchronize();
  CHECK(end.ready());
  CHECK(done.value() == 7);
  CHECK(all_are(runs, threads));
  CHECK(token.use_count() == 1);
  expect_error(Errc::invalid_argument, {"1048576"},
               [&] { bench.context.launch({.threads = bench.context.limits().max_threads + 1}, [](Self) {}); });
}

TEST_CASE("16,384 threads wait at once, and pass a token in order", "[dpa]") {
  const DpaBench bench{{.workers = GENERATE(1U, 7U)}};
  constexpr std::size_t threads = 16'384;
  const hetero::Counter arrived = bench.counter();
  const hetero::Counter turn = bench.counter();
  std::vector<std::size_t> order;
  const hetero::Event end = bench.context.launch({.threads = threads}, [&](Self self) -> dpa::Task {
    arrived.add(1);
    co_await turn.at_least(threads - self.rank());
    order.push_back(self.rank());
    turn.add(1);
  });
  REQUIRE(arrived.at_least(threads).wait_for(patience));
  CHECK(order.empty());
  turn.add(1);
  end.wait();
  CHECK(order.size() == threads);
  CHECK(std::ranges::is_sorted(order, std::greater{}));
}

TEST_CASE("a kernel awaits transfers, lists, launches and tasks", "[dpa]") {
  DpaBench bench{{.workers = 1}};
  const dma::Domain domain{bench.device, {.store_bytes = mib, .device_stores = true}};
  const hetero::Counter sum = bench.counter();
  const Bytes out = random_values<std::uint8_t>(mib);
  Bytes back(mib);
  const hetero::Event end = bench.context.launch({}, [&](Self /*self*/) -> dpa::Task {
    auto endpoint = domain.create_endpoint();
    // Options written inside co_await, which GCC 12 would destroy twice if they owned their handles.
    co_await endpoint.iput(domain.effective(0, {}), out,
                           {.after = bench.gate.at_least(1), .then = hetero::add_to(sum, 1)});
    co_await bench.context.launch({.after = sum.at_least(1), .then = hetero::add_to(sum, 10)}, [](Self /*self*/) {});
    bench.list.copy(back, dma::device_store<std::uint8_t>(domain, 0, {}, mib));
    co_await bench.list.record_event();
    for (int i = 0; i < 100'000; ++i) {
      co_await add_after({}, sum, 100);
    }
    try {
      co_await fail_after(sum.at_least(1));
    } catch (const Boom&) {
      sum.add(1);
    }
  });
  bench.release();
  end.wait();
  CHECK(same(back, out));
  CHECK(sum.value() == 10'000'012);
}

TEST_CASE("threads that yield let each other run on one unit", "[dpa]") {
  const DpaBench bench{{.workers = 1}};
  std::atomic<std::size_t> turn{0};
  bench.context
      .launch({.threads = 8},
              [&](Self self) -> dpa::Task {
                while (turn != self.size() - 1 - self.rank()) {
                  co_await self.yield();
                }
                ++turn;
              })
      .wait();
  CHECK(turn == 8);
}

TEST_CASE("a woken thread runs elsewhere if its waker does not end", "[dpa]") {
  const DpaBench bench{{.workers = 2}};
  for (int round = 0; round < 50; ++round) {
    const hetero::Counter stage = bench.counter();
    std::latch answered{1};
    const hetero::Event end = bench.context.launch({.threads = 2}, [&](Self self) -> dpa::Task {
      if (self.rank() == 0) {
        stage.add(1);
        co_await stage.at_least(2);
        answered.count_down();
      } else {
        co_await stage.at_least(1);
        stage.add(1);
        answered.wait();
      }
    });
    REQUIRE(end.wait_for(patience));
  }
}

TEST_CASE("an rpc runs on a unit and returns its value", "[dpa]") {
  DpaBench bench;
  CHECK(bench.context.rpc([](Self /*self*/) { return std::this_thread::get_id(); }) != std::this_thread::get_id());
  CHECK(*bench.context.rpc([](Self self) { return std::make_unique<std::size_t>(self.size()); }) == 1);
  bench.list.call([&] { bench.context.rpc([](Self /*self*/) {}); });
  expect_error(Errc::invalid_state, {"rpc"}, [&] { bench.list.synchronize(); });
  CHECK_FALSE(bench.context.failure());
  expect_error(Errc::invalid_state, {"only for a thread's handler"},
               [&] { bench.context.rpc([](Self self) { return self.local_storage(); }); });
}

TEST_CASE("a failed event skips a launch, but only a kernel's exception fails the context", "[dpa]") {
  DpaBench bench{{.workers = GENERATE(1U, 4U)}};
  const hetero::Counter never = bench.counter();
  const hetero::Counter done = bench.counter();
  bench.list.call([] { throw std::domain_error{"upstream"}; });
  std::atomic<int> ran{0};
  CHECK_THROWS_AS(bench.context.launch({.after = bench.list.record_event()}, [&](Self /*self*/) { ++ran; }).wait(),
                  std::domain_error);
  CHECK_THROWS_AS(bench.context.synchronize(), std::domain_error);
  bench.context.synchronize();
  CHECK_FALSE(bench.context.failure());

  const dpa::CompletionQueue queue{bench.context};
  const dpa::Interrupt interrupt{bench.context};
  const dpa::Thread thread = bench.context.create_thread([](Self /*self*/) { return Next::finish; });
  const std::vector waiters{
      bench.context.launch({.threads = 100, .then = hetero::add_to(done, 1)},
                           [=](Self /*self*/) { return add_after(never.at_least(1), done, 1); }),
      bench.context.launch({.after = never.at_least(1)}, [&](Self /*self*/) { ++ran; }),
      done.at_least(1),
      queue.readable(),
      thread.finished(),
      bench.context.launch({}, [&](Self /*self*/) { return fail_after(bench.gate.at_least(1)); })};
  bench.release();
  for (const hetero::Event& waiter : waiters) {
    CHECK_THROWS_AS(waiter.wait(), Boom);
  }
  CHECK(ran == 0);
  CHECK(bench.context.failure());
  CHECK_THROWS_AS(bench.context.launch({}, [](Self /*self*/) {}), Boom);
  CHECK_THROWS_AS(bench.context.synchronize(), Boom);
  CHECK_THROWS_AS(thread.notify(), Boom);
  CHECK_THROWS_AS(queue.poll(), Boom);
  CHECK_THROWS_AS(interrupt.clear(), Boom);
}

TEST_CASE("a kernel's exception that nobody saw goes to the handler", "[dpa]") {
  std::atomic<int> reports{0};
  {
    const DpaBench bench{{.workers = 2, .on_failure = [&](const std::exception_ptr& /*failure*/) { ++reports; }}};
    const dpa::CompletionQueue queue{bench.context};
    const hetero::Counter polling = bench.counter();
    const hetero::Event poller = bench.context.launch({}, [=](Self /*self*/) {
      for (polling.add(1); !queue.poll();) {  // ends by rethrowing the other kernel's exception
      }
    });
    bench.context.launch({.after = polling.at_least(1)}, [](Self /*self*/) { throw Boom{}; });
    CHECK(eventually([&] { return poller.ready(); }));
  }
  CHECK(reports == 1);
}

TEST_CASE("destroying a context cancels what is parked, and waits for the rest", "[dpa]") {
  DpaBench bench{{.workers = GENERATE(1U, 4U)}};
  const hetero::Counter sum = bench.counter();
  const auto token = std::make_shared<int>();
  const dpa::Thread thread = bench.context.create_thread([token](Self /*self*/) { return Next::reschedule; });
  bench.list.call([] { std::this_thread::sleep_for(10ms); });
  const hetero::Event slow = bench.list.record_event();
  const hetero::Event finishes =
      bench.context.launch({.threads = 3}, [&](Self /*self*/) { return add_after(slow, sum, 1); });
  const std::vector cancelled{bench.context.launch({.threads = 50},
                                                   [&](Self /*self*/) -> dpa::Task {
                                                     const std::vector in_the_frame{token};
                                                     co_await bench.gate.at_least(1);
                                                   }),
                              bench.context.launch({},
                                                   [](Self self) -> dpa::Task {
                                                     for (;;) {
                                                       co_await self.yield();
                                                     }
                                                   }),
                              bench.context.launch({.after = bench.gate.at_least(1)}, [token](Self /*self*/) {}),
                              thread.finished()};
  bench.device.create_command_list().wait(cancelled[0]);  // its destructor finds the counter behind the launch
  if (GENERATE(true, false)) {
    bench.context = {};
  } else {
    bench.device.create_command_list().call([&] { bench.context = {}; });
  }
  CHECK(finishes.wait_for(0s));
  CHECK(sum.value() == 3);
  CHECK(token.use_count() == 1);
  for (const hetero::Event& event : cancelled) {
    expect_error(Errc::cancelled, {"context was destroyed"}, [&] { event.wait_for(0s); });
  }
  expect_error(Errc::cancelled, {}, [&] { thread.notify(); });
}

TEST_CASE("a cancelled kernel's frame outlives the transfers into it", "[dpa]") {
  DpaBench bench{{.workers = 2}};
  const Bytes ones(16 * mib, 1);
  const dma::Mapping source = bench.context.domain().map(ones);
  const dpa::CompletionQueue queue{bench.context};
  const dpa::AsyncOps ops{bench.context};
  const hetero::Counter posted = bench.counter();
  auto endpoint = bench.context.domain().create_endpoint();
  const dma::Domain domain = bench.context.domain();
  hetero::Event held;
  std::atomic<bool> complete_at_the_end{false};
  bench.context.launch({}, [&](Self /*self*/) -> dpa::Task {
    Bytes own(ones.size());
    const auto probe = gsl::finally([&] { complete_at_the_end = held.ready() && own.back() == 1; });
    ops.copy(domain.map(own).extent(0, own.size()), source.extent(0, own.size()));
    held = endpoint.iget(own, source.address(), {.after = bench.gate.at_least(1)});
    posted.add(1);
    co_await held;
  });
  posted.at_least(1).wait();
  if (GENERATE(range(0, 8)) % 2 == 0) {  // repeated, as the cancellation of the transfer races with the frame's end
    bench.context.launch({}, [](Self /*self*/) { throw Boom{}; });
    CHECK_THROWS_AS(bench.context.synchronize(), Boom);
  } else {
    bench.context.launch({}, [=](Self /*self*/) {
      while (!queue.poll()) {  // cancelled as well
      }
    });
    bench.context = {};
  }
  CHECK(complete_at_the_end);
}

TEST_CASE("a transfer that has been awaited is no longer in flight", "[dpa]") {
  const DpaBench bench{{.workers = 2}};
  const dma::Domain domain{bench.device};
  const Bytes values(100'000);
  CHECK_NOTHROW(bench.context
                    .launch({},
                            [&](Self /*self*/) -> dpa::Task {
                              auto endpoint = domain.create_endpoint();
                              for (int round = 0; round < 1000; ++round) {
                                co_await endpoint.iput(domain.effective(0, {}), values);
                                endpoint.quiet();
                              }
                            })
                    .wait());
}

TEST_CASE("the watchdog names the kernel, and wakes every waiter while it still runs", "[dpa]") {
  std::latch let_go{1};
  const DpaBench bench{{.workers = 1}, {.max_run_time = 50ms}};
  const dpa::CompletionQueue queue{bench.context};
  const hetero::Event queued = bench.context.launch({.after = bench.gate.at_least(1)}, [](Self /*self*/) {});
  const dpa::Thread thread =
      bench.context.create_thread([&](Self /*self*/) { return let_go.wait(), Next::reschedule; }, {.name = "runaway"});
  hetero::Event runaway = thread.finished();
  thread.run();
  std::this_thread::sleep_for(80ms);  // waiting to start is not running
  switch (GENERATE(0, 1, 2)) {
    case 0:
      runaway = bench.context.launch({.name = "runaway"}, [&](Self /*self*/) { let_go.wait(); });
      break;
    case 1:
      runaway =
          bench.context.launch({.name = "runaway"}, [&](Self /*self*/) { return fail_after(bench.gate.at_least(1)); });
      break;
    default:
      thread.notify();
  }
  for (const hetero::Event& waiter : {runaway, queued, queue.readable()}) {
    expect_error(Errc::timeout, {"'runaway'", "kernels.cpp", "50000 us"}, [&] { waiter.wait(); });
  }
  let_go.count_down();
}

TEST_CASE("destroying a context ends what waits for a kernel that it cancels", "[dpa]") {
  DpaBench bench;
  const hetero::Event endless = bench.context.launch({}, [&](Self self) -> dpa::Task {
    for (bench.release();;) {
      co_await self.yield();
    }
  });
  bench.list.wait(endless);
  const hetero::Event through_list = bench.list.record_event();
  const std::vector events{endless, through_list, bench.context.launch({.after = endless}, [](Self) {}),
                           bench.context.launch({.after = through_list}, [](Self) {}),
                           bench.context.launch({}, [&](Self) -> dpa::Task { co_await through_list; })};
  bench.gate.at_least(1).wait();
  bench.context = {};
  for (const hetero::Event& event : events) {
    expect_error(Errc::cancelled, {}, [&] { event.wait(); });
  }
}

TEST_CASE("a kernel that captures its own context does not keep it open", "[dpa]") {
  DpaBench bench;
  const hetero::Counter stage = bench.counter();
  const auto kernel = [stage](const dpa::Context& context) -> dpa::Task {
    const auto inner = [context](Self /*self*/) {};  // inside the `co_await`, g++ 12 would destroy its capture twice
    co_await context.launch({.then = hetero::add_to(stage, 1)}, inner);
    co_await stage.at_least(2);
  };
  const auto copied_capture = [&](const dpa::Context& context) {
    return context.launch({.after = stage.at_least(2)}, [context](Self /*self*/) {});
  };
  const std::vector parked{
      bench.context.launch({}, [kernel, moved = bench.context](Self /*self*/) { return kernel(moved); }),
      copied_capture(bench.context)};
  stage.at_least(1).wait();
  bench.context = {};
  for (const hetero::Event& event : parked) {
    expect_error(Errc::cancelled, {"context was destroyed"}, [&] { event.wait_for(0s); });
  }
}

}  // namespace test
