// The snippets of docs/checked.md and docs/timeline.md, each with a check of its result.
#include <atomic>
#include <cstdio>
#include <hetero/checked.hpp>
#include <vector>

namespace {

bool finds_a_missing_wait() {
  std::vector<int> result(100);

  hetero::Manager<hetero::Checked> manager{{.seed = 7}};
  auto device = manager.device(0);
  auto producer = device.create_command_list();
  auto consumer = device.create_command_list();
  hetero::Buffer<int> values{device, 100};
  producer.fill(values, 1);
  consumer.copy(result, values);  // lacks consumer.wait(producer.record_event())
  try {
    consumer.synchronize();
  } catch (const hetero::Error& error) {
    std::puts(error.what());
    return error.code() == hetero::Errc::hazard;
  }
  return false;
}

bool shares_on_purpose() {
  const auto device = hetero::Manager<hetero::Checked>{}.device(0);
  auto first = device.create_command_list();
  auto second = device.create_command_list();
  hetero::SharedBuffer<int> total{device, 1};
  total[0] = 0;

  const auto count = [](hetero::Index, int* sum) { std::atomic_ref{*sum}.fetch_add(1); };
  first.set_label("count the first half");
  first.launch(50, count, hetero::unchecked(total));
  second.launch(50, count, hetero::unchecked(total));
  device.synchronize();
  return total[0] == 100;
}

}  // namespace

int main() { return finds_a_missing_wait() && shares_on_purpose() ? 0 : 1; }
