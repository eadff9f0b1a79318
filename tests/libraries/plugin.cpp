// What plugins.cpp loads.
#include <hetero/algorithm.hpp>
#include <hetero/auto.hpp>
#include <hetero/cuda.hpp>

#include "step.hpp"

extern "C" void launch_step(hetero::CommandList<>& list, hetero::Buffer<int>& out) {
  list.launch(out.size(), step, out);
}

#if STEP_VERSION == 1
extern "C" void sort_keys(hetero::CommandList<hetero::Cuda>& list, hetero::Buffer<int>& keys) {
  hetero::sort(list, keys);
}
#endif
