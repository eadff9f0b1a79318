// The software driver catches each mistake with memory, made through the raw API.
#include <unistd.h>

#include <array>
#include <cerrno>

#include "backends/level_zero/raw.hpp"

using raw::caught;
using raw::ok;
using soft_ze::Rule;

TEST_CASE("the driver catches each bad fill") {
  raw::Machine m;
  auto* copy_engine = m.immediate(1);
  auto* bytes = reinterpret_cast<char*>(m.device_ints(64));
  const std::array<char, 32> pattern{};
  auto* append = raw::driver_slot<decltype(zeCommandListAppendMemoryFill), ze_command_list_dditable_t>(
      "zeGetCommandListProcAddrTable", 9);
  const auto fill = [&](void* to, std::size_t pattern_size, std::size_t size) {
    return append(copy_engine, to, pattern.data(), pattern_size, size, nullptr, 0, nullptr);
  };
  ok(fill(bytes, 16, 64));
  fill(bytes, 3, 48);
  CHECK(caught(Rule::fill_pattern));
  fill(bytes, 32, 64);
  CHECK(caught(Rule::fill_pattern));
  fill(bytes + 2, 4, 64);
  CHECK(caught(Rule::fill_pattern));
  fill(bytes, 4, 6);
  CHECK(caught(Rule::fill_pattern));
  int own = 0;
  fill(&own, 4, 4);
  CHECK(caught(Rule::foreign_memory));
}

TEST_CASE("the driver catches empty, overlapping and out-of-bounds copies") {
  raw::Machine m;
  auto* list = m.immediate();
  int* a = m.device_ints(16);
  int* b = m.device_ints(16);
  raw::copy(list, a, b, 0);
  CHECK(caught(Rule::bounds));
  raw::copy(list, a, a + 1, 2);
  CHECK(caught(Rule::bounds));
  raw::copy(list, a + 1, b, 16);
  CHECK(caught(Rule::bounds));

  const auto copy_rows = [&](int* to, const int* from, std::uint32_t height) {
    const ze_copy_region_t region{0, 0, 0, 8, height, 0};
    return zeCommandListAppendMemoryCopyRegion(list, to, &region, 16, 0, from, &region, 16, 0, nullptr, 0, nullptr);
  };
  ok(copy_rows(a, a + 2, 4));
  copy_rows(a, a + 5, 2);
  CHECK(caught(Rule::bounds));
  copy_rows(a, b, 5);
  CHECK(caught(Rule::bounds));
}

TEST_CASE("the driver ignores alignment, limits size and runs out of memory") {
  raw::Machine m{{.machine = "1.3 tgllp"}};
  const ze_relaxed_allocation_limits_exp_desc_t relaxed{ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, nullptr,
                                                        ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
  void* pointer = nullptr;
  const auto allocate = [&](std::size_t size, const void* extension) {
    const ze_device_mem_alloc_desc_t desc{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, extension};
    return zeMemAllocDevice(m.context, &desc, size, 4096, m.devices[0], &pointer);
  };
  CHECK(allocate(5ULL << 30U, nullptr) == ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
  CHECK(allocate(20ULL << 30U, &relaxed) == ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
  ok(allocate(5ULL << 30U, &relaxed));
  CHECK(reinterpret_cast<std::uintptr_t>(pointer) % 4096 != 0);
  ok(zeMemFree(m.context, pointer));
}

TEST_CASE("the driver keeps the host out of device memory") {
  raw::Machine m;
  // A system call reports the fault that a load would die of.
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  CHECK(write(ends[1], m.host_ints(1), 4) == 4);
  const int* on_device = m.device_ints(1);
  const int error = write(ends[1], on_device, 4) == -1 ? errno : 0;
  CHECK(error == EFAULT);
  close(ends[0]);
  close(ends[1]);
}

TEST_CASE("the driver catches memory freed too early") {
  raw::Machine m;
  auto* list = m.immediate();
  const ze_device_mem_alloc_desc_t desc{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
  void* pointer = nullptr;
  ok(zeMemAllocDevice(m.context, &desc, 4, 0, m.devices[0], &pointer));
  ok(raw::fill(list, static_cast<int*>(pointer), 1));
  zeMemFree(m.context, pointer);
  CHECK(caught(Rule::freed_memory));
  m.finish(list);
  ok(zeMemFree(m.context, pointer));
  raw::fill(list, static_cast<int*>(pointer), 1);
  CHECK(caught(Rule::freed_memory));
  zeMemFree(m.context, pointer);
  CHECK(caught(Rule::freed_memory));
}

TEST_CASE("the driver catches two contexts in one command") {
  raw::Machine m;
  auto* list = m.immediate();
  m.context = m.new_context();
  raw::fill(list, m.device_ints(1), 1);
  CHECK(caught(Rule::context));
  zeCommandListAppendSignalEvent(list, m.event());
  CHECK(caught(Rule::context));
}

TEST_CASE("the driver catches peer access that it did not offer") {
  const bool peer = GENERATE(true, false);
  raw::Machine m{{.machine = peer ? "1.3 dg2 dg2 peer" : "1.3 dg2 dg2"}};
  raw::copy(m.immediate(), m.device_ints(1, 0), m.device_ints(1, 1));
  CHECK(caught(Rule::peer_access) != peer);
}

TEST_CASE("the driver catches a parent destroyed first, and a stale handle") {
  raw::Machine m;
  const ze_command_list_desc_t desc{ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC};
  ze_command_list_handle_t list = nullptr;
  ok(zeCommandListCreate(m.context, m.devices[0], &desc, &list));
  zeContextDestroy(m.context);
  CHECK(caught(Rule::children_first));
  ok(zeCommandListDestroy(list));
  zeCommandListClose(list);
  CHECK(caught(Rule::handle));
}
