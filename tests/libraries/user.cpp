#include "libraries.hpp"

namespace user {

hetero::Device<hetero::Checked> open_checked() { return hetero::Manager<hetero::Checked>{}.device(0); }

hetero::Event double_into(std::span<int> result, hetero::CommandList<hetero::Cpu>& list, hetero::Buffer<int> values) {
  list.launch(values.size(), [](hetero::Index i, int* v) { v[i] *= 2; }, values);
  list.copy(result, values);
  return list.record_event();
}

hetero::Event wait_in_kernel(hetero::CommandList<hetero::Cpu>& list, hetero::Event awaited) {
  list.launch(1, [event = std::move(awaited)](hetero::Index /*i*/) { event.wait_for(std::chrono::seconds{1}); });
  return list.record_event();
}

hetero::Event take_turns(const hetero::dpa::Context& context, const hetero::Counter& turn) {
  return context.launch({.threads = 100}, [turn](hetero::dpa::Self self) -> hetero::dpa::Task {
    co_await turn.at_least(self.rank());
    turn.add(1);
  });
}

hetero::Event race(hetero::CommandList<hetero::Checked>& a, hetero::CommandList<hetero::Checked>& b) {
  hetero::Buffer<int> values{a.device(), 10};
  a.fill(values, 1);
  b.launch(values.size(), [](hetero::Index i, int* v) { v[i] = 2; }, values);
  return b.record_event();
}

}  // namespace user
