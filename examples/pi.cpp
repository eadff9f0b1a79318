#include <cstdio>
#include <hetero/auto.hpp>

int main() {
  const hetero::Manager manager;                        // every GPU, and then the CPU; or set HETERO_BACKEND
  auto list = manager.device(0).create_command_list();  // in order; work starts as it is appended
  hetero::Buffer<float> pi{list.device(), 1};
  const float step = 1e-6f;
  const auto integrate = [=](hetero::Index i, hetero::Sum<float>& area) {
    const float x = (static_cast<float>(i) + 0.5f) * step;
    area += 4 / (1 + x * x) * step;
  };
  list.launch(1'000'000, integrate, pi);
  std::printf("%.8f\n", double{list.read(pi, 0)});  // 3.14159274, on every device and in every run
  return 0;
}
