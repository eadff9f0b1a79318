#include <cstdio>
#include <hetero/dispatch.hpp>

#include "kernels.hpp"

int main() try {
  hetero::dispatch([](auto& manager) {
    hetero::HostBuffer<int> out{manager.device(0), 1};
    auto list = manager.device(0).create_command_list();
    list.launch(1, answer, out);
    list.synchronize();
    std::printf("answer %d\n", out[0]);
  });
  return 0;
} catch (const hetero::Error& error) {
  std::puts(error.what());
  return 1;
}
