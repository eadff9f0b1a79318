#include <hetero/hetero.hpp>
#include <vector>

int main() {
  std::vector<float> host(1'000'000, 1.0f);

  hetero::Manager<hetero::Cpu> manager;
  auto list = manager.device(0).create_command_list();  // in order; work starts as it is appended
  hetero::Buffer x{list, host};                         // allocates on the device, and copies
  list.launch(x.size(), [](hetero::Index i, float a, float* v) { v[i] *= a; }, 2.0f, x);
  list.copy(host, x);
  list.synchronize();

  return host.back() == 2.0f ? 0 : 1;
}
