// A driver that runs out of memory, fails a call, or loses its device.
#include <future>

#include "backends/level_zero/posed.hpp"

namespace test {

TEST_CASE("when the driver has no memory left, idle blocks make room") {
  const Posed posed{{.device_memory = 64 * mib}};
  const hetero::Manager<LevelZero> rival;
  const hetero::Buffer<char> taken{rival.device(0), 32 * mib};
  (void)hetero::Buffer<char>{posed.device, 16 * mib};
  const hetero::Buffer<char> fits_after_a_trim{posed.device, 24 * mib};
  expect_error(Errc::out_of_memory, {"16777216"}, [&] { hetero::Buffer<char>{posed.device, 16 * mib}; });
  CHECK(posed.device.memory_stats().reserved == 24 * mib);
}

TEST_CASE("a call that fails in the driver fails the list, which then works again") {
  const std::string function =
      GENERATE("zeCommandListAppendMemoryCopy", "zeCommandListAppendMemoryFill", "zeCommandListAppendBarrier",
               "zeCommandListAppendWriteGlobalTimestamp", "zeKernelSetArgumentValue", "zeCommandListAppendLaunchKernel",
               "zeEventQueryStatus", "zeEventHostReset", "zeEventHostSynchronize", "zeCommandListCreateImmediate");
  // The program makes one list, for the other device.
  const std::size_t skip = GENERATE(0U, 1U) * (function.ends_with("Immediate") ? 0 : 1);
  CAPTURE(function, skip);
  // Nothing is cached, so a buffer that is dropped under a running command is freed under it, which the driver reports.
  Posed posed{{.machine = "1.3 dg1 dg1", .pace = soft_ze::Pace::on_demand}, {.cache_limit = 0}};
  const Kernel kernel = posed.basic().kernel("coordinates");
  Ints result(4);
  const auto program = [&] {
    for (int round = 0; round < 2; ++round) {
      hetero::Buffer<int> near{posed.device, 4};
      hetero::Buffer<int> far{posed.manager.device(1), 4};
      posed.list.fill(near, 9);
      posed.list.launch(3, kernel, near);
      (void)posed.list.record_time();
      posed.list.copy(far, near);
      posed.list.copy(result, far);
    }
    posed.list.synchronize();
  };
  soft_ze::fail(function, ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, skip);
  expect_error(Errc::out_of_memory, {function, "0x70000002"}, program);
  program();
  CHECK(result == Ints{0, 1, 2, 9});
}

TEST_CASE("after an error, no buffer is freed until the device has finished with it") {
  const std::string function = GENERATE("zeEventQueryStatus", "zeCommandListAppendBarrier");
  CAPTURE(function);
  // Only a wait that succeeds lets the fill run, and the driver reports memory that is freed before then.
  Posed posed{{.pace = soft_ze::Pace::on_demand}, {.cache_limit = 0}};
  soft_ze::fail(function, ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY);
  soft_ze::fail("zeEventHostSynchronize", ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, 0, 3);
  {
    hetero::Buffer<int> values{posed.device, 4};
    posed.list.fill(values, 1);
  }
  expect_error(Errc::out_of_memory, {function}, [&] { posed.list.synchronize(); });
  CHECK(posed.device.memory_stats().reserved == 0);
  CHECK(soft_ze::take_violations().empty());
}

TEST_CASE("a lost device ends every wait, for good, and spares other drivers") {
  Posed posed{{.machine = "1.3 dg1 / 1.3 dg1", .pace = soft_ze::Pace::held}};
  hetero::Buffer<int> buffer{posed.device, 4};
  const hetero::Counter done{posed.device};
  auto follower = posed.device.create_command_list();
  posed.list.fill(buffer, 1);
  const hetero::Event filled = posed.list.record_event();
  follower.wait(filled);
  follower.signal(hetero::add_to(done, 1));
  auto waiting = std::async(std::launch::async, [&] { filled.wait(); });
  CHECK_FALSE(filled.wait_for(5ms));
  soft_ze::lose_device(0);
  soft_ze::set_pace(soft_ze::Pace::late);

  const auto lost = [](auto action) { expect_error(Errc::device_lost, {"0x70000001"}, action); };
  lost([&] { waiting.get(); });
  lost([&] { done.at_least(1).wait(); });
  lost([&] { follower.synchronize(); });
  for (int attempt = 0; attempt < 2; ++attempt) {
    posed.list.fill(buffer, 2);
    lost([&] { posed.list.synchronize(); });
  }
  lost([&] { hetero::Buffer<int>{posed.device, 4096}; });
  lost([&] { (void)posed.device.create_command_list(); });

  auto spared = posed.manager.device(1).create_command_list();
  const Ints values{1, 2, 3};
  CHECK(read(spared, hetero::Buffer{spared, values}) == values);
}

}  // namespace test
