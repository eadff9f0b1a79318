// The snippets of docs/dma.md and docs/dpa.md, each with a check of its result.
#include <hetero/dpa.hpp>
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

}  // namespace

int main() {
  const Device device = hetero::Manager<hetero::Cpu>{}.device(0);
  return transfers(device) && kernels(device) ? 0 : 1;
}
