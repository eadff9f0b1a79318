// The software driver catches each mistake of start-up and of ordering, made through the raw API.
#include <future>
#include <set>
#include <thread>

#include "backends/level_zero/raw.hpp"

using raw::caught;
using raw::driver_slot;
using raw::ok;
using soft_ze::Pace;
using soft_ze::Rule;

namespace {

ze_result_t init_directly(ze_init_flags_t flags) {
  return driver_slot<decltype(zeInit), ze_global_dditable_t>("zeGetGlobalProcAddrTable", 0)(flags);
}

}  // namespace

TEST_CASE("the real loader and its validation layer stand before the driver") {
  const raw::Machine m;
  CHECK(zeCommandListClose(nullptr) == ZE_RESULT_ERROR_INVALID_NULL_HANDLE);
  CHECK(soft_ze::calls("zeCommandListClose") == 0);
}

TEST_CASE("the driver catches flags to zeInit, and going on after it failed") {
  ok(zeInit(0));
  init_directly(ZE_INIT_FLAG_GPU_ONLY);
  CHECK(caught(Rule::init));

  soft_ze::pose({.machine = "broken"});
  CHECK(init_directly(0) == ZE_RESULT_ERROR_UNINITIALIZED);
  std::uint32_t count = 0;
  driver_slot<decltype(zeDriverGet), ze_driver_dditable_t>("zeGetDriverProcAddrTable", 0)(&count, nullptr);
  CHECK(caught(Rule::init));
}

TEST_CASE("the driver can put an NPU first, which runs no SPIR-V") {
  raw::Machine m{{.machine = "1.3 npu / 1.3 dg2"}};
  CHECK(m.drivers.size() == 2);
  ze_module_handle_t module = nullptr;
  CHECK(m.build("basic", &module, nullptr) == ZE_RESULT_ERROR_UNSUPPORTED_FEATURE);
}

TEST_CASE("the driver catches calls and flags newer than itself") {
  const bool old = GENERATE(true, false);
  raw::Machine m{{.machine = old ? "1.3 dg1" : "1.7 dg1"}};
  const char* table = "zeGetCommandListProcAddrTable";
  const ze_command_queue_desc_t in_order{ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC, nullptr, 0, 0, 2};
  ze_command_list_handle_t list = nullptr;
  driver_slot<decltype(zeCommandListCreateImmediate), ze_command_list_dditable_t>(table, 1)(m.context, m.devices[0],
                                                                                            &in_order, &list);
  CHECK(caught(Rule::version) == old);
  if (list != nullptr) {
    ok(zeCommandListDestroy(list));
  }
  driver_slot<ze_result_t(ze_command_list_handle_t, std::uint64_t), ze_command_list_dditable_t>(table, 28)(
      m.immediate(), 0);
  CHECK(caught(Rule::version) == old);
}

TEST_CASE("the driver catches careless structures and counts") {
  raw::Machine m;
  auto* get_properties =
      driver_slot<decltype(zeDeviceGetProperties), ze_device_dditable_t>("zeGetDeviceProcAddrTable", 2);
  ze_device_properties_t properties{ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
  get_properties(m.devices[0], &properties);
  CHECK(caught(Rule::structure));
  properties = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES, &m};
  get_properties(m.devices[0], &properties);
  CHECK(caught(Rule::structure));
  std::uint32_t count = 8;
  std::array<ze_device_handle_t, 8> devices{};
  zeDeviceGet(m.drivers[0], &count, devices.data());
  CHECK(caught(Rule::structure));
}

TEST_CASE("the driver honours a timeout, and catches UINT32_MAX") {
  raw::Machine m;
  CHECK(zeEventHostSynchronize(m.event(), 1000) == ZE_RESULT_NOT_READY);
  zeEventHostSynchronize(m.event(), UINT32_MAX);
  CHECK(caught(Rule::timeout));
}

