// The released Level Zero backend and L0Manager. Run it on the software driver, with the path of basic.spv.
#include <level_zero/ze_api.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <hetero/l0_manager.hpp>
#include <hetero/level_zero.hpp>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "check.hpp"

namespace {

namespace ze = hetero::level_zero;
using hetero::LevelZero;
using released::equal;
using Manager = hetero::Manager<LevelZero>;

static_assert(hetero::Backend<LevelZero> && std::same_as<Manager::Options, LevelZero::Options>);
static_assert(released::copyable<ze::Module, ze::Kernel> && released::plain<ze::LocalMemory, l0::GroupCount>);
static_assert(released::aggregates<LevelZero::Options, ze::ModuleOptions, ze::KernelOptions, ze::NativeDevice>);
static_assert(hetero::Launchable<LevelZero, ze::Kernel, hetero::Index, float, hetero::Buffer<float>&>);
static_assert(std::derived_from<l0::L0Manager, l0::BasicManager<LevelZero>>);

// As basic.cl declares it.
struct Affine {
  std::int8_t scale;
  std::int64_t offset;
  std::int16_t extra[3];
};

std::uint32_t parameters_of(ze_kernel_handle_t kernel) {
  ze_kernel_properties_t properties{};
  properties.stype = ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES;
  L0_SAFE_CALL(zeKernelGetProperties(kernel, &properties));
  return properties.numKernelArgs;
}

bool has_saxpy(ze_module_handle_t module) {
  const ze_kernel_desc_t description{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, "saxpy"};
  ze_kernel_handle_t kernel = nullptr;
  L0_SAFE_CALL(zeKernelCreate(module, &description, &kernel));
  return zeKernelDestroy(kernel) == ZE_RESULT_SUCCESS;
}

void copy_natively(ze_context_handle_t context, ze_command_list_handle_t immediate, void* to, const void* from) {
  const ze_event_pool_desc_t pool_of_one{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr, ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
                                         1};
  const ze_event_desc_t first{ZE_STRUCTURE_TYPE_EVENT_DESC, nullptr, 0, ZE_EVENT_SCOPE_FLAG_HOST, 0};
  ze_event_pool_handle_t pool = nullptr;
  ze_event_handle_t done = nullptr;
  L0_SAFE_CALL(zeEventPoolCreate(context, &pool_of_one, 0, nullptr, &pool));
  L0_SAFE_CALL(zeEventCreate(pool, &first, &done));
  L0_SAFE_CALL(zeCommandListAppendMemoryCopy(immediate, to, from, sizeof(int), done, 0, nullptr));
  L0_SAFE_CALL(zeEventHostSynchronize(done, UINT64_MAX));
  L0_SAFE_CALL(zeEventDestroy(done));
  L0_SAFE_CALL(zeEventPoolDestroy(pool));
}

void modules(const Manager& manager, const std::filesystem::path& file) {
  const auto device = manager.device(0);
  const ze::Module module{device, file};
  const ze::Kernel saxpy = module.kernel("saxpy");
  auto list = device.create_command_list();
  const std::array host{1.0F, 2.0F};
  const hetero::Buffer x{list, host};
  hetero::SharedBuffer y{list, host};
  list.launch(y.size(), saxpy, 2.0F, x, y);
  list.launch(2, saxpy.bind(1.0F).bind(x, released::here), y.data());
  list.launch(1, saxpy.bind<float>(1.0F).bind(x.subspan(1)).bind(y));
  hetero::HostBuffer<int> places{device, 4};
  hetero::SharedBuffer<int> sums{device, 2};
  hetero::SharedBuffer<std::int64_t> wide{device, 1};
  list.fill(sums, 0);
  list.fill(wide, 5);
  list.launch({2, 1, 2}, module.kernel("coordinates"), places);
  const ze::KernelOptions pairs{.group_size = {2, 1, 1}, .indirect_access = false};
  list.launch(4, module.kernel("sum_groups", pairs, released::here), places, ze::LocalMemory{.bytes = 8}, sums);
  list.launch({1, 1}, module.kernel("is_null"), nullptr, sums.subspan(1));
  list.launch(1, module.kernel("affine"), Affine{2, 3, {0, 0, 4}}, wide);
  list.synchronize();
  EXPECT(equal(y, {6, 8}) && equal(places, {0, 1, 10000, 10001}) && equal(sums, {20002, 1}) && wide[0] == 17);
  EXPECT_ERROR(invalid_argument, list.launch(2, saxpy, 2.0, x, y));
  EXPECT_ERROR(invalid_argument, module.kernel("no_such_kernel"));
}

void natives(const Manager& manager, const std::string& file, auto... at) {
  const hetero::Device<LevelZero> device = manager.device(0);
  const std::string spirv = released::read_file(file);
  const ze::Module from_file{device, file, ze::ModuleOptions{.build_flags = ""}, at...};
  const ze::Module module{device, std::as_bytes(std::span{spirv}), {.build_flags = "-ze-opt-disable"}, at...};
  const ze::Kernel kernel = module.kernel("saxpy");
  EXPECT(module && kernel && module.build_log(at...) == from_file.build_log());
  EXPECT(has_saxpy(ze::native(module, at...)) && parameters_of(ze::native(kernel, at...)) == 3);
  EXPECT_ERROR(invalid_argument, ze::Module{device, std::span<const std::byte>{}});

  const ze::NativeDevice handles = ze::native(device, at...);
  const Manager adopted{{.memory_limit = 1U << 24U,
                         .cache_limit = 0,
                         .workers = 1,
                         .on_failure = nullptr,
                         .trace = "",
                         .loader = "libze_loader.so.1",
                         .driver = handles.driver,
                         .context = handles.context,
                         .native_devices = {handles.device}},
                        at...};
  auto [driver, context, native_device] = ze::native(adopted.device(0));
  EXPECT(adopted.device_count() == 1 && driver == handles.driver && context == handles.context);
  EXPECT(native_device == handles.device && adopted.device(0).properties().type == hetero::DeviceType::gpu);

  ze_device_mem_alloc_desc_t description{};
  description.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC;
  void* own = nullptr;
  L0_SAFE_CALL(zeMemAllocDevice(handles.context, &description, 8, 8, handles.device, &own));
  const hetero::DeviceSpan<int> span{device, static_cast<int*>(own), 2};
  hetero::CommandList<LevelZero> list = device.create_command_list({.copy_engine = true});
  std::array got{0, 0};
  list.fill(span, 3);
  list.synchronize();
  copy_natively(handles.context, ze::native(list, at...), got.data(), own);
  EXPECT(equal(got, {3, 0}));
  L0_SAFE_CALL(zeMemFree(handles.context, own));
}

void l0_manager(const std::string& file, auto... at) {
  l0::L0Manager manager{at...};
  const std::shared_ptr<l0::L0Driver> driver = manager.drivers().at(0);
  const std::shared_ptr<l0::L0Device> device = driver->devices().at(0);
  EXPECT(driver->driver() != nullptr && driver->ctx() == device->ctx() && manager.getDeviceCount() > 0);
  ze_device_compute_properties_t limits{};
  limits.stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES;
  L0_SAFE_CALL(zeDeviceGetComputeProperties(device->device(), &limits));
  EXPECT(device->maxGroupCount() == limits.maxGroupCountX && device->maxGroupSize() == limits.maxGroupSizeX);
  EXPECT(device->maxSharedLocalMemory() == limits.maxSharedLocalMemory);

  // With one device, the least over all devices is that device's own figure.
  const LevelZero::Options one{.driver = driver->driver(), .native_devices = {device->device()}};
  const l0::L0Manager single{one, at...};
  const hetero::DeviceProperties about = Manager{one}.device(0).properties();
  EXPECT(single.getMaxBlockSize() == limits.maxGroupSizeX && single.getGridSize() == limits.maxGroupCountX);
  EXPECT(single.getMinSharedMemoryPerBlockForAllDevices() == limits.maxSharedLocalMemory);
  EXPECT(single.getMinEUNumForAllDevices() == about.compute_units && single.hasFP64Support() == about.fp64);
  EXPECT(single.getSubGroupSize() == static_cast<std::int8_t>(limits.subGroupSizes[0]));

  const std::string text = released::read_file(file);
  const std::vector<std::uint8_t> spirv(text.begin(), text.end());
  const std::shared_ptr<l0::L0Module> module = device->create_module(spirv.data(), spirv.size());
  const std::shared_ptr<l0::L0Kernel> saxpy = module->create_kernel("saxpy", 2, 1, 1, at...);
  const std::shared_ptr<l0::L0Kernel> coordinates = module->create_kernel("coordinates", 1, 1, 1);
  const std::shared_ptr<l0::L0CommandQueue> queue = device->command_queue();
  const std::unique_ptr<l0::L0CommandList> list = device->create_command_list(at...);
  EXPECT(has_saxpy(module->handle()) && parameters_of(saxpy->handle()) == 3);
  EXPECT(queue->handle() != nullptr && list->handle() != nullptr);
  EXPECT_THROWS(l0::L0Exception, invalid_argument, device->create_module(spirv.data(), 3, true, at...));

  std::array floats{1.0F, 2.0F};
  std::array ints{-1, -1};
  float factor = 2;
  void* x = l0::allocate_device_mem(8, *device, at...);
  std::int8_t* y = manager.allocateDeviceMem(8, 0);
  std::vector<std::int8_t*> pointers{y};
  list->copy(x, floats.data(), 8, at...);
  list->copy(y, x, 8);
  list->launch(*saxpy, {1, 1, 1}, &factor, &x, &y);
  list->copy(floats.data(), y, 8);
  list->submit(*queue, at...);
  list->launch(coordinates.get(), pointers, l0::GroupCount{.groupCountX = 1, .groupCountY = 2, .groupCountZ = 1},
               at...);
  list->copy(ints.data(), y, 8);
  list->submit(*queue);
  manager.synchronizeDevices();
  EXPECT(equal(floats, {3, 6}) && equal(ints, {0, 100}));
  L0_SAFE_CALL(zeMemFree(device->ctx(), x));
  manager.freeDeviceMem(y);
  EXPECT_THROWS(l0::L0Exception, device_lost, L0_SAFE_CALL(ZE_RESULT_ERROR_DEVICE_LOST));
}

void l0_constructors(const Manager& manager, const std::string& file, auto... at) {
  const hetero::Device<LevelZero> device = manager.device(0);
  const ze::NativeDevice handles = ze::native(device);
  const ze::Module module{device, file};
  const l0::L0Driver driver{handles.driver, handles.context};
  EXPECT(driver.driver() == handles.driver && driver.ctx() == handles.context && driver.devices().empty());
  EXPECT(l0::L0Device{device, at...}.device() == handles.device && l0::L0Module{module}.handle() == ze::native(module));
  EXPECT(parameters_of(l0::L0Kernel{module.kernel("affine")}.handle()) == 2);
  EXPECT(l0::L0CommandQueue{device, at...}.handle() != nullptr && l0::L0CommandList{device, at...}.handle() != nullptr);
}

void run(const Manager& manager, const std::string& file, auto... at) {
  natives(manager, file, at...);
  l0_manager(file, at...);
  l0_constructors(manager, file, at...);
}

}  // namespace

int main(int argc, char** argv) {
  EXPECT(argc == 2 && released::start_empty<ze::Module, ze::Kernel>());
  const released::TemporaryFile empty;
  EXPECT_ERROR(no_device, Manager{{.loader = empty.path}});
  const Manager manager;
  modules(manager, argv[1]);
  run(manager, argv[1]);
  run(manager, argv[1], released::here);
}
