#include "saxpy.hpp"

#include <hetero/dispatch.hpp>
#include <vector>

int main() {
  std::vector<float> host(1'000'000, 1.0f);

  hetero::dispatch([&](auto& manager) {                   // a GPU if there is one, else the CPU; or set HETERO_BACKEND
    auto list = manager.device(0).create_command_list();  // in order; work starts as it is appended
    hetero::Buffer x{list, host};                         // allocates on the device, and copies
    hetero::Buffer y{list, host};
    list.launch(y.size(), saxpy, 2.0f, x, y);
    list.copy(host, y);
    list.synchronize();
  });

  return host.back() == 3.0f ? 0 : 1;
}
