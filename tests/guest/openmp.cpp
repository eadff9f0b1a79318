// Prints how many workers a program with OpenMP gets, and on how many processors they may run.
#include <omp.h>
#include <sched.h>

#include <cstdio>
#include <hetero/hetero.hpp>

int main() {
  const auto device = hetero::Manager<hetero::Cpu>{}.device(0);
  auto list = device.create_command_list();
  cpu_set_t workers{};
  list.launch(1, [&](hetero::Index /*i*/) { sched_getaffinity(0, sizeof workers, &workers); });
  const bool ran = list.record_event().wait_for(std::chrono::minutes{1});
  cpu_set_t own{};
  sched_getaffinity(0, sizeof own, &own);
  std::printf("%zu workers on %d processors\n", std::size_t{device.properties().compute_units}, CPU_COUNT(&workers));
  return ran && (omp_get_proc_bind() == omp_proc_bind_false || CPU_COUNT(&own) == 1) ? 0 : 1;
}
