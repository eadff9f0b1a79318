// Writes the modules of the library's own kernel for copies and fills to the current folder.
#include <fstream>
#include <hetero/backends/cuda/detail/mover.hpp>
#include <hetero/backends/level_zero/detail/mover.hpp>

int main() {
  for (const unsigned unit : {1U, 4U, 8U}) {
    const std::string name = "move_kernel_" + std::to_string(unit);
    std::ofstream{name + ".ptx"} << hetero::detail::cu::mover_ptx(unit);
    std::ofstream{name + ".spv"} << hetero::detail::ze::mover_spirv(unit);
  }
}
