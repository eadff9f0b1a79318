// Finding drivers and devices, and sharing them with code that uses the raw API.
#include "backends/level_zero/posed.hpp"
#include "backends/level_zero/raw.hpp"

namespace test {

TEST_CASE("opening says whether the loader or the device is missing") {
  const Posing posing{{.machine = "1.3"}};
  expect_error(Errc::no_device, {"no Level Zero loader", "libabsent.so"},
               [] { hetero::Manager<LevelZero>{{.loader = "libabsent.so"}}; });
  expect_error(Errc::no_device, {"no Level Zero loader", "zeInit"},
               [] { hetero::Manager<LevelZero>{{.loader = "libm.so.6"}}; });
  expect_error(Errc::no_device, {"no Level Zero device"}, [] { hetero::Manager<LevelZero>{}; });
}

// The loader remembers a failed start for good, so CTest gives this one a process of its own.
TEST_CASE("opening says that the driver is missing", "[.no-driver]") {
  for (int attempt = 0; attempt < 2; ++attempt) {
    expect_error(Errc::no_device, {"no Level Zero driver", "zeInit returned 0x78000001"},
                 [] { hetero::Manager<LevelZero>{}; });
  }
  CHECK(soft_ze::take_violations().empty());
}

TEST_CASE("every device of every driver is found, GPUs first") {
  const Posed posed{{.machine = "1.3 npu / 1.3 tgllp strict / 1.3 / 1.6 dg2 pvc"}};
  std::vector<std::string> names;
  for (const auto& driver : posed.manager.drivers()) {
    for (const auto& device : driver.devices()) {
      names.push_back(driver.name() + ": " + device.properties().name);
    }
  }
  CHECK(names == std::vector<std::string>{"Level Zero 1.3: Software tgllp", "Level Zero 1.6: Software dg2",
                                          "Level Zero 1.6: Software pvc", "Level Zero 1.3: Software npu"});
  const auto properties = [&](std::size_t index) { return posed.manager.device(index).properties(); };
  CHECK(properties(0).type == hetero::DeviceType::gpu);
  CHECK(properties(3).type == hetero::DeviceType::other);
  CHECK(properties(0).compute_units == 96);
  CHECK(properties(0).max_allocation == 4 * gib - 8 * kib);
  CHECK(properties(1).max_allocation == properties(1).memory);
  CHECK((!properties(1).fp64 && properties(2).fp64));
}

TEST_CASE("a failure while opening names the call and its result, and leaks nothing") {
  const std::string function =
      GENERATE("zeDeviceGet", "zeDriverGetApiVersion", "zeContextCreate", "zeDeviceGetProperties",
               "zeDeviceGetCommandQueueGroupProperties", "zeCommandListCreateImmediate", "zeEventPoolCreate",
               "zeMemAllocHost", "zeEventCreate");
  const Posing posing{{.machine = "1.3 dg1"}};
  soft_ze::fail(function, ZE_RESULT_ERROR_UNKNOWN);
  try {
    (void)hetero::Manager<LevelZero>{}.device(0).create_command_list();
    FAIL(function + " was never called");
  } catch (const hetero::Error& error) {
    CHECK(error.code() == Errc::system);
    CHECK(error.native_status() == ZE_RESULT_ERROR_UNKNOWN);
    CHECK(std::string{error.what()}.find(function + " returned 0x7ffffffe") != std::string::npos);
  }
}

TEST_CASE("one native device may be listed twice") {
  const Posed posed{{.machine = "old-driver"}};
  const auto first = native(posed.device);
  const hetero::Manager<LevelZero> manager{{.driver = first.driver, .native_devices = {first.device, first.device}}};
  REQUIRE(manager.device_count() == 2);
  auto list = manager.device(0).create_command_list();
  const hetero::Buffer from{list, Ints{1, 2, 3}};
  hetero::Buffer<int> to{manager.device(1), 3};
  list.copy(to, from);
  CHECK(read(list, to) == Ints{1, 2, 3});
}

TEST_CASE("a user's context and allocations are adopted, and stay the user's") {
  raw::Machine m{{.machine = "1.3 dg1 dg2"}};
  int* theirs = m.device_ints(8, 1);
  {
    const hetero::Manager<LevelZero> manager{
        {.driver = m.drivers[0], .context = m.context, .native_devices = {m.devices[1]}}};
    const auto device = manager.device(0);
    CHECK(manager.device_count() == 1);
    CHECK(native(device).driver == m.drivers[0]);
    CHECK(native(device).context == m.context);
    CHECK(native(device).device == m.devices[1]);
    auto list = device.create_command_list();
    const hetero::DeviceSpan<int> view{device, theirs, 8};
    list.fill(view, 9);
    list.launch(4, Module{device, spirv_path("basic")}.kernel("coordinates"), view);
    CHECK(read(list, view) == Ints{0, 1, 2, 3, 9, 9, 9, 9});
  }
  CHECK(eventually([] { return soft_ze::live_objects().size() == 2; }));
  CHECK(soft_ze::calls("zeContextCreate") == 1);
  expect_error(Errc::invalid_argument, {"without their driver"},
               [&] { hetero::Manager<LevelZero>{{.context = m.context}}; });
}

TEST_CASE("native handles work with the raw API") {
  Posed posed;
  hetero::Buffer<int> buffer{posed.device, 4};
  const Module module = posed.basic();
  const Kernel kernel = module.kernel("coordinates", {.group_size = {2, 1, 1}});
  raw::ok(raw::set(native(kernel), 0, buffer.data()));
  raw::ok(raw::launch(native(posed.list), native(kernel), 2));
  raw::barrier(native(posed.list));
  CHECK(read(posed.list, buffer) == Ints{0, 1, 2, 3});

  const ze_kernel_desc_t desc{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, "saxpy"};
  ze_kernel_handle_t another = nullptr;
  raw::ok(zeKernelCreate(native(module), &desc, &another));
  raw::ok(zeKernelDestroy(another));
}

}  // namespace test
