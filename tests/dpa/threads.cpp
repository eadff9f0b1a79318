#include <latch>

#include "dpa/fixture.hpp"

namespace test {

TEST_CASE("a thread runs only when notified, loses no notification, and finishes for good", "[dpa]") {
  const DpaBench bench;
  const hetero::Counter runs = bench.counter();
  std::latch notified_meanwhile{1};
  int storage = 0;
  const dpa::Thread thread = bench.context.create_thread(
      [&, calls = 0](Self self) mutable {
        *static_cast<int*>(self.local_storage()) = ++calls;
        runs.add(1);
        notified_meanwhile.wait();
        return calls < 3 ? Next::reschedule : Next::finish;
      },
      {.local_storage = &storage});
  if (GENERATE(true, false)) {
    thread.notify();
    CHECK_FALSE(runs.at_least(1).wait_for(2ms));
    thread.run();
  } else {
    thread.run();
    CHECK_FALSE(runs.at_least(1).wait_for(2ms));
    thread.notify();
  }
  runs.at_least(1).wait();
  thread.notify();
  thread.notify();
  notified_meanwhile.count_down();
  runs.at_least(2).wait();
  CHECK_FALSE(runs.at_least(3).wait_for(2ms));
  thread.notify();
  thread.finished().wait();
  thread.notify();
  CHECK_FALSE(runs.at_least(4).wait_for(2ms));
  CHECK(storage == 3);
}

TEST_CASE("a group gives rank and size, and a thread can be tied to a unit", "[dpa]") {
  const DpaBench bench{{.workers = 3}};
  const std::size_t unit = GENERATE(0U, 2U);
  std::vector<std::size_t> seen(20);
  const auto handler = [&](Self self) {
    seen[self.rank()] = 10 * self.size() + self.unit();
    return Next::finish;
  };
  const std::vector<dpa::Thread> group = bench.context.create_thread_group(seen.size(), handler, {.unit = unit});
  for (const dpa::Thread& thread : group) {
    thread.run();
    thread.notify();
  }
  for (const dpa::Thread& thread : group) {
    thread.finished().wait();
  }
  CHECK(all_are(seen, 200 + unit));
  CHECK(bench.context.limits().units == 3);
  expect_error(Errc::out_of_range, {"unit 3", "[0, 3)"},
               [&] { (void)bench.context.create_thread(handler, {.unit = 3}); });

  const dpa::Thread yields = bench.context.create_thread([](Self self) { return (void)self.yield(), Next::finish; });
  yields.run();
  yields.notify();
  expect_error(Errc::invalid_state, {"only for a launched kernel"}, [&] { yields.finished().wait(); });
}

TEST_CASE("destroying a thread waits for its handler, which may also do it", "[dpa]") {
  const DpaBench bench;
  const bool from_inside = GENERATE(true, false);
  const hetero::Counter stage = bench.counter();
  dpa::Thread thread;
  thread = bench.context.create_thread([&](Self /*self*/) {
    stage.add(1);
    std::this_thread::sleep_for(5ms);
    if (from_inside) {
      eventually([&] { return bench.gate.value() == 1; });
      thread = {};
    }
    stage.add(1);
    return Next::reschedule;
  });
  const hetero::Event finished = thread.finished();
  thread.run();
  thread.notify();
  bench.release();
  stage.at_least(1).wait();
  if (!from_inside) {
    thread = {};
    CHECK(stage.value() == 2);
  }
  expect_error(Errc::cancelled, {"last handle"}, [&] { finished.wait(); });
}

TEST_CASE("16,384 threads wait at once, and each wakes the next", "[dpa]") {
  const DpaBench bench{{.workers = GENERATE(1U, 7U)}};
  std::size_t hops = 0;
  std::vector<dpa::Thread> group;
  group = bench.context.create_thread_group(16'384, [&](Self self) {
    if (++hops < self.size()) {
      group[self.rank() + 1].notify();
    }
    return Next::finish;
  });
  std::ranges::for_each(group, [](const dpa::Thread& thread) { thread.run(); });
  group.front().notify();
  for (const dpa::Thread& thread : group) {
    thread.finished().wait();
  }
  CHECK(hops == group.size());
}

/// Each source waits for its own answer, so one lost wake-up stops it for good.
TEST_CASE("seeded stress: no notification, arming, ack or ring is lost", "[dpa]") {
  const std::uint64_t seed = GENERATE(range(0U, 4U));
  CAPTURE(seed);
  const DpaBench bench{{.workers = seed % 2 == 0 ? 1U : 9U}};
  constexpr std::uint64_t rounds = 1500;
  const dpa::CompletionQueue queue{bench.context, {.capacity = 1 + seed}};
  const std::array bells{dpa::Doorbell{bench.context, queue, {.user_data = 0}},
                         dpa::Doorbell{bench.context, queue, {.user_data = 1}}};
  const dpa::AsyncOps ops{bench.context, {.completions = queue, .user_data = 2}};
  const std::array answers{bench.counter(), bench.counter(), bench.counter(), bench.counter()};
  const hetero::Counter posted = bench.counter();
  std::atomic<std::uint64_t> notified{0};
  std::atomic<int> inside{0};
  std::atomic<bool> overlapped{false};

  const auto handler = [&, random = std::mt19937_64{seed}](Self /*self*/) mutable {
    overlapped = ++inside != 1 || overlapped;
    std::size_t read = 0;
    for (std::optional<dpa::Completion> element; random() % 4 != 0 && (element = queue.poll()); ++read) {
      if (const std::uint64_t id = element->user_data(); id == 2) {
        answers[2].add(1);
      } else if (random() % 2 == 0) {
        bells[id].arm();
        answers[id].set(bells[id].value());
      } else {
        answers[id].set(bells[id].value());
        bells[id].arm();
      }
    }
    queue.ack(read);
    queue.arm();
    answers[3].set(notified);
    --inside;
    return Next::reschedule;
  };
  const dpa::Thread thread =
      bench.context.create_thread(handler, {.unit = seed == 3 ? std::optional<std::size_t>{4} : std::nullopt});
  queue.attach(thread);
  thread.run();

  std::atomic<int> stuck{0};
  on_threads(answers.size(), [&](std::size_t source) {
    std::mt19937_64 random{seed + source};
    for (std::uint64_t round = 1; round <= rounds && stuck == 0; ++round) {
      if (source < 2) {
        bells[source].ring(round);
      } else if (source == 2) {
        ops.wait(posted.at_least(round));
        posted.add(1);
      } else {
        notified = round;
        thread.notify();
      }
      if (round == rounds || round % 64 == 0 || random() % 3 == 0) {
        stuck += answers[source].at_least(round).wait_for(patience) ? 0 : 1;
      }
    }
  });
  CHECK(stuck == 0);
  CHECK_FALSE(overlapped);
  CHECK(answers[2].value() == rounds);
}

}  // namespace test
