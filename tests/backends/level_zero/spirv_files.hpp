// The modules that the build compiles from kernels/.
#pragma once

#include <cstdint>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

inline std::string spirv_path(const std::string& name) { return HETERO_SPIRV_DIR "/" + name + ".spv"; }

inline std::vector<std::uint8_t> read_spirv(const std::string& name) {
  std::ifstream file{spirv_path(name), std::ios::binary};
  return {std::istreambuf_iterator<char>{file}, {}};
}
