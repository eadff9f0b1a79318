#include <cstdio>
#include <hetero/auto.hpp>

int main() {
  const hetero::Manager manager{{.backend = "checked", .seed = 1}};
  const auto device = manager.device(0);
  auto upload = device.create_command_list();
  auto compute = device.create_command_list();
  hetero::Buffer<float> part{device, 1000};

  try {
    upload.fill(part, 8.0f);
    // The bug: compute.wait(upload.record_event()) is missing.
    compute.launch(part.size(), [](hetero::Index i, float* all) { all[i] /= 2; }, part);
    compute.synchronize();
  } catch (const hetero::Error& error) {
    std::puts(error.what());
  }
  return 0;
}
