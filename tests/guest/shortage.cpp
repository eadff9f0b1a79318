// Typical programs, with each of their allocations and each of their threads refused in turn.
#include <filesystem>
#include <hetero/checked.hpp>
#include <hetero/cuda.hpp>
#include <hetero/dma.hpp>
#include <hetero/dpa.hpp>
#include <hetero/level_zero.hpp>

#include "guest/failing_resources.hpp"
#include "support/child.hpp"
#include "support/helpers.hpp"

namespace test {
namespace {

namespace dma = hetero::dma;
namespace dpa = hetero::dpa;
using Numbers = std::array<std::uint32_t, 16>;

// Each program throws, or returns whether its result is right.

template <class Device>
bool commands(const Device& device) {
  Numbers result{};
  auto producer = device.create_command_list();
  auto consumer = device.create_command_list();
  hetero::Buffer<std::uint32_t> buffer{device, result.size()};
  const hetero::Counter filled{device};
  const auto step = device.record([&](auto& recorder) {
    recorder.fill(buffer, 7);
    recorder.signal(hetero::add_to(filled, 1));
  });
  producer.set_label("a label too long to be kept inside a string");
  const hetero::Timestamp start = producer.record_time();
  producer.replay(step);
  consumer.wait(filled.greater_than(0, 0xFF));
  consumer.wait(producer.record_event());
  consumer.copy(result, buffer);
  consumer.call([&] { ++result[0]; });
  hetero::wait_any({consumer.record_event(), filled.not_equal(0)});
  (void)hetero::elapsed(start, consumer.record_time());
  device.synchronize();
  return result[0] == 8 && result[1] == 7;
}

template <class Device>
bool failures(const Device& device) {
  bool ran = false;
  auto failing = device.create_command_list();
  auto held = device.create_command_list();
  const hetero::Counter skipped{device};
  const hetero::Counter gate{device};
  const hetero::Event abandoned = hetero::Counter{device}.at_least(1);
  failing.call([] { throw 1; });  // NOLINT(misc-throw-by-value-catch-by-reference): it needs no memory
  failing.signal(hetero::add_to(skipped, 1));
  held.wait(gate.at_least(1));
  held.call([&] { ran = true; });
  const hetero::Event cancelled = held.record_event();
  held = {};
  return throws([&] { failing.synchronize(); }) && throws([&] { skipped.at_least(1).wait(); }) &&
         throws([&] { cancelled.wait(); }) && throws([&] { abandoned.wait(); }) && !ran;
}

template <class Device>
bool transfers(const Device& device) {
  Numbers sent{};
  Numbers received{};
  sent.fill(7);
  const dma::Domain domain{device, {.ranks = 2, .store_bytes = kib, .device_stores = true}};
  const dma::Mapping mapping = domain.map(sent);
  const hetero::Counter gate{device};
  auto endpoint = domain.create_endpoint();
  auto held = domain.create_endpoint();
  const dma::EffectiveAddress there = domain.effective(1, {});
  held.iput(domain.effective(0, {}), sent, {.after = gate.at_least(9)});
  endpoint.iput(there, sent, {.after = gate.at_least(1), .then = hetero::add_to(gate, 1)});
  endpoint.fence();
  endpoint.iget(received, dma::Strided{there, 8, 8});
  gate.add(1);
  endpoint.quiet();
  return received == sent && endpoint.fetch_add(there + 512, 1) == 0 && gate.value() == 2;
}

template <class Device>
bool kernels_and_queues(const Device& device) {
  Numbers memory{1, 2};
  const hetero::Counter turn{device};
  const dpa::Context context{device, {.max_run_time = patience}};
  const dma::Mapping mapping = context.domain().map(memory);
  const dpa::CompletionQueue queue{context, {.capacity = 1}};
  const dpa::AsyncOps ops{context, {.completions = queue}};
  const dpa::Connection sender{context};
  const dpa::Connection receiver{context, {.completions = queue}};
  const dpa::Consumer consumer{context, queue};
  const dpa::Producer producer{context, consumer};
  const dpa::Doorbell bell{context, queue};
  sender.connect(receiver);
  consumer.grant(1);
  ops.copy({mapping.address() + 8, 4}, {mapping.address(), 4});
  receiver.receive({mapping.address() + 12, 4});
  sender.send({mapping.address() + 4, 4});
  sender.signal(hetero::add_to(turn, 1));
  producer.send(std::string_view{"hello"});
  bell.ring(1);
  const dpa::Thread thread = context.create_thread([](dpa::Self) { return dpa::Next::finish; });
  thread.run();
  thread.notify();
  context.launch({}, [&](dpa::Self) -> dpa::Task { co_await turn.at_least(99); });
  const hetero::Event end = context.launch({.threads = 2, .after = thread.finished()}, [&](dpa::Self) -> dpa::Task {
    turn.add(1);
    co_await turn.at_least(2);
  });
  end.wait();
  for (int read = 0; read < 4; ++read) {
    // A send that fails before it has taken its receive tells only its own end.
    turn.at_least(read == 3 ? 3 : 0).wait();
    queue.readable().wait();
    if (const auto completion = queue.poll();
        completion && (completion->type() == dpa::CompletionType::send_error ||
                       completion->type() == dpa::CompletionType::receive_error)) {
      completion->rethrow();
    }
    queue.ack();
  }
  return memory[2] == 1 && memory[3] == 2;
}

enum Verdict { survived, nothing_refused, wrong_result, manager_broken, leaked };

template <class B>
using Program = bool (*)(const hetero::Device<B>&);

template <class B>
Verdict run_short(Program<B> program, const typename B::Options& options, Resource resource, std::int64_t granted) {
  std::optional<hetero::Manager<B>> manager;
  bool right = true;
  refuse_after(resource, granted);
  const bool thrown = throws([&] { right = program(manager.emplace(options).device(0)); });
  const bool refused = stop_refusing();
  if (!right || (thrown && !refused)) {
    return wrong_result;
  }
  if (!refused) {
    // What remains is to refuse the requests of the Manager's own end.
    refuse_after(resource, 0);
    manager.reset();
    stop_refusing();
    return nothing_refused;
  }
  return !manager || (!throws([&] { right = program(manager->device(0)); }) && right) ? survived : manager_broken;
}

/// Each run has a process of its own, so that one that hangs or aborts is named.
template <class B>
void refuse_each(typename B::Options options, Resource resource) {
  options.workers = 2;
  options.on_failure = [](const std::exception_ptr& /*failure*/) {};
  const int index = GENERATE(0, 1, 2, 3);
  const Program<B> program =
      std::array<Program<B>, 4>{commands, failures, transfers, kernels_and_queues}.at(static_cast<std::size_t>(index));
  std::int64_t granted = 0;
  int failed = 0;
  for (int verdict = survived; verdict != nothing_refused && granted < 10'000; ++granted) {
    const ChildResult child = in_child([&] {
      const std::int64_t before = live_allocations();
      const Verdict found = run_short<B>(program, options, resource, granted);
      // A driver keeps memory for good, and counts its own handles. A thread frees its own last few blocks.
      const bool freed = resource == Resource::own_memory || eventually([&] { return live_allocations() == before; });
      return freed ? found : leaked;
    });
    verdict = child.status;
    INFO("program " << index << ", request " << granted << ": " << child.error_output);
    CHECK((verdict == survived || verdict == nothing_refused ? survived : verdict) == survived);
    failed += verdict == survived || verdict == nothing_refused ? 0 : 1;
    REQUIRE(failed < 8);
  }
  CHECK(granted > 3);
  CHECK(granted < 10'000);
}

}  // namespace

TEST_CASE("any one allocation may fail, on the CPU", "[shortage]") { refuse_each<hetero::Cpu>({}, Resource::memory); }

TEST_CASE("any one allocation may fail, with a trace", "[shortage]") {
  const auto path = std::filesystem::temp_directory_path() / ("hetero-shortage-" + std::to_string(getpid()));
  refuse_each<hetero::Cpu>({.trace = path}, Resource::memory);
  std::filesystem::remove(path);
}

TEST_CASE("any one allocation may fail, on the checked backend", "[shortage]") {
  refuse_each<hetero::Checked>({}, Resource::memory);
}

TEST_CASE("any one allocation may fail, on Level Zero", "[shortage]") {
  refuse_each<hetero::LevelZero>({}, Resource::own_memory);
}

TEST_CASE("any one allocation may fail, on CUDA", "[shortage]") { refuse_each<hetero::Cuda>({}, Resource::own_memory); }

TEST_CASE("any one thread may fail to start", "[shortage]") {
  refuse_each<hetero::Cpu>({}, Resource::threads);
  refuse_each<hetero::Checked>({}, Resource::threads);
}

}  // namespace test
