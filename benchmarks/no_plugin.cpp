// The rows `loops` as the headers alone make them.
#include "loop_kernels.hpp"

void bench::launch_without_plugin(hetero::CommandList<hetero::Cpu>& list, Work work, const LoopData& data) {
  launch_work(list, work, data);
}
