// Usage: level_zero_example FILE.spv, a module with `kernel void saxpy(float a, global const float* x, global float*
// y)`.
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <hetero/l0_manager.hpp>
#include <hetero/level_zero.hpp>
#include <vector>

namespace {

bool run_saxpy(const std::filesystem::path& file) {
  std::vector<float> host(4096, 1.0f);

  const hetero::Manager<hetero::LevelZero> manager;
  const auto device = manager.device(0);
  const hetero::level_zero::Module module{device, file};
  const auto saxpy = module.kernel("saxpy");

  auto list = device.create_command_list();
  hetero::Buffer x{list, host};
  hetero::Buffer y{list, host};
  list.launch(y.size(), saxpy, 2.0f, x, y);
  list.copy(host, y);
  list.synchronize();

  auto bound = saxpy.bind(10.0f);
  for (auto* buffer : {&x, &y}) {
    bound = bound.bind(*buffer);
  }
  list.launch(y.size(), bound);

  const bool first_was_right = host.back() == 3.0f;
  list.copy(host, y);
  list.synchronize();
  return first_was_right && host.back() == 13.0f;
}

bool use_l0_manager() {
  std::vector<std::int8_t> host(1024);

  l0::L0Manager manager;  // or l0::BasicManager<hetero::Cpu>
  std::int8_t* memory = manager.allocateDeviceMem(host.size(), 0);
  manager.setDeviceMem(memory, 7, host.size(), 0);
  manager.copyDeviceToHost(host.data(), memory, host.size(), 0);
  manager.freeDeviceMem(memory);

  return host.back() == 7;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::fputs("Usage: level_zero_example FILE.spv\n", stderr);
    return 2;
  }
  return run_saxpy(argv[1]) && use_l0_manager() ? 0 : 1;
} catch (const hetero::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
