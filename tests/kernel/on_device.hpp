// The frame of a test of kernels. It runs on the first device, which HETERO_BACKEND chooses.
#pragma once

#include <hetero/auto.hpp>

#include "support/helpers.hpp"

namespace test {

using hetero::Buffer;
using hetero::Index;
using Ints = std::vector<int>;

inline hetero::CommandList<> open_list() { return hetero::Manager{}.device(0).create_command_list(); }

/// `values`, after a launch that takes them last.
template <class Range, class Kernel, class T, class... Args>
std::vector<T> after(hetero::CommandList<>& list, const Range& range, Kernel kernel, const std::vector<T>& values,
                     const Args&... args) {
  Buffer buffer{list, values};
  list.launch(range, kernel, args..., buffer);
  return list.read(buffer);
}

}  // namespace test
