#include "dpa/fixture.hpp"

namespace test {
namespace {

struct Connected : DpaBench {
  explicit Connected(const Setup& setup = {}) : DpaBench{setup} { a.connect(b); }

  dpa::CompletionQueue at_a{this->context};
  dpa::CompletionQueue at_b{this->context};
  dpa::Connection a{this->context, {.completions = at_a, .user_data = 1, .capacity = 8}};
  dpa::Connection b{this->context, {.completions = at_b, .user_data = 2, .capacity = 8}};
};

}  // namespace

TEST_CASE("writes, reads, additions and signals keep their order", "[dpa]") {
  Connected bench;
  const Bytes values = random_values<std::uint8_t>(GENERATE(16U, 300'000U));
  const bool on_device = GENERATE(false, true);
  const Mapped local{bench, values, false};
  const Mapped remote{bench, Bytes(values.size()), on_device};
  const Mapped back{bench, Bytes(values.size()), false};
  const Mapped words{bench, Bytes(16), on_device};
  const hetero::Counter done = bench.counter();
  bench.a.write(remote.all(), local.all());
  bench.a.read(back.all(), remote.all());
  bench.a.fetch_add(words.at(8, 8).address, words.all().address, 5);
  bench.a.fetch_add(words.at(8, 8).address, words.all().address, 2);
  bench.a.signal(hetero::set_to(done, 10));
  bench.a.signal(hetero::add_to(done, 1));
  done.at_least(11).wait();
  CHECK(same(back.content(), values));
  const Bytes sums = words.content();
  CHECK(same(hetero::span_cast<std::uint64_t>(sums), std::vector<std::uint64_t>{7, 5}));
  for (int i = 0; i < 6; ++i) {
    const dpa::Completion completion = next(bench.at_a);
    CHECK((completion.type() == CompletionType::send && completion.user_data() == 1));
  }
  CHECK_FALSE(bench.at_b.poll());
}

TEST_CASE("a shared receive queue serves the senders in turn, and outlasts them", "[dpa]") {
  DpaBench bench;
  const Mapped out{bench, {1, 2, 3}, false};
  const Mapped in{bench, Bytes(3), false};
  const dpa::CompletionQueue arrivals{bench.context};
  const dpa::ReceiveQueue receives{bench.context, {.capacity = 2}};
  std::array<dpa::Connection, 3> senders;
  std::array<dpa::Connection, 3> targets;
  for (std::size_t i = 0; i < senders.size(); ++i) {
    senders[i] = dpa::Connection{bench.context, {.completions = dpa::CompletionQueue{bench.context}}};
    targets[i] = {bench.context, receives, {.completions = arrivals, .user_data = i}};
    senders[i].connect(targets[i]);
    senders[i].send(out.at(i, 1));
  }
  senders[0] = {};
  for (std::size_t i = 0; i < 2; ++i) {
    targets[0].receive(in.at(i, 1));
    const dpa::Completion arrival = next(arrivals);
    CHECK((arrival.user_data() == i + 1 && arrival.receive_index() == i));
  }
  receives.receive(in.at(2, 1));
  receives.receive();
  expect_error(Errc::queue_full, {"all 2 receives"}, [&] { receives.receive(); });
  targets[1] = {};
  senders[2].send(out.at(0, 1));
  CHECK(next(arrivals).receive_index() == 2);
  CHECK(in.content() == Bytes{2, 3, 1});
  expect_error(Errc::invalid_argument, {"another context"},
               [&] { dpa::Connection{dpa::Context{bench.device}, receives}; });
  expect_error(Errc::invalid_state, {"receive_index"}, [] { dpa::Completion{}.receive_index(); });
}

TEST_CASE("a send waits for a receive, and immediates arrive with their types", "[dpa]") {
  Connected bench;
  const Mapped out{bench, {1, 2, 3, 4}, false};
  const Mapped in{bench, Bytes(8), GENERATE(false, true)};
  bench.a.send(out.at(0, 2));
  bench.a.send_immediate(out.at(2, 1), 70);
  bench.a.write_immediate(in.at(7, 1), out.at(3, 1), 80);
  CHECK_FALSE(bench.at_a.poll());
  bench.b.receive(in.at(0, 4));
  bench.b.receive(in.at(4, 1));
  bench.b.receive();
  const dpa::Completion plain = next(bench.at_b);
  CHECK((plain.type() == CompletionType::receive_send && plain.user_data() == 2 && plain.bytes() == 2));
  expect_error(Errc::invalid_state, {"type 2"}, [&] { plain.immediate(); });
  const dpa::Completion sent = next(bench.at_b);
  CHECK((sent.type() == CompletionType::receive_send_immediate && sent.immediate() == 70));
  const dpa::Completion written = next(bench.at_b);
  CHECK(
      (written.type() == CompletionType::receive_write_immediate && written.immediate() == 80 && written.bytes() == 1));
  CHECK(in.content() == Bytes{1, 2, 0, 0, 3, 0, 0, 4});
}

TEST_CASE("a send that is too long is an error at both ends, and the connection goes on", "[dpa]") {
  Connected bench;
  const Mapped out{bench, {1, 2, 3}, false};
  const Mapped in{bench, Bytes(4), false};
  bench.b.receive(in.at(0, 2));
  bench.b.receive(in.at(2, 2));
  bench.a.send(out.all(), Submit::optimize_reports);
  bench.a.send(out.at(0, 2));
  const dpa::Completion at_receiver = next(bench.at_b);
  CHECK((at_receiver.type() == CompletionType::receive_error && at_receiver.user_data() == 2));
  expect_error(Errc::size_mismatch, {"3 bytes", "of 2", "rdma.cpp"}, [&] { at_receiver.rethrow(); });
  CHECK(next(bench.at_a).type() == CompletionType::send_error);
  CHECK(next(bench.at_a).type() == CompletionType::send);
  CHECK(in.content() == Bytes{0, 0, 1, 2});
}

TEST_CASE("a connection needs one other end, and notices when it goes", "[dpa]") {
  Connected bench;
  const dpa::Connection lonely{bench.context, {.capacity = 1}};
  const hetero::Counter done = bench.counter();
  expect_error(Errc::invalid_state, {"no other end"}, [&] { lonely.send({}); });
  expect_error(Errc::invalid_state, {"already connected"}, [&] { lonely.connect(bench.a); });
  expect_error(Errc::invalid_argument, {"two different ends"}, [&] { lonely.connect(lonely); });
  lonely.receive();
  expect_error(Errc::queue_full, {"1 receives"}, [&] { lonely.receive(); });
  bench.a.send({});
  bench.a.signal(hetero::add_to(done, 1));
  bench.a.receive();
  bench.b = {};
  expect_error(Errc::peer_lost, {"user data 2"}, [&] { next(bench.at_a).rethrow(); });
  expect_error(Errc::peer_lost, {}, [&] { done.at_least(1).wait(); });
  CHECK(next(bench.at_a).type() == CompletionType::send_error);
  CHECK(next(bench.at_a).type() == CompletionType::receive_error);
  expect_error(Errc::peer_lost, {"write"}, [&] { bench.a.write({}, {}); });
  expect_error(Errc::peer_lost, {"receive"}, [&] { bench.a.receive(); });
}

TEST_CASE("seeded stress: two kernels exchange messages through small queues", "[dpa]") {
  const std::uint64_t seed = GENERATE(0U, 1U);
  Connected bench{{.workers = seed == 0 ? 1U : 9U}};
  constexpr std::uint32_t rounds = 400;
  const Bytes values = random_values<std::uint8_t>(200'000);
  const Mapped out{bench, values, false};
  std::array<Bytes, 2> in{Bytes(values.size()), Bytes(values.size())};
  std::atomic<std::uint32_t> intact{0};
  bench.context
      .launch(
          {.threads = 2},
          [&](Self self) -> dpa::Task {
            const dpa::Connection& connection = self.rank() == 0 ? bench.a : bench.b;
            const dpa::CompletionQueue& queue = self.rank() == 0 ? bench.at_a : bench.at_b;
            const dma::Mapping inbox = bench.context.domain().map(in[self.rank()]);
            std::mt19937_64 random{seed + self.rank()};
            for (std::uint32_t round = 0; round < rounds; ++round) {
              connection.send_immediate(out.at(round, random() % (round % 8 == 0 ? 190'000 : 100)), round);
              if (random() % 2 == 0) {
                co_await self.yield();
              }
              connection.receive(inbox.extent(0, values.size()));
              for (int own_and_theirs = 0; own_and_theirs < 2; ++own_and_theirs) {
                co_await queue.readable();
                const dpa::Completion completion = queue.poll().value_or(dpa::Completion{});
                if (completion.type() == CompletionType::receive_send_immediate && completion.immediate() == round) {
                  intact += same(std::span{in[self.rank()]}.first(completion.bytes()),
                                 std::span{values}.subspan(round, completion.bytes()))
                                ? 1U
                                : 0U;
                }
                queue.ack();
              }
            }
          })
      .wait();
  CHECK(intact == 2 * rounds);
}

}  // namespace test
