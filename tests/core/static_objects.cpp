// Objects with static storage, destroyed in the worst order while work is pending. Prints "42 finished" at exit.
#include <chrono>
#include <cstdio>
#include <hetero/hetero.hpp>
#include <optional>
#include <thread>

namespace {

hetero::CommandList<hetero::Cpu> list;
hetero::HostBuffer<int> buffer;
std::optional<hetero::Manager<hetero::Cpu>> manager;

}  // namespace

int main() {
  const auto device = manager.emplace().device(0);
  list = device.create_command_list();
  buffer = {device, 20'000'000};
  list.call([] { std::this_thread::sleep_for(std::chrono::milliseconds{20}); });
  list.fill(buffer, 42);
  list.launch(1, [](hetero::Index i, const int* values) { std::printf("%d finished\n", values[i]); }, buffer);
}
