#include <cstdio>
#include <hetero/auto.hpp>
#include <numeric>

int main() {
  constexpr std::size_t part_size = 16'384;
  const hetero::Manager manager;
  const auto device = manager.device(0);
  hetero::HostBuffer<float> values{device, 8 * part_size};
  std::iota(values.begin(), values.end(), 0.0f);

  auto upload = device.create_command_list({.copy_engine = true});
  auto compute = device.create_command_list();
  auto download = device.create_command_list({.copy_engine = true});
  for (std::size_t first = 0; first < values.size(); first += part_size) {
    hetero::Buffer<float> part{device, part_size};
    upload.copy(part, values.subspan(first, part_size));

    compute.wait(upload.record_event());
    compute.launch(part_size, [](hetero::Index i, float* all) { all[i] /= 2; }, part);

    download.wait(compute.record_event());
    download.copy(values.subspan(first, part_size), part);
  }
  download.synchronize();

  std::printf("half of 100001 is %.1f\n", values[100'001]);
  return 0;
}
