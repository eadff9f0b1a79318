// Whichever file's copy of the shared code the linker keeps, both files get the same backends.
#include <hetero/auto.hpp>
#include <hetero/level_zero.hpp>

std::size_t count_devices_without_headers();

int main() {
  const std::size_t devices = hetero::Manager<hetero::LevelZero>{}.device_count();
  const bool same = count_devices_without_headers() == devices &&
                    hetero::Manager{{.backend = "level_zero"}}.device_count() == devices;
  // With no GPU code for this lambda, the CPU comes first, and runs it.
  const hetero::Manager manager;
  auto list = manager.device(0).create_command_list();
  hetero::Buffer<int> value{list.device(), 1};
  list.launch(1, [](hetero::Index, int* out) { *out = 7; }, value);
  return same && manager.device_count() > 1 && list.read(value, 0) == 7 ? 0 : 1;
}
