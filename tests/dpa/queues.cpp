#include <poll.h>

#include "dpa/fixture.hpp"

namespace test {

static_assert(static_cast<int>(CompletionType::send) == 0 &&
              static_cast<int>(CompletionType::receive_write_immediate) == 1 &&
              static_cast<int>(CompletionType::receive_send) == 2 &&
              static_cast<int>(CompletionType::receive_send_immediate) == 3 &&
              static_cast<int>(CompletionType::send_error) == 0xD &&
              static_cast<int>(CompletionType::receive_error) == 0xE);

TEST_CASE("async copies and waits complete in order, with their queue's id", "[dpa]") {
  DpaBench bench{{.devices = 2}};
  const Bytes values = random_values<std::uint8_t>(GENERATE(5U, 300'000U));
  const Mapped from{bench, values, false};
  const Mapped to{bench, Bytes(values.size()), GENERATE(false, true)};
  const dpa::Context extended = bench.context.extend(bench.manager.device(1));
  CHECK(extended.device_index() == 1);
  const dpa::CompletionQueue queue{bench.context};
  const dpa::AsyncOps ops{extended, {.completions = queue, .user_data = 9}};
  ops.wait(bench.gate.greater_than(0x1FF, 0xFFF));
  ops.copy(to.all(), from.all());
  ops.wait(bench.gate.not_equal(0));
  bench.gate.set(0x1000);
  CHECK_FALSE(queue.poll());
  bench.gate.set(0x200);
  for (const std::size_t bytes : {std::size_t{0}, values.size(), std::size_t{0}}) {
    const dpa::Completion completion = next(queue);
    CHECK((completion.type() == CompletionType::send && completion.user_data() == 9 && completion.bytes() == bytes));
  }
  CHECK(same(to.content(), values));
}

TEST_CASE("flags hold operations back and merge their reports, but never an error's", "[dpa]") {
  DpaBench bench;
  const dpa::CompletionQueue queue{bench.context};
  const dpa::AsyncOps ops{bench.context, {.completions = queue}};
  ops.wait({}, Submit::none);
  ops.wait({}, Submit::optimize_reports);
  CHECK_FALSE(queue.poll());
  ops.wait({}, Submit::flush | Submit::optimize_reports);
  ops.wait({});
  CHECK(next(queue).operations() == 1);
  CHECK(next(queue).operations() == 3);

  const Mapped memory{bench, {1, 2}, false};
  bench.list.call([] { throw Boom{}; });
  ops.wait(bench.list.record_event(), Submit::optimize_reports);
  ops.copy(memory.at(0, 1), memory.at(1, 1));
  for (int i = 0; i < 2; ++i) {
    const dpa::Completion error = next(queue);
    CHECK(error.type() == CompletionType::send_error);
    CHECK_THROWS_AS(error.rethrow(), Boom);
  }
  CHECK_THROWS_AS(bench.list.synchronize(), Boom);
  CHECK(memory.content() == Bytes{1, 2});
}

TEST_CASE("a full completion queue holds its producers back until an ack", "[dpa]") {
  const DpaBench bench;
  const dpa::CompletionQueue queue{bench.context, {.capacity = 2}};
  const dpa::AsyncOps ops{bench.context, {.completions = queue, .capacity = 3}};
  for (int i = 0; i < 5; ++i) {
    ops.wait({});
  }
  expect_error(Errc::queue_full, {"3 slots"}, [&] { ops.wait({}); });
  expect_error(Errc::invalid_argument, {"1 completions", "0 are read"}, [&] { queue.ack(); });
  CHECK((queue.poll() && queue.poll()));
  CHECK_FALSE(queue.poll());
  expect_error(Errc::invalid_argument, {"3", "2"}, [&] { queue.ack(3); });
  queue.ack(2);
  const dpa::Completion third = next(queue);
  expect_error(Errc::invalid_state, {"immediate", "type 0"}, [&] { third.immediate(); });
  expect_error(Errc::invalid_state, {"message"}, [&] { third.message(); });
  next(queue);
  next(queue);
  CHECK_FALSE(queue.poll());
  expect_error(Errc::invalid_argument, {"capacity 0"}, [&] { dpa::CompletionQueue{bench.context, {.capacity = 0}}; });
  expect_error(Errc::invalid_state, {"not attached"}, [&] { queue.arm(); });
  expect_error(Errc::invalid_state, {"default-constructed"}, [] { dpa::AsyncOps{}.wait({}); });
}

TEST_CASE("arming lasts for one wake-up, and fires at once on an unread element", "[dpa]") {
  const DpaBench bench;
  const hetero::Counter wakes = bench.counter();
  const dpa::CompletionQueue queue{bench.context};
  const dpa::AsyncOps ops{bench.context, {.completions = queue}};
  const dpa::Thread thread = bench.context.create_thread([=](Self /*self*/) { return wakes.add(1), Next::reschedule; });
  queue.attach(thread);
  expect_error(Errc::invalid_state, {"already attached"}, [&] { queue.attach(thread); });
  thread.run();
  ops.wait({});
  wakes.at_least(1).wait();
  ops.wait({});
  CHECK_FALSE(wakes.at_least(2).wait_for(2ms));
  queue.arm();
  wakes.at_least(2).wait();
  CHECK((queue.poll() && queue.poll()));
  queue.arm();
  CHECK_FALSE(wakes.at_least(3).wait_for(2ms));
  ops.wait({});
  CHECK(wakes.at_least(3).wait_for(patience));
}

TEST_CASE("a polling loop on the only unit does not starve transfers, even another context's", "[dpa]") {
  DpaBench bench{{.workers = 1}};
  const Bytes values = random_values<std::uint8_t>(3 * mib);
  const Mapped from{bench, values, GENERATE(false, true)};
  const Mapped to{bench, Bytes(values.size()), false};
  const dpa::Context other{bench.context.domain()};
  const dpa::CompletionQueue queue{bench.context};
  const dpa::Connection sender{other};
  const dpa::Connection receiver{bench.context, {.completions = queue}};
  sender.connect(receiver);
  receiver.receive(to.all());
  const hetero::Event end = bench.context.launch({}, [&](Self /*self*/) {
    sender.send(from.all());
    while (!queue.poll()) {
    }
    auto endpoint = bench.context.domain().create_endpoint();
    const dpa::AsyncOps ops{bench.context, {.completions = queue}};
    ops.wait(endpoint.iput(to.all().address, values));
    while (!queue.poll()) {
    }
  });
  REQUIRE(end.wait_for(patience));
  CHECK(same(to.content(), values));
}

TEST_CASE("threads that spin for each other all end, on one unit", "[dpa]") {
  const DpaBench bench{{.workers = 1}};
  const hetero::Counter turn = bench.counter();
  const bool by_event = GENERATE(false, true);
  const auto spin = [&](Self self) {
    const std::uint64_t own = self.size() - 1 - self.rank();
    for (const hetero::Event due = turn.at_least(own); by_event ? !due.ready() : turn.value() != own;) {
    }
    turn.add(1);
  };
  const auto as_task = [&](Self self) -> dpa::Task { co_return spin(self); };
  const hetero::Event end = GENERATE(false, true) ? bench.context.launch({.threads = 20}, spin)
                                                  : bench.context.launch({.threads = 20}, as_task);
  REQUIRE(end.wait_for(patience));
  CHECK(turn.value() == 20);
  CHECK(bench.context.rpc([](Self self) { return self.unit(); }) == 0);
}

TEST_CASE("a full completion queue fails only a program that waits in vain", "[dpa]") {
  DpaBench bench;
  const dpa::CompletionQueue queue{bench.context, {.capacity = 1, .max_full_time = 20ms}};
  const dpa::AsyncOps ops{bench.context, {.completions = queue}};
  ops.wait({});
  ops.wait({});
  std::this_thread::sleep_for(60ms);
  bench.list.call([] { std::this_thread::sleep_for(60ms); });
  bench.context.launch({.after = bench.list.record_event(), .then = hetero::add_to(bench.gate, 1)},
                       [](Self /*self*/) {});
  bench.gate.at_least(1).wait();
  REQUIRE(queue.poll());
  expect_error(Errc::queue_full, {"CompletionQueue", "20 ms", "0 completions are unread", "1 are read"}, [&] {
    while (!queue.poll()) {
    }
  });
}

TEST_CASE("a full completion queue whose producer has gone fails nothing", "[dpa]") {
  const DpaBench bench;
  const dpa::CompletionQueue queue{bench.context, {.capacity = 1, .max_full_time = 20ms}};
  dpa::AsyncOps ops{bench.context, {.completions = queue}};
  ops.wait({});
  ops.wait({});
  ops = {};
  CHECK_FALSE(bench.gate.at_least(1).wait_for(60ms));
  CHECK_FALSE(bench.context.failure());
}

TEST_CASE("an access outside a mapping or its permissions is refused at the call", "[dpa]") {
  DpaBench bench;
  const Mapped memory{bench, Bytes(10), false};
  const Bytes constant(10);
  const dma::Mapping read_only = bench.context.domain().map(constant);
  const dpa::CompletionQueue queue{bench.context};
  const dpa::AsyncOps ops{bench.context, {.completions = queue}};
  expect_error(Errc::out_of_range, {"[0, 10)"}, [&] { ops.copy(memory.at(8, 3), memory.at(0, 3)); });
  expect_error(Errc::invalid_argument, {"written"}, [&] { ops.copy(read_only.extent(0, 10), memory.all()); });
  expect_error(Errc::size_mismatch, {"2", "3"}, [&] { ops.copy(memory.at(0, 2), memory.at(5, 3)); });
  expect_error(Errc::overlap, {}, [&] { ops.copy(memory.at(0, 3), memory.at(2, 3)); });
  CHECK_FALSE(queue.poll());
}

TEST_CASE("destroying a queue flushes it, and cancels what waits for a counter", "[dpa]") {
  DpaBench bench;
  const Mapped memory{bench, {1, 2, 3}, true};
  const dpa::CompletionQueue queue{bench.context};
  {
    const dpa::AsyncOps ops{bench.context, {.completions = queue}};
    ops.copy(memory.at(0, 1), memory.at(2, 1), Submit::none);
    ops.wait(bench.gate.at_least(1), Submit::none);
    ops.copy(memory.at(1, 1), memory.at(2, 1), Submit::none);
  }
  CHECK(memory.content() == Bytes{3, 2, 3});
  CHECK(next(queue).type() == CompletionType::send);
  expect_error(Errc::cancelled, {}, [&] { next(queue).rethrow(); });
}

TEST_CASE("messages need credits, name their producer, and follow their copy", "[dpa]") {
  DpaBench bench;
  const Bytes values = random_values<std::uint8_t>(200'000);
  const Mapped from{bench, values, true};
  const Mapped to{bench, Bytes(values.size()), false};
  const dpa::CompletionQueue messages{bench.context, {.capacity = 1}};
  dpa::Consumer consumer{bench.context, messages};
  const dpa::Producer on_host{bench.context, consumer, {.user_data = 1}};
  const dpa::Producer in_kernel{bench.context, consumer, {.user_data = 2}};
  const std::string longest(32, 'x');
  expect_error(Errc::queue_full, {"0 credits"}, [&] { on_host.send(longest); });
  consumer.grant(2);
  expect_error(Errc::invalid_argument, {"33", "32"}, [&] { on_host.send(longest + "!"); });
  on_host.send(longest);
  CHECK(in_kernel.credits() == 1);
  bench.context.rpc([&](Self /*self*/) { in_kernel.send(to.all(), from.all(), Words{7}); });
  CHECK(on_host.credits() == 0);

  const dpa::Completion first = next(messages);
  CHECK((first.type() == CompletionType::message && first.user_data() == 1));
  CHECK(same(first.message(), std::as_bytes(std::span{longest})));
  const dpa::Completion second = next(messages);
  CHECK((second.user_data() == 2 && second.bytes() == values.size() && second.message().size() == 4));
  CHECK(same(to.content(), values));
  consumer = {};
  expect_error(Errc::peer_lost, {}, [&] { on_host.send(longest); });
}

TEST_CASE("neither a full queue of unflushed work nor a destroyed producer loses anything", "[dpa]") {
  const DpaBench bench;
  const dpa::CompletionQueue messages{bench.context, {.capacity = 1}};
  const dpa::Consumer consumer{bench.context, messages};
  dpa::Producer producer{bench.context, consumer, {.capacity = 4}};
  consumer.grant(4);
  for (std::uint8_t number = 0; number < 4; ++number) {
    producer.send(Bytes{number}, Submit::none);
  }
  CHECK(messages.readable().ready());
  producer = {};
  for (std::uint8_t number = 0; number < 4; ++number) {
    const dpa::Completion message = next(messages);
    CHECK(message.message()[0] == std::byte{number});
  }
}

TEST_CASE("a doorbell keeps the last value, and has one pending element", "[dpa]") {
  const DpaBench bench;
  const dpa::CompletionQueue queue{bench.context};
  const dpa::Doorbell bell{bench.context, queue, {.user_data = 4}};
  bell.ring(1);
  bell.arm();
  bell.ring(2);
  const dpa::Completion rung = next(queue);
  CHECK((rung.type() == CompletionType::doorbell && rung.user_data() == 4 && bell.value() == 2));
  CHECK_FALSE(queue.poll());
  bell.ring(3);
  next(queue);
  bell.ring(4);
  CHECK_FALSE(queue.poll());
  bell.arm();
  CHECK(queue.poll());
}

TEST_CASE("an interrupt wakes poll, until it is cleared", "[dpa]") {
  const DpaBench bench;
  const dpa::Interrupt interrupt{bench.context};
  pollfd watch{.fd = interrupt.file_descriptor(), .events = POLLIN, .revents = 0};
  CHECK(poll(&watch, 1, 0) == 0);
  bench.context.launch({.threads = 3}, [=](Self /*self*/) { interrupt.raise(); });
  CHECK(poll(&watch, 1, 60'000) == 1);
  bench.context.synchronize();
  CHECK(interrupt.clear() == 3);
  CHECK(poll(&watch, 1, 0) == 0);
  CHECK(interrupt.clear() == 0);
}

}  // namespace test
