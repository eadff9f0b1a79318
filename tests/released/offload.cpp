// The released DMA and DPA layers.
#include <poll.h>

#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <hetero/dma.hpp>
#include <hetero/dpa.hpp>
#include <optional>
#include <span>
#include <vector>

#include "check.hpp"

namespace {

namespace dma = hetero::dma;
namespace dpa = hetero::dpa;
using namespace std::chrono_literals;
using dpa::CompletionType;
using dpa::Submit;
using hetero::Counter;
using hetero::Event;
using released::equal;
using Manager = hetero::Manager<hetero::Cpu>;

static_assert(released::copyable<dma::Domain, dma::Mapping, dpa::Context, dpa::Thread, dpa::CompletionQueue,
                                 dpa::Completion, dpa::AsyncOps, dpa::Connection, dpa::Consumer, dpa::Producer,
                                 dpa::Doorbell, dpa::Interrupt, dpa::HashTable>);
static_assert(released::move_only<dma::Endpoint> && std::move_constructible<dpa::Task> && std::copyable<dpa::Self>);
static_assert(released::plain<dma::LocalAddress, dma::EffectiveAddress, dma::Extent, dma::Strided>);
static_assert(released::aggregates<hetero::WorkOptions, dma::DomainOptions, dma::MappingOptions, dpa::ContextOptions,
                                   dpa::LaunchOptions, dpa::ThreadOptions, dpa::CompletionQueueOptions,
                                   dpa::QueueOptions, dpa::DoorbellOptions, dpa::Limits>);

// These are DOCA's numbers, which a program may have stored.
template <auto... Value>
bool numbered(const std::array<int, sizeof...(Value)>& numbers) {
  return numbers == std::array{static_cast<int>(Value)...};
}

void addresses(const Manager& manager, auto... at) {
  const dma::Domain domain{manager.devices(), dma::DomainOptions{.ranks = 3, .store_bytes = 64}, at...};
  EXPECT(domain && domain.ranks(at...) == 3 && domain.store_bytes(at...) == 64 && domain == dma::Domain{domain});
  EXPECT(dma::Domain{manager.devices()}.ranks() == 2 && dma::Domain{manager.device(0)}.store_bytes() == 256U << 10U);
  dma::LocalAddress local{.offset = 4};
  local += 4;
  dma::EffectiveAddress there = domain.effective(2, local + 8 - 4, at...);
  there += 4;
  EXPECT(local.offset == 8 && domain.local(there + 8 - 16, 2, at...) == local && there != dma::EffectiveAddress{});
  const std::span<int> store = dma::store<int>(domain, 2, dma::LocalAddress{16}, 2, at...);
  const std::span<const int> direct = dma::direct<const int>(domain, there, 2, at...);
  EXPECT(equal(store, {0, 0}) && direct.data() == store.data() && domain.effective(store.data(), at...) == there);
  EXPECT(domain.effective<int>(store.data()) == there);
  EXPECT_ERROR(out_of_range, domain.effective(3, {}));
  EXPECT_ERROR(unsupported, dma::device_store<int>(domain, 0, {}, 1));

  const dma::Domain far{manager.device(0), {.device_stores = true}, at...};
  const hetero::DeviceSpan<int> span = dma::device_store<int>(far, 0, {8}, 2, at...);
  auto list = manager.device(0).create_command_list();
  list.fill(span, 6);
  list.synchronize();
  std::array<int, 3> got{};
  far.create_endpoint().get(got, far.effective(0, {8}));
  EXPECT(equal(got, {6, 6, 0}));
}

void transfers(const hetero::AnyDevice& device, auto... at) {
  const dma::Domain domain{device};
  dma::Endpoint endpoint = domain.create_endpoint(at...);
  std::vector<int> far(4);
  const dma::Mapping mapping = domain.map(far, dma::MappingOptions{.read = true, .write = true}, at...);
  const dma::Extent last = mapping.extent(3, 4, at...);
  EXPECT(endpoint && mapping && mapping.size_bytes() == 16 && last.bytes == 4);
  EXPECT(last.address == mapping.address(at...) + 12);
  const std::array sent{1, 2};
  std::array got{0, 0};
  const dma::Strided even{.address = mapping.address(), .block = 4, .stride = 8};
  const std::vector<dma::Extent> odd{last, {.address = mapping.address() + 4, .bytes = 4}};
  endpoint.put(even, sent, at...);
  endpoint.put(odd, std::array{3, 4});
  endpoint.get(got, mapping.address() + 4, at...);
  EXPECT(equal(far, {1, 4, 2, 3}) && equal(got, {4, 2}));

  const Counter gate{device};
  const Counter done{device};
  const Event first = endpoint.iget(got, odd, {.after = gate.at_least(1), .then = hetero::add_to(done, 1)}, at...);
  const hetero::WorkOptions options{.after = first, .then = hetero::add_to(done, 2)};
  const Event second = endpoint.iput(mapping.address(), got, options, at...);
  endpoint.fence(at...);
  endpoint.iget(got, even);
  endpoint.iput(domain.effective(0, {8}), sent);
  EXPECT(!second.ready());
  gate.set(1);
  endpoint.quiet(at...);
  done.at_least(3).wait();
  EXPECT(equal(far, {3, 4, 2, 3}) && equal(got, {3, 2}) && equal(dma::store<int>(domain, 0, {8}, 2), {1, 2}));

  const dma::EffectiveAddress word = domain.effective(0, {});
  EXPECT(endpoint.fetch_add(word, 5, at...) == 0 && endpoint.exchange(word, 7, at...) == 5);
  EXPECT(endpoint.compare_exchange(word, 7, 9, at...) == 7 && endpoint.fetch_add(word, 0) == 9);
  const dma::Mapping fixed = domain.map(got, {.write = false});
  EXPECT_ERROR(invalid_argument, endpoint.put(fixed.address(), sent));
}

dpa::Task take_turn(dpa::Self self, Counter turn) {
  co_await self.yield();
  co_await self.yield(released::here);
  co_await turn.at_least(self.rank());
  turn.add(1);
}

dpa::Task take_turn_of_four(dpa::Self self, Counter turn) {
  EXPECT(self.size() == 4);
  co_await take_turn(self, turn);
}

void launches(const Manager& manager, auto... at) {
  const released::TemporaryFile log;
  const released::TemporaryFile trace;
  const dpa::ContextOptions options{
      .max_run_time = 1h, .log_level = dpa::LogLevel::warning, .log_file = log.path, .trace_file = trace.path};
  const dpa::Context context{manager.device(0), options, at...};
  const dpa::Limits limits = context.limits(at...);
  EXPECT(context && limits.units == 2 && limits.max_threads >= 1U << 20U && limits.max_capacity >= 1U << 24U);
  EXPECT(limits.max_message_bytes >= 32 && context.extend(manager.device(1), at...).device_index(at...) == 1);
  const Counter turn{manager.device(0)};
  const Counter gate{manager.device(0)};
  const Event end = context.launch(
      {.threads = 4, .after = gate.at_least(1), .then = hetero::add_to(turn, 10), .name = "turns"},
      [turn](dpa::Self self) -> dpa::Task { return take_turn_of_four(self, turn); }, at...);
  EXPECT(!end.ready() && turn.value() == 0);
  gate.set(1);
  turn.at_least(14).wait();
  context.launch(dpa::LaunchOptions{}, [&](dpa::Self self) {
    self.log(dpa::LogLevel::error, "%d", 1);
    self.log(dpa::LogLevel::info, "hidden");
    self.trace({1, 2, 3, 4, 5}, at...);
    self.flush_trace(at...);
  });
  context.synchronize(at...);
  context.set_log_level(dpa::LogLevel::debug, at...);
  context.rpc([](dpa::Self self) { self.log(dpa::LogLevel::debug, "%s", "two"); });
  context.set_log_level(dpa::LogLevel::disable);
  context.rpc([](dpa::Self self) { self.log(dpa::LogLevel::error, "hidden"); });
  EXPECT(context.rpc([](dpa::Self self) { return self.unit(); }, at...) < limits.units && !context.failure(at...));
  EXPECT(released::read_file(log.path) == "[error] 1\n[debug] two\n");
  EXPECT(released::read_file(trace.path) == "1 2 3 4 5\n");

  const dpa::Context watched{manager.device(0), {.max_run_time = 1ms}};
  const Counter idle{manager.device(0)};
  EXPECT_ERROR(
      timeout,
      watched.launch({.threads = 2}, [idle](dpa::Self self) -> dpa::Task { co_await idle.at_least(self.size()); })
          .wait());
  EXPECT_ERROR(timeout, std::rethrow_exception(watched.failure()));
}

dpa::Completion next(const dpa::CompletionQueue& queue, CompletionType type, std::uint64_t user_data) {
  queue.readable().wait();
  const dpa::Completion completion = queue.poll().value_or(dpa::Completion{});
  queue.ack();
  EXPECT(completion.type() == type && completion.user_data() == user_data);
  return completion;
}

void threads(const hetero::AnyDevice& device, auto... at) {
  const Counter runs{device};
  std::uint64_t rung = 0;
  const dpa::Context context{device};
  const dpa::CompletionQueue queue{context, dpa::CompletionQueueOptions{.capacity = 4}, at...};
  const dpa::Doorbell bell{context, queue, dpa::DoorbellOptions{.user_data = 3}, at...};
  const dpa::Interrupt interrupt{context, at...};
  const auto handler = [&](dpa::Self self) {
    const std::optional<dpa::Completion> ring = queue.poll(at...);
    EXPECT(ring && ring->type() == CompletionType::doorbell && ring->user_data() == 3 && self.unit() == 1);
    const std::uint64_t value = bell.value(at...);
    *static_cast<std::uint64_t*>(self.local_storage(at...)) += value;
    queue.ack(1, at...);
    queue.arm(at...);
    bell.arm(at...);
    interrupt.raise(at...);
    runs.add(1);
    return value == 20 ? dpa::Next::finish : dpa::Next::reschedule;
  };
  const dpa::Thread thread = context.create_thread(handler, {.unit = 1, .local_storage = &rung, .name = "bell"}, at...);
  queue.attach(thread, at...);
  thread.run(at...);
  bell.ring(1, at...);
  runs.at_least(1).wait();
  bell.ring(20);
  thread.finished(at...).wait();
  pollfd line{.fd = interrupt.file_descriptor(at...), .events = POLLIN, .revents = 0};
  EXPECT(thread && queue && bell && interrupt && rung == 21 && poll(&line, 1, 0) == 1 && interrupt.clear(at...) == 2);

  const auto once = [&](dpa::Self self) {
    runs.add(self.size() * 10 + self.rank());
    return dpa::Next::finish;
  };
  const std::vector<dpa::Thread> group = context.create_thread_group(2, once, dpa::ThreadOptions{}, at...);
  for (const dpa::Thread& member : group) {
    member.run();
    member.notify(at...);
    member.finished().wait();
  }
  EXPECT(runs.value() == 43 && context.create_thread(once) && context.create_thread_group(1, once).size() == 1);

  const dpa::HashTable table{context, 1, at...};
  table.add(1, 2, at...);
  EXPECT_ERROR(out_of_memory, table.add(3, 4));
  EXPECT(table && table.find(1, at...) == 2U && table.remove(1, at...) && !table.remove(1) && !table.find(1));
}

void queues(const hetero::AnyDevice& device, auto... at) {
  std::array<std::uint64_t, 10> words{7};
  const Counter gate{device};
  const dma::Domain domain{device};
  const dpa::Context context{domain, {}, at...};
  const dma::Mapping mapping = context.domain(at...).map(words);
  const auto word = [&](std::size_t index) { return mapping.extent(index, 8); };
  const dpa::CompletionQueue near{context};
  const dpa::CompletionQueue far{context};
  const dpa::AsyncOps ops{context, dpa::QueueOptions{.completions = near, .user_data = 1, .capacity = 3}, at...};
  ops.wait(gate.at_least(1), Submit::none | Submit::optimize_reports, at...);
  ops.copy(word(1), word(0), Submit::flush, at...);
  ops.wait(Event{});
  EXPECT_ERROR(queue_full, ops.copy(word(1), word(0)));
  gate.set(1);
  near.readable(at...).wait();
  EXPECT(ops && context.domain() == domain && next(near, CompletionType::send, 1).operations() == 2);
  next(near, CompletionType::send, 1).rethrow();

  const dpa::Connection a{context, {.completions = near, .user_data = 2}, at...};
  dpa::Connection b{context, {.completions = far, .user_data = 3}};
  a.connect(b, at...);
  b.receive();
  b.receive(word(5), at...);
  b.receive(word(6));
  b.receive();
  // Each is called with and without its defaulted `Submit`.
  const auto post = [&](auto... tail) {
    a.write(word(2), word(1), tail...);
    a.read(word(3), word(2), tail...);
    a.write_immediate(word(4), word(3), 11, tail...);
    a.send(word(4), tail...);
    a.send_immediate(word(0), 12, tail...);
    a.fetch_add(word(7).address, word(1).address, 1, tail...);
    a.signal(hetero::set_to(gate, 2), tail...);
  };
  if constexpr (sizeof...(at) == 0) {
    post();
  } else {
    post(Submit::flush, at...);
  }
  gate.at_least(2).wait();
  for (int operation = 0; operation < 7; ++operation) {
    EXPECT(next(near, CompletionType::send, 2).operations() == 1);
  }
  EXPECT(a && next(far, CompletionType::receive_write_immediate, 3).immediate(at...) == 11);
  EXPECT(next(far, CompletionType::receive_send, 3).bytes() == 8);
  EXPECT(next(far, CompletionType::receive_send_immediate, 3).immediate() == 12);
  a.send(word(0));  // longer than the last receive
  EXPECT_ERROR(size_mismatch, next(near, CompletionType::send_error, 2).rethrow());
  EXPECT_ERROR(invalid_state, next(far, CompletionType::receive_error, 3).immediate());
  a.receive();
  b = {};
  EXPECT_ERROR(peer_lost, next(near, CompletionType::receive_error, 2).rethrow());

  const dpa::Consumer consumer{context, far, at...};
  const dpa::Producer producer{context, consumer, {.user_data = 4}, at...};
  const std::array text{std::byte{1}, std::byte{2}};
  EXPECT_ERROR(queue_full, producer.send(text));
  consumer.grant(3, at...);
  EXPECT(consumer && producer && producer.credits(at...) == 3 && dpa::Producer(context, consumer).credits() == 3);
  producer.send(text, Submit::flush, at...);
  producer.send(word(8), word(0), text);
  producer.send(word(9), word(1), text, Submit::flush, at...);
  for (int message = 0; message < 3; ++message) {
    const dpa::Completion arrived = next(far, CompletionType::message, 4);
    EXPECT(equal(arrived.message(at...), {text[0], text[1]}));
  }
  EXPECT(equal(words, {7, 8, 7, 7, 7, 7, 7, 7, 7, 8}));
  EXPECT(dpa::AsyncOps{context} && dpa::Connection{context} && dpa::Doorbell(context, far).value() == 0);
}

void run(auto... at) {
  const Manager manager{{.devices = 2, .workers = 2}};
  addresses(manager, at...);
  transfers(manager.device(0), at...);
  launches(manager, at...);
  threads(manager.device(0), at...);
  queues(manager.device(0), at...);
}

}  // namespace

int main() {
  EXPECT(released::start_empty<dma::Domain, dma::Mapping, dma::Endpoint, dpa::Context, dpa::Thread,
                               dpa::CompletionQueue, dpa::AsyncOps, dpa::Connection, dpa::Consumer, dpa::Producer,
                               dpa::Doorbell, dpa::Interrupt, dpa::HashTable>());
  using enum CompletionType;
  EXPECT(numbered<send, receive_write_immediate, receive_send, receive_send_immediate, send_error, receive_error>(
      {0, 1, 2, 3, 13, 14}));
  EXPECT(numbered<Submit::none, Submit::flush, Submit::optimize_reports>({0, 1, 2}));
  run();
  run(released::here);
}