TEST_CASE("the driver finishes unordered commands in the seed's order, and reports them") {
  const auto last_of_three = [](std::uint64_t seed, bool barriers) {
    raw::Machine m{{.seed = seed, .pace = Pace::on_demand}};
    auto* list = m.immediate();
    int* value = m.host_ints(1);
    for (int i = 1; i <= 3; ++i) {
      ok(raw::fill(list, value, i));
      if (barriers) {
        raw::barrier(list);
      }
    }
    m.finish(list);
    CHECK(caught(Rule::hazard) != barriers);
    return *value;
  };
  std::set<int> outcomes;
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    outcomes.insert(last_of_three(seed, false));
    CHECK(last_of_three(seed, false) == last_of_three(seed, false));
    CHECK(last_of_three(seed, true) == 3);
  }
  CHECK(outcomes == std::set{1, 2, 3});
}

TEST_CASE("the driver gives no order to lists, submissions, or a barrier with events") {
  raw::Machine m;
  int* value = m.host_ints(1);
  SECTION("two lists") {
    auto* a = m.immediate();
    auto* b = m.immediate();
    ok(raw::fill(a, value, 1));
    ok(raw::fill(b, value, 2));
    m.finish(a);
    m.finish(b);
  }
  SECTION("two submissions") {
    auto* queue = m.queue();
    for (auto* list : {m.regular(), m.regular()}) {
      ok(raw::fill(list, value, 1));
      ok(zeCommandListClose(list));
      ok(zeCommandQueueExecuteCommandLists(queue, 1, &list, nullptr));
    }
    ok(zeCommandQueueSynchronize(queue, UINT64_MAX));
  }
  SECTION("a barrier with events") {
    auto* list = m.immediate();
    auto* event = m.event();
    ok(zeEventHostSignal(event));
    for (int i = 0; i < 16; ++i) {
      ok(raw::fill(list, value, i));
      ok(zeCommandListAppendBarrier(list, nullptr, 1, &event));
    }
    m.finish(list);
  }
  CHECK(caught(Rule::hazard));
}

TEST_CASE("the driver catches a regular list in the wrong state") {
  raw::Machine m;
  auto* queue = m.queue();
  auto* list = m.regular();
  const auto execute = [&] { return zeCommandQueueExecuteCommandLists(queue, 1, &list, nullptr); };
  ok(raw::fill(list, m.device_ints(1), 1));
  execute();
  CHECK(caught(Rule::list_state));
  ok(zeCommandListClose(list));
  raw::fill(list, m.device_ints(1), 1);
  CHECK(caught(Rule::list_state));
  ok(execute());
  execute();
  CHECK(caught(Rule::list_state));
  zeCommandListReset(list);
  CHECK(caught(Rule::list_state));
  zeCommandListDestroy(list);
  CHECK(caught(Rule::list_state));

  list = m.regular(1);
  ok(zeCommandListClose(list));
  execute();
  CHECK(caught(Rule::list_state));
}

TEST_CASE("the driver catches an append that would block for ever") {
  raw::Machine m{{.pace = Pace::on_demand, .ring = 2}};
  auto* list = m.immediate();
  auto* later = m.event();
  ok(zeCommandListAppendWaitOnEvents(list, 1, &later));
  raw::barrier(list);
  zeCommandListAppendBarrier(list, nullptr, 0, nullptr);
  CHECK(caught(Rule::blocked_append));
}

TEST_CASE("the driver catches two threads in one list") {
  raw::Machine m{{.pace = Pace::held, .ring = 1}};
  auto* list = m.immediate();
  raw::barrier(list);
  const auto append = [list] { zeCommandListAppendBarrier(list, nullptr, 0, nullptr); };
  {
    const std::jthread first{append};
    const std::jthread second{append};
    while (soft_ze::calls("zeCommandListAppendBarrier") < 3) {
      std::this_thread::yield();
    }
    soft_ze::set_pace(Pace::on_demand);
  }
  CHECK(caught(Rule::threads));
}

