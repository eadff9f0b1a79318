// What plugins.cpp loads.
#include <hetero/algorithm.hpp>
#include <hetero/auto.hpp>
#include <hetero/cuda.hpp>
#include <hetero/dispatch.hpp>

#include "step.hpp"

extern "C" void launch_step(hetero::CommandList<>& list, hetero::Buffer<int>& out) {
  list.launch(out.size(), step, out);
}

#if STEP_VERSION == 1
extern "C" void sort_keys(hetero::CommandList<hetero::Cuda>& list, hetero::Buffer<int>& keys) {
  hetero::sort(list, keys);
}

extern "C" void open_manager(hetero::Manager<>& manager) { manager = hetero::Manager{}; }

extern "C" hetero::DeviceType dispatched_type() {
  return hetero::dispatch([](auto& manager) { return manager.device(0).properties().type; });
}
#endif
