#include "saxpy.hpp"

#include <hetero/auto.hpp>
#include <vector>

int main() {
  const std::vector<float> host(1'000'000, 1.0f);

  const hetero::Manager manager;                        // every GPU, and then the CPU; or set HETERO_BACKEND
  auto list = manager.device(0).create_command_list();  // in order; work starts as it is appended
  hetero::Buffer x{list, host};                         // allocates on the device, and copies
  hetero::Buffer y{list, host};
  list.launch(y.size(), saxpy, 2.0f, x, y);

  return list.read(y).back() == 3.0f ? 0 : 1;
}
