#include <cstdio>

#include "library.hpp"

int one_more(hetero::CommandList<>& list);

int main() try {
  auto list = hetero::Manager{}.device(0).create_command_list();
  const bool gpu = list.device().properties().type == hetero::DeviceType::gpu;
  std::printf("%d and %d on the %s\n", ask(list), one_more(list), gpu ? "GPU" : "CPU");
  return 0;
} catch (const hetero::Error& error) {
  std::puts(error.what());
  return 1;
}
