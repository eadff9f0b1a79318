// A program that cannot load a driver gets the CPU from dispatch.
#include <array>
#include <hetero/dispatch.hpp>

int main() {
  return hetero::dispatch([](auto& manager) {
    std::array<int, 1> value{};
    auto list = manager.device(0).create_command_list();
    list.call([&] { value[0] = 7; });
    list.synchronize();
    return manager.device(0).properties().type == hetero::DeviceType::cpu && value[0] == 7 ? 0 : 1;
  });
}
