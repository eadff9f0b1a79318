#include <cstdio>
#include <hetero/auto.hpp>
#include <vector>

int main() {
  const std::vector<float> celsius{-40, 0, 37, 100};

  const hetero::Manager manager;
  auto list = manager.device(0).create_command_list();
  hetero::Buffer degrees{list, celsius};

  const float scale = 1.8f;
  const auto convert = [=](hetero::Index i, float* values) { values[i] = values[i] * scale + 32; };
  list.launch(degrees.size(), convert, degrees);

  const std::vector<float> fahrenheit = list.read(degrees);
  std::printf("%g %g %g %g\n", fahrenheit[0], fahrenheit[1], fahrenheit[2], fahrenheit[3]);
  return 0;
}