TEST_CASE("the driver catches the reuse of events and fences") {
  raw::Machine m;
  auto* list = m.immediate();
  auto* event = m.event();
  SECTION("signalled twice") {
    ok(zeCommandListAppendBarrier(list, event, 0, nullptr));
    ok(zeCommandListAppendBarrier(list, event, 0, nullptr));
    m.finish(list);
  }
  SECTION("reset while a list has yet to wait") {
    ok(zeEventHostSignal(event));
    ok(zeCommandListAppendWaitOnEvents(list, 1, &event));
    zeEventHostReset(event);
  }
  SECTION("destroyed before its signal") {
    ok(zeCommandListAppendSignalEvent(list, event));
    zeEventDestroy(event);
  }
  SECTION("a fence that was not reset") {
    auto* queue = m.queue();
    auto* fence = m.fence(queue);
    list = m.regular();
    ok(zeCommandListClose(list));
    ok(zeCommandQueueExecuteCommandLists(queue, 1, &list, fence));
    ok(zeFenceHostSynchronize(fence, UINT64_MAX));
    zeCommandQueueExecuteCommandLists(queue, 1, &list, fence);
  }
  CHECK(caught(Rule::event_reuse));
}

TEST_CASE("the driver catches events of too narrow a scope") {
  raw::Machine m;
  SECTION("for the host") { zeEventQueryStatus(m.event(ZE_EVENT_SCOPE_FLAG_DEVICE)); }
  SECTION("in a pool that the host cannot see") { zeEventQueryStatus(m.event(ZE_EVENT_SCOPE_FLAG_HOST, 0)); }
  SECTION("for another list") {
    auto* event = m.event(0);
    auto* waiter = m.immediate();
    ok(zeCommandListAppendSignalEvent(m.immediate(), event));
    ok(zeCommandListAppendWaitOnEvents(waiter, 1, &event));
    m.finish(waiter);
  }
  CHECK(caught(Rule::event_scope));
}

TEST_CASE("the driver reads a copy's source when it runs") {
  raw::Machine m;
  auto* list = m.immediate();
  int source = 1;
  int destination = 0;
  ok(raw::copy(list, &destination, &source));
  source = 2;
  CHECK(destination == 0);
  m.finish(list);
  CHECK(destination == 2);
}

TEST_CASE("the driver runs work that nobody waits for") {
  raw::Machine m{{.pace = Pace::late}};
  auto* event = m.event();
  auto* list = m.immediate();
  ok(zeCommandListAppendSignalEvent(list, event));
  // Resetting is a violation for as long as the signal is pending, and unlike a query it runs nothing.
  while (zeEventHostReset(event) != ZE_RESULT_SUCCESS) {
    CHECK(caught(Rule::event_reuse));
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  CHECK(soft_ze::calls("zeEventQueryStatus") + soft_ze::calls("Synchronize") == 0);
}

TEST_CASE("a lost device ends an infinite wait, and poisons its context") {
  raw::Machine m;
  auto* list = m.immediate();
  auto waiting = std::async(std::launch::async, zeEventHostSynchronize, m.event(), UINT64_MAX);
  while (soft_ze::calls("zeEventHostSynchronize") == 0) {
    std::this_thread::yield();
  }
  soft_ze::lose_device();
  CHECK(waiting.get() == ZE_RESULT_ERROR_DEVICE_LOST);
  CHECK(zeCommandListAppendBarrier(list, nullptr, 0, nullptr) == ZE_RESULT_ERROR_DEVICE_LOST);
}

TEST_CASE("the driver fails the call that it is told to") {
  raw::Machine m;
  soft_ze::fail("zeContextGetStatus", ZE_RESULT_ERROR_UNKNOWN, 1);
  CHECK(zeContextGetStatus(m.context) == ZE_RESULT_SUCCESS);
  CHECK(zeContextGetStatus(m.context) == ZE_RESULT_ERROR_UNKNOWN);
  CHECK(zeContextGetStatus(m.context) == ZE_RESULT_SUCCESS);
}

// CTest runs these two alone, and expects the driver to fail the process.
TEST_CASE("guilty: a leak", "[.]") {
  raw::ok(zeInit(0));
  std::uint32_t count = 1;
  ze_driver_handle_t driver = nullptr;
  ok(zeDriverGet(&count, &driver));
  const ze_context_desc_t desc{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
  ze_context_handle_t context = nullptr;
  ok(zeContextCreate(driver, &desc, &context));
}

TEST_CASE("guilty: a violation that no test took", "[.]") {
  ok(zeInit(0));
  CHECK(init_directly(1) != ZE_RESULT_SUCCESS);
}
