// Code in the manner of L0Manager's users, on the software driver.
#include <hetero/l0_manager.hpp>

#include "backends/level_zero/posed.hpp"
#include "compat/basic_manager.hpp"

namespace test {
namespace {

std::shared_ptr<l0::L0Module> basic_module(l0::L0Device& device) {
  auto spirv = read_spirv("basic");
  return device.create_module(spirv.data(), spirv.size(), true);
}

enum class Platform { CUDA, L0 };  // NOLINT(readability-identifier-naming)

/// The members of HDK's interface.
// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
struct GpuMgr {
  using Bytes = std::int8_t*;
  using Source = const std::int8_t*;

  virtual ~GpuMgr() = default;
  virtual Platform getPlatform() const = 0;
  virtual Bytes allocateDeviceMem(std::size_t, int) = 0;
  virtual void freeDeviceMem(Bytes) = 0;
  virtual void pinMemory(void*, std::size_t, int) = 0;
  virtual void copyHostToDevice(Bytes, Source, std::size_t, int) = 0;
  virtual void copyHostToDeviceAsync(Bytes, Source, std::size_t, int) = 0;
  virtual void copyHostToDeviceAsyncIfPossible(Bytes, Source, std::size_t, int) = 0;
  virtual void copyDeviceToHost(Bytes, Source, std::size_t, int) = 0;
  virtual void copyDeviceToDevice(Bytes, Bytes, std::size_t, int, int) = 0;
  virtual void setDeviceMem(Bytes, unsigned char, std::size_t, int) = 0;
  virtual void zeroDeviceMem(Bytes, std::size_t, int) = 0;
  virtual void synchronizeStream(int) = 0;
  virtual void synchronizeDevices() const = 0;
  virtual void setContext(int) const = 0;
  virtual bool canLoadAsync() const = 0;
  virtual bool hasFP64Support() const = 0;
  virtual bool hasSharedMemoryAtomicsSupport() const = 0;
  virtual int getDeviceCount() const = 0;
  virtual std::int8_t getSubGroupSize() const = 0;
  virtual std::uint32_t getGridSize() const = 0;
  virtual std::uint32_t getMaxBlockSize() const = 0;
  virtual std::uint32_t getMinEUNumForAllDevices() const = 0;
  virtual std::size_t getTotalMem(int) const = 0;
  virtual std::size_t getMinSharedMemoryPerBlockForAllDevices() const = 0;
};
// NOLINTEND(readability-identifier-naming,readability-named-parameter)

}  // namespace

TEST_CASE("a query runs through GpuMgr, as in HDK") {
  const Posing posing{{.machine = "1.3 dg2"}};
  const std::unique_ptr<GpuMgr> gpu = std::make_unique<l0::ManagerAs<GpuMgr>>();
  CHECK((gpu->getPlatform() == Platform::L0 && gpu->hasSharedMemoryAtomicsSupport() && !gpu->canLoadAsync()));
  const std::uint32_t groups = gpu->getGridSize();
  Ints cells(groups * std::size_t{2}, -1);
  const std::size_t bytes = cells.size() * sizeof(int);
  auto* host = reinterpret_cast<std::int8_t*>(cells.data());
  std::vector<std::int8_t*> arguments{gpu->allocateDeviceMem(bytes, 0)};
  gpu->copyHostToDeviceAsyncIfPossible(arguments[0], host, bytes, 0);

  const auto* manager = dynamic_cast<const l0::L0Manager*>(gpu.get());
  REQUIRE(manager != nullptr);
  const auto device = manager->drivers()[0]->devices()[0];
  const auto kernel = basic_module(*device)->create_kernel("coordinates", 2, 1, 1);
  CHECK(kernel->desc().starts_with("kernel with 1 arguments"));
  const auto list = device->create_command_list();
  list->launch(kernel.get(), arguments, {groups, 1, 1});
  list->submit(*device->command_queue());
  gpu->copyDeviceToHost(host, arguments[0], bytes, 0);
  CHECK(std::cmp_equal(cells.back(), cells.size() - 1));
  gpu->freeDeviceMem(arguments[0]);
  CHECK_THROWS_MATCHES(gpu->allocateDeviceMem(gpu->getTotalMem(0) + 1, 0), l0::L0Exception,
                       Catch::Matchers::Predicate<l0::L0Exception>(&l0::L0Exception::isOutOfMemory));
}

TEST_CASE("a launch without a GroupCount has group_size groups, as in HeavyDB") {
  const Posing posing{{.machine = "1.3 dg2"}};
  l0::L0Manager manager;
  const auto device = manager.drivers()[0]->devices()[0];
  const auto kernel = basic_module(*device)->create_kernel("coordinates", 2, 1, 1);
  const auto list = device->create_command_list();
  const auto run = [&] {
    Ints cells(7, -1);
    std::int8_t* memory = manager.allocateDeviceMem(28, 0);
    list->copy(memory, cells.data(), 28);
    list->launch(*kernel, &memory);
    list->copy(cells.data(), memory, 28);
    list->submit(*device->command_queue());
    manager.freeDeviceMem(memory);
    return cells;
  };
  CHECK(run() == Ints{0, 1, 2, 3, -1, -1, -1});
  kernel->group_size().groupCountX = 3;
  CHECK(run() == Ints{0, 1, 2, 3, 4, 5, -1});
}

TEST_CASE("L0Manager's memory calls work on every driver's GPUs") {
  const Posing posing{{.machine = GENERATE("1.3 dg2 dg2 peer", "1.3 npu / 1.3 tgllp / 1.9 pvc")}};
  l0::L0Manager manager;
  SECTION("in turn") { check_memory_calls(manager); }
  SECTION("with mistakes") { check_mistakes(manager); }
  SECTION("from several threads") { check_threads(manager); }
}

TEST_CASE("L0Manager describes its devices") {
  const Posing posing{{.machine = "1.3 npu / 1.3 pvc dg2 / 1.3 tgllp strict"}};
  const l0::L0Manager manager;
  const std::vector<std::shared_ptr<l0::L0Driver>>& drivers = manager.drivers();
  REQUIRE(drivers.size() == 2);
  REQUIRE(drivers[0]->devices().size() == 2);
  CHECK(drivers[0]->driver() != drivers[1]->driver());
  const l0::L0Device& pvc = *drivers[0]->devices()[0];
  CHECK(pvc.ctx() == drivers[0]->ctx());
  ze_device_properties_t properties{ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
  L0_SAFE_CALL(zeDeviceGetProperties(pvc.device(), &properties));
  CHECK(std::string{properties.name} == "Software pvc");
  CHECK(pvc.maxGroupCount() == properties.numSlices * properties.numSubslicesPerSlice);
  CHECK(pvc.maxGroupSize() == 512);
  CHECK(pvc.maxSharedLocalMemory() == 128 * kib);

  CHECK(manager.getDeviceCount() == 3);
  CHECK(manager.getTotalMem(2) == 13'743'894'528);
  CHECK(manager.getMaxAllocationSize(2) == 4 * gib - 8 * kib);
  CHECK(manager.getMinSharedMemoryPerBlockForAllDevices() == 64 * kib);
  CHECK(manager.getMaxBlockSize() == 512);
  CHECK(manager.getGridSize() == drivers[1]->devices()[0]->maxGroupCount());
  CHECK(manager.getGridSize() < manager.getMinEUNumForAllDevices());
  CHECK(manager.getMinEUNumForAllDevices() == 96);
  CHECK(manager.getSubGroupSize() == 8);
  CHECK_FALSE(manager.hasFP64Support());
}

TEST_CASE("L0Manager needs a GPU") {
  const Posing posing{{.machine = "1.3 npu"}};
  expect_l0_error(Errc::no_device, {"GPU"}, [] { l0::L0Manager{}; });
}

TEST_CASE("an L0CommandList runs in order when it is submitted, and can be used again") {
  const Posing posing{{.machine = "1.3 pvc"}};
  auto manager = std::make_shared<l0::L0Manager>();
  CHECK(manager->hasFP64Support());
  auto device = manager->drivers()[0]->devices()[0];
  auto queue = device->command_queue();
  std::unique_ptr<l0::L0CommandList> list = device->create_command_list();
  std::vector<float> host(8, 1.0F);
  void* x = l0::allocate_device_mem(32, *device);
  void* y = l0::allocate_device_mem(32, *device);

  float a = 2;
  list->copy(x, host.data(), 32);
  list->copy(y, x, 32);
  list->launch(*basic_module(*device)->create_kernel("saxpy", 4, 1, 1), {2, 1, 1}, &a, &x, static_cast<void*>(&y));
  a = 100;
  list->copy(host.data(), y, 32);
  CHECK(all_are(host, 1.0F));
  list->submit(*queue);
  CHECK(all_are(host, 3.0F));

  std::vector<std::int8_t*> arguments{static_cast<std::int8_t*>(x)};
  const auto kernel = basic_module(*device)->create_kernel("coordinates", 2, 1, 1);
  list->launch(kernel.get(), arguments, l0::GroupCount{2, 2, 1});
  list->submit(*queue);
  Ints cells(8);
  manager->copyDeviceToHost(reinterpret_cast<std::int8_t*>(cells.data()), arguments[0], 32, 0);
  CHECK(cells == Ints{0, 1, 2, 3, 100, 101, 102, 103});

  L0_SAFE_CALL(zeMemFree(device->ctx(), x));
  manager->freeDeviceMem(static_cast<std::int8_t*>(y));
}

TEST_CASE("L0Manager's handles work with the raw API") {
  const Posing posing{{.pace = soft_ze::Pace::on_demand}};
  l0::L0Manager manager;
  const auto device = manager.drivers()[0]->devices()[0];
  const auto module = basic_module(*device);
  const auto kernel = module->create_kernel("coordinates", 4, 1, 1);
  const auto list = device->create_command_list();
  CHECK(module->handle() != nullptr);
  std::int8_t* pinned = manager.allocatePinnedHostMem(16);
  const Chars overwritten(16, 9);
  list->copy(pinned, overwritten.data(), 16);
  const ze_group_count_t groups{1, 1, 1};
  ze_command_list_handle_t handle = list->handle();
  L0_SAFE_CALL(zeKernelSetArgumentValue(kernel->handle(), 0, sizeof(void*), static_cast<void*>(&pinned)));
  L0_SAFE_CALL(zeCommandListAppendLaunchKernel(handle, kernel->handle(), &groups, nullptr, 0, nullptr));
  L0_SAFE_CALL(zeCommandListClose(handle));
  L0_SAFE_CALL(zeCommandQueueExecuteCommandLists(device->command_queue()->handle(), 1, &handle, nullptr));
  manager.synchronizeDevices();
  CHECK(pinned[12] == 3);
  CHECK(soft_ze::calls("zeCommandListAppendBarrier") == 1);

  expect_l0_error(Errc::system, {"zeCommandListClose(nullptr)", "0x78000005", "l0_manager.cpp"},
                  [] { L0_SAFE_CALL(zeCommandListClose(nullptr)); });
  CHECK(l0::L0Exception{ZE_RESULT_ERROR_DEVICE_LOST}.native_status() == ZE_RESULT_ERROR_DEVICE_LOST);
}

TEST_CASE("L0Manager's classes can be made from hetero's objects") {
  const Posed posed;
  const hetero::level_zero::NativeDevice handles = native(posed.device);
  const Module module = posed.basic();
  const l0::L0Driver driver{handles.driver, handles.context};
  CHECK(driver.driver() == handles.driver);
  CHECK(driver.ctx() == handles.context);
  CHECK(driver.devices().empty());
  CHECK(l0::L0Device{posed.device}.device() == handles.device);
  CHECK(l0::L0Module{module}.handle() == native(module));
  CHECK(l0::L0Kernel{module.kernel("saxpy")}.handle() != nullptr);
  CHECK(l0::L0CommandQueue{posed.device}.handle() != nullptr);
  CHECK(l0::L0CommandList{posed.device}.handle() != nullptr);
}

TEST_CASE("several threads share a kernel and a queue of L0Manager") {
  const Posing posing;
  l0::L0Manager manager;
  const auto device = manager.drivers()[0]->devices()[0];
  const auto kernel = basic_module(*device)->create_kernel("store_at", 1, 1, 1);
  int* cells = reinterpret_cast<int*>(manager.allocatePinnedHostMem(100 * sizeof(int)));
  on_threads(4, [&](std::size_t thread) {
    for (int index = static_cast<int>(thread); index < 100; index += 4) {
      const auto list = device->create_command_list();
      auto address = reinterpret_cast<std::uint64_t>(cells + index);
      list->launch(*kernel, {1, 1, 1}, &address, &index);
      list->submit(*device->command_queue());
    }
  });
  CHECK(std::ranges::all_of(std::span{cells, 100}, [&](const int& cell) { return cell == &cell - cells; }));
}

TEST_CASE("mistakes with L0Manager's lists and modules are exceptions") {
  const Posing posing{{.machine = "1.3 dg1 dg1", .device_memory = mib}};
  l0::L0Manager manager;
  const auto& devices = manager.drivers()[0]->devices();
  const auto module = basic_module(*devices[0]);
  const auto kernel = module->create_kernel("saxpy", 1, 1, 1);
  const auto list = devices[0]->create_command_list();
  std::int8_t* local = manager.allocateDeviceMem(16, 0);
  std::int8_t* remote = manager.allocateDeviceMem(16, 1);
  double wide = 1;
  std::uint8_t junk[8]{};
  expect_l0_error(Errc::invalid_argument, {"argument 0", "8 bytes"},
                  [&] { list->launch(*kernel, {1, 1, 1}, &wide, &local, &local); });
  expect_l0_error(Errc::size_mismatch, {"takes 3"}, [&] { list->launch(*kernel, {1, 1, 1}); });
  expect_l0_error(Errc::invalid_argument, {"copyDeviceToDevice"}, [&] { list->copy(local, remote, 16); });
  expect_l0_error(Errc::overlap, {}, [&] { list->copy(local, local + 1, 8); });
  expect_l0_error(Errc::invalid_argument, {"another device"}, [&] { list->submit(*devices[1]->command_queue()); });
  expect_l0_error(Errc::invalid_argument, {"no kernel"}, [&] { module->create_kernel("absent", 1, 1, 1); });
  expect_l0_error(Errc::out_of_range, {"1024"}, [&] { module->create_kernel("saxpy", 1024, 1, 1); });
  expect_l0_error(Errc::invalid_argument, {"not SPIR-V"}, [&] { devices[0]->create_module(junk, sizeof junk); });
  expect_l0_error(Errc::out_of_memory, {"1048576"}, [&] { l0::allocate_device_mem(mib, *devices[0]); });

  soft_ze::fail("zeCommandQueueExecuteCommandLists", ZE_RESULT_ERROR_UNKNOWN);
  CHECK_THROWS_AS(list->submit(*devices[0]->command_queue()), l0::L0Exception);
  expect_l0_error(Errc::invalid_state, {"submitted again"}, [&] { list->copy(local, junk, 8); });
  list->submit(*devices[0]->command_queue());
}

TEST_CASE("a submission whose wait fails has finished when it throws") {
  const Posing posing{{.pace = soft_ze::Pace::on_demand}};
  l0::L0Manager manager;
  const auto& device = manager.drivers()[0]->devices()[0];
  const auto list = device->create_command_list();
  std::int8_t* cells = manager.allocatePinnedHostMem(2);
  cells[0] = 0;
  cells[1] = 7;
  list->copy(cells, cells + 1, 1);
  soft_ze::fail("zeCommandQueueSynchronize", ZE_RESULT_ERROR_UNKNOWN, 0, 2);
  CHECK_THROWS_AS(list->submit(*device->command_queue()), l0::L0Exception);
  CHECK(cells[0] == 7);
}

TEST_CASE("L0Manager creates no list for a copy, and goes on after a driver's error") {
  const Posing posing;
  l0::L0Manager manager;
  const Chars host(16, 1);
  std::int8_t* memory = manager.allocateDeviceMem(16, 0);
  const std::size_t created = soft_ze::calls("Create");
  soft_ze::fail("zeCommandListAppendMemoryCopy", ZE_RESULT_ERROR_UNKNOWN);
  CHECK_THROWS_AS(manager.copyHostToDevice(memory, host.data(), 16, 0), l0::L0Exception);
  for (int round = 0; round < 100; ++round) {
    manager.copyHostToDevice(memory, host.data(), 16, 0);
  }
  CHECK(soft_ze::calls("Create") == created);
}

}  // namespace test
