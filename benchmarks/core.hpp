// What the rows of the CPU backend share. Their buffers are `SharedBuffer`s, so that the peers can use the same memory.
#pragma once

#include <hetero/hetero.hpp>

#include "harness.hpp"
#include "pocl.hpp"

namespace bench {

using hetero::detail::kib;
using hetero::detail::mib;

struct OnCpu {
  hetero::Device<hetero::Cpu> device = hetero::Manager<hetero::Cpu>{}.device(0);
  hetero::CommandList<hetero::Cpu> list = device.create_command_list();
};

void add_memory_rows();

}  // namespace bench
