// The snippets of docs/dma.md and docs/dpa.md, each with a check of its result.
#include <array>
#include <cstdint>
#include <hetero/dpa.hpp>
#include <optional>
#include <span>
#include <vector>

namespace {

namespace dma = hetero::dma;
namespace dpa = hetero::dpa;
using Device = hetero::Device<hetero::Cpu>;

bool transfers(const Device& device) {
  const std::vector<float> values{1, 2, 3, 4, 5, 6};
  std::vector<float> result(2);
  const hetero::Counter arrived{device};

  dma::Domain domain{device, {.ranks = 4}};
  auto endpoint = domain.create_endpoint();  // one for each thread
  dma::EffectiveAddress there = domain.effective(2, dma::LocalAddress{64});
  endpoint.put(there, values);                            // blocks, as does get
  hetero::Event got = endpoint.iget(result, there + 16);  // offsets are bytes
  endpoint.iput(there, result, {.after = got, .then = hetero::add_to(arrived, 1)});
  endpoint.quiet();
  std::span<float> tile = dma::store<float>(domain, 2, dma::LocalAddress{64}, 6);
  return tile[0] == 5 && tile[2] == 3 && arrived.value() == 1;
}

bool kernels(const Device& device) {
  dpa::Context context{device};
  hetero::Counter go{device};
  hetero::Counter turn{device};
  hetero::Event end = context.launch({.threads = 256, .after = go.at_least(1)}, [=](dpa::Self self) -> dpa::Task {
    co_await turn.at_least(self.rank());  // any Event; the thread holds no worker meanwhile
    turn.add(1);
  });
  go.set(1);
  end.wait();

  dpa::Thread thread = context.create_thread([=](dpa::Self) {
    turn.add(1);
    return dpa::Next::reschedule;
  });
  thread.run();  // now it can be woken
  thread.notify();
  return turn.at_least(257).wait_for(std::chrono::minutes{1});
}

bool mappings(const Device& device) {
  std::vector<std::uint64_t> table(1000);

  const dma::Domain domain{device};
  const dma::Mapping mapping = domain.map(table);  // now transfers can name its bytes
  const dma::Extent third = mapping.extent(2, sizeof table[0]);

  dma::Endpoint endpoint = domain.create_endpoint();
  const std::array<std::uint64_t, 1> value{40};
  endpoint.put(third.address, value);
  const std::uint64_t before = endpoint.fetch_add(third.address, 2);  // 40
  return before == 40 && table[2] == 42;
}

bool queues(const Device& device) {
  std::array<int, 2> words{7, 0};
  const dpa::Context context{device};
  const dma::Mapping memory = context.domain().map(words);

  const dpa::CompletionQueue queue{context};
  const dpa::Connection sender{context};
  const dpa::Connection receiver{context, {.completions = queue}};
  sender.connect(receiver);
  receiver.receive(memory.extent(1, sizeof(int)));
  sender.send_immediate(memory.extent(0, sizeof(int)), 99);

  queue.readable().wait();  // a kernel would co_await this
  const std::optional<dpa::Completion> arrival = queue.poll();
  queue.ack();
  bool right = arrival && arrival->immediate() == 99 && words[1] == 7;

  const dpa::Doorbell bell{context, queue};
  bell.ring(3);
  while (!queue.poll()) {
  }
  right = right && bell.value() == 3;
  return right;
}

}  // namespace

int main() {
  const Device device = hetero::Manager<hetero::Cpu>{}.device(0);
  return transfers(device) && kernels(device) && mappings(device) && queues(device) ? 0 : 1;
}
