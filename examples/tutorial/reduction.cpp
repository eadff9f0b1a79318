#include <cmath>
#include <cstdio>
#include <hetero/auto.hpp>

int main() {
  const hetero::Manager manager;
  auto list = manager.device(0).create_command_list();
  hetero::Buffer<float> wave{list.device(), 50'000};
  hetero::Buffer<float> energy{list.device(), 1};
  hetero::Buffer<float> peak{list.device(), 1};

  const auto measure = [](hetero::Index i, float* values, hetero::Sum<float>& sum, hetero::Max<float>& most) {
    const float time = static_cast<float>(i) / 1000;
    values[i] = 3 * std::exp(-time / 10) * std::sin(time);
    sum += values[i] * values[i];
    most.combine(values[i]);
  };
  list.launch(wave.size(), measure, wave, energy, peak);

  const auto normalise = [](hetero::Index i, float* values, const float* most) { values[i] /= *most; };
  list.launch(wave.size(), normalise, wave, peak);

  std::printf("energy %.9g, peak %.9g\n", list.read(energy, 0), list.read(peak, 0));
  std::printf("sample 1000 is %.9g of the peak\n", list.read(wave, 1000));
  return 0;
}
