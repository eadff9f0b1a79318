// The software driver runs real SPIR-V, and catches each mistake with kernels, made through the raw API.
#include <algorithm>
#include <atomic>
#include <numeric>
#include <thread>

#include "backends/level_zero/raw.hpp"

using raw::caught;
using raw::ok;
using soft_ze::Rule;

TEST_CASE("the driver runs a kernel with device memory, local memory and atomics") {
  raw::Machine m;
  auto* list = m.immediate();
  std::vector<int> values(64);
  std::iota(values.begin(), values.end(), 1);
  int* input = m.device_ints(64);
  int* total = m.host_ints(1);
  *total = 0;
  ok(raw::copy(list, input, values.data(), 64));
  raw::barrier(list);
  auto* kernel = m.kernel("sum_groups", 16);
  ok(raw::set(kernel, 0, input));
  ok(zeKernelSetArgumentValue(kernel, 1, 16 * sizeof(int), nullptr));
  ok(raw::set(kernel, 2, total));
  ok(raw::launch(list, kernel, 4));
  m.finish(list);
  CHECK(*total == 64 * 65 / 2);
}

TEST_CASE("the driver catches each bad launch") {
  raw::Machine m;
  auto* list = m.immediate();
  auto* kernel = m.kernel("coordinates", 0);
  ok(raw::set(kernel, 0, m.device_ints(1)));
  raw::launch(list, kernel);
  CHECK(caught(Rule::kernel_argument));
  zeKernelSetGroupSize(kernel, 512, 2, 1);
  CHECK(caught(Rule::kernel_argument));
  ok(zeKernelSetGroupSize(kernel, 1, 1, 1));
  raw::launch(m.immediate(1), kernel);
  CHECK(caught(Rule::queue_group));
  raw::set(kernel, 0, 1);
  CHECK(caught(Rule::kernel_argument));
  raw::launch(list, m.kernel("saxpy"));
  CHECK(caught(Rule::kernel_argument));
  int own = 0;
  ok(raw::set(kernel, 0, &own));
  raw::launch(list, kernel);
  CHECK(caught(Rule::foreign_memory));

  const ze_relaxed_allocation_limits_exp_desc_t relaxed{ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, nullptr,
                                                        ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
  ok(raw::set(kernel, 0, m.device_ints((1ULL << 30U) + 1, 0, &relaxed)));
  raw::launch(list, kernel);
  CHECK(caught(Rule::large_buffer));
}

TEST_CASE("the driver catches two threads preparing one kernel") {
  raw::Machine m;
  auto* kernel = m.kernel("saxpy");
  ok(raw::set(kernel, 0, 1.0F));
  std::jthread{[kernel] { raw::set(kernel, 0, 2.0F); }}.join();
  CHECK(caught(Rule::threads));
}

TEST_CASE("the driver wants indirect access for a pointer sent as an integer") {
  raw::Machine m;
  auto* list = m.immediate();
  auto* kernel = m.kernel("store_at");
  int* target = m.device_ints(1);
  ok(raw::set(kernel, 0, reinterpret_cast<std::uint64_t>(target)));
  ok(raw::set(kernel, 1, 7));
  raw::launch(list, kernel);
  CHECK(caught(Rule::indirect_access));

  ok(zeKernelSetIndirectAccess(kernel, ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE));
  ok(raw::launch(list, kernel));
  raw::barrier(list);
  int result = 0;
  ok(raw::copy(list, &result, target));
  m.finish(list);
  CHECK(result == 7);
}

TEST_CASE("the driver catches a kernel that polls the host") {
  raw::Machine m{{.pace = soft_ze::Pace::on_demand, .kernel_patience = std::chrono::milliseconds{20}}};
  auto* list = m.immediate();
  auto* kernel = m.kernel("wait_for_host");
  int* flag = m.host_ints(1);
  *flag = 0;
  ok(raw::set(kernel, 0, flag));
  ok(raw::launch(list, kernel));
  std::vector<soft_ze::Violation> seen;
  std::jthread host{[&] {
    while ((seen = soft_ze::take_violations()).empty()) {
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
    std::atomic_ref{* flag} = 1;
  }};
  m.finish(list);
  host.join();
  CHECK(seen.at(0).rule == Rule::concurrent_access);
}

TEST_CASE("the driver refuses a module that it cannot build, and counts the log as an object") {
  const auto [file, reason] =
      GENERATE(table<std::string, std::string>({{"fp64", "double precision"}, {"unresolved", "defined_nowhere"}}));
  raw::Machine m;
  ze_module_handle_t module = nullptr;
  ze_module_build_log_handle_t log = nullptr;
  CHECK(m.build(file, &module, &log) == ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
  CHECK(std::ranges::count(soft_ze::live_objects(), "build log") == 1);
  std::size_t size = 0;
  ok(zeModuleBuildLogGetString(log, &size, nullptr));
  std::string text(size, '\0');
  ok(zeModuleBuildLogGetString(log, &size, text.data()));
  CHECK(text.find(reason) != std::string::npos);
  ok(zeModuleBuildLogDestroy(log));
}
