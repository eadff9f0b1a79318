// An initiator sends numbers to a target over two connections, each with an immediate that says how to weigh it. One
// thread of the target takes the receives of both, which share a queue, and notifies a second thread when it has them
// all.
#include <array>
#include <cstdint>
#include <cstdio>
#include <hetero/dpa.hpp>
#include <numeric>
#include <vector>

namespace dma = hetero::dma;
namespace dpa = hetero::dpa;

int main() {
  constexpr std::size_t count = 100;  // on each connection
  constexpr std::size_t word = sizeof(std::uint64_t);
  const hetero::Manager<hetero::Cpu> manager;
  const hetero::Counter result{manager.device(0)};
  std::array<std::uint64_t, count> numbers{};
  std::array<std::uint64_t, 8> slots{};
  std::size_t arrived = 0;
  std::uint64_t sum = 0;
  std::iota(numbers.begin(), numbers.end(), 1);

  const dpa::Context target{manager.device(0)};
  const dma::Mapping inbox = target.domain().map(slots);
  const dpa::CompletionQueue arrivals{target, {.capacity = 16}};
  const dpa::ReceiveQueue receives{target};
  const std::array accepted{dpa::Connection{target, receives, {.completions = arrivals}},
                            dpa::Connection{target, receives, {.completions = arrivals}}};
  std::vector<std::size_t> posted;  // the slot of each receive
  const auto post = [&](std::size_t slot) {
    posted.push_back(slot);
    receives.receive(inbox.extent(slot, word));
  };
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    post(slot);
  }
  const dpa::Thread reporter = target.create_thread([&](dpa::Self /*self*/) {
    result.set(sum);
    return dpa::Next::finish;
  });
  const dpa::Thread collector = target.create_thread([&](dpa::Self /*self*/) {
    while (const std::optional<dpa::Completion> arrival = arrivals.poll()) {
      const std::size_t slot = posted[arrival->receive_index()];
      sum += arrival->immediate() * slots[slot];
      post(slot);
      ++arrived;
      arrivals.ack();
    }
    if (arrived < 2 * count) {
      arrivals.arm();
      return dpa::Next::reschedule;
    }
    reporter.notify();
    return dpa::Next::finish;
  });
  arrivals.attach(collector);
  collector.run();
  reporter.run();

  const dpa::Context initiator{manager.device(0)};
  const dma::Mapping outbox = initiator.domain().map(numbers, {.write = false});
  const std::array connections{dpa::Connection{initiator}, dpa::Connection{initiator}};
  connections[0].connect(accepted[0]);
  connections[1].connect(accepted[1]);
  initiator.launch({.threads = 2}, [=](dpa::Self self) {
    for (std::size_t i = 0; i < count; ++i) {
      connections[self.rank()].send_immediate(outbox.extent(i, word), self.rank() == 0 ? 1 : 1000);
    }
  });

  reporter.finished().wait();
  std::printf("the weighted sum is %ju\n", std::uintmax_t{result.value()});
  return result.value() == 1001 * count * (count + 1) / 2 ? 0 : 1;
}
