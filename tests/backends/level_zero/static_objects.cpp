// Objects that were constructed before the loader was opened, and so are destroyed after its own exit handlers.
#include <cstdio>
#include <hetero/level_zero.hpp>

#include "backends/level_zero/spirv_files.hpp"

namespace {

struct Report {
  ~Report() { std::printf("%d\n", result[0]); }
  int result[1]{};
} report;

hetero::level_zero::Kernel kernel;
hetero::CommandList<hetero::LevelZero> list;
hetero::Buffer<int> buffer;

}  // namespace

int main() {
  const auto device = hetero::Manager<hetero::LevelZero>{}.device(0);
  kernel = hetero::level_zero::Module{device, spirv_path("basic")}.kernel("saxpy");
  list = device.create_command_list();
  buffer = hetero::Buffer<int>{device, 1};
  list.fill(buffer, 42);
  list.copy(report.result, buffer);
}
