// An initiator sends numbers to a target over two connections, each with an immediate that says how to weigh it. One
// thread of the target takes the completions of both, and notifies a second thread when it has them all.
#include <array>
#include <cstdint>
#include <cstdio>
#include <hetero/dpa.hpp>
#include <numeric>

namespace dma = hetero::dma;
namespace dpa = hetero::dpa;

int main() {
  constexpr std::size_t count = 100;  // on each connection
  constexpr std::size_t word = sizeof(std::uint64_t);
  const hetero::Manager<hetero::Cpu> manager;
  const hetero::Counter result{manager.device(0)};
  std::array<std::uint64_t, count> numbers{};
  std::array<std::uint64_t, 2 * count> received{};
  std::array<std::size_t, 2> arrived{};
  std::uint64_t sum = 0;
  std::iota(numbers.begin(), numbers.end(), 1);

  const dpa::Context target{manager.device(0)};
  const dma::Mapping inbox = target.domain().map(received);
  const dpa::CompletionQueue arrivals{target, {.capacity = 16}};
  const std::array accepted{dpa::Connection{target, {.completions = arrivals, .user_data = 0}},
                            dpa::Connection{target, {.completions = arrivals, .user_data = 1}}};
  for (std::size_t slot = 0; slot < received.size(); ++slot) {
    accepted[slot / count].receive(inbox.extent(slot, word));
  }
  const dpa::Thread reporter = target.create_thread([&](dpa::Self /*self*/) {
    result.set(sum);
    return dpa::Next::finish;
  });
  const dpa::Thread collector = target.create_thread([&](dpa::Self /*self*/) {
    while (const std::optional<dpa::Completion> arrival = arrivals.poll()) {
      const std::uint64_t connection = arrival->user_data();
      sum += arrival->immediate() * received[connection * count + arrived[connection]++];
      arrivals.ack();
    }
    if (arrived[0] + arrived[1] < received.size()) {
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
