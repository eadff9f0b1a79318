// Intel's own driver, writing to a file in place of a GPU. It validates and compiles, but moves no data.
#include <array>
#include <hetero/backends/gpu/stream.hpp>
#include <hetero/l0_manager.hpp>

#include "backends/level_zero/posed.hpp"

namespace test {

TEST_CASE("Intel's driver accepts our allocations, copies, fills, modules and launches", "[.capture]") {
  namespace detail = hetero::detail;
  const hetero::Manager<LevelZero> manager;
  const auto device = manager.device(0);
  REQUIRE(device.properties().name.starts_with("Intel"));

  constexpr std::size_t bytes = 12 * kib;
  hetero::Buffer<std::uint8_t> on_device{device, bytes, {.alignment = 2 * mib}};
  hetero::HostBuffer<std::uint8_t> pinned{device, bytes, {.alignment = 64 * kib}};
  hetero::SharedBuffer<std::uint8_t> shared{device, bytes};
  Bytes pageable(bytes);
  CHECK(detail::address_of(on_device.data()) % (2 * mib) == 0);
  CHECK(detail::address_of(pinned.data()) % (64 * kib) == 0);

  const Module module{device, spirv_path("basic")};
  const Kernel saxpy = module.kernel("saxpy");
  const Kernel sum = module.kernel("sum_groups", {.group_size = {16, 1, 1}});
  expect_error(Errc::unsupported, {"double precision"}, [&] { Module{device, spirv_path("fp64")}; });

  for (const bool copy_engine : {false, true}) {
    auto list = device.create_command_list({.copy_engine = copy_engine});
    auto follower = device.create_command_list();
    const auto run = [&](auto append) {
      append();
      const hetero::Timestamp end = list.record_time();
      follower.wait(end.event());
      CHECK_NOTHROW(follower.synchronize());
      CHECK_NOTHROW(list.synchronize());
    };
    run([&] { list.copy(on_device, pageable); });
    run([&] { list.copy(pinned, on_device); });
    run([&] { list.copy(shared, pinned); });
    run([&] { list.copy(pageable, on_device); });
    hetero::Region region{.width = 100, .height = 4, .source = {.row_pitch = 256, .slice_pitch = 2048}};
    run([&] { list.copy(on_device, pinned, region); });
    region.depth = 3;
    run([&] { list.copy(pinned, on_device, region); });

    const auto fill = [&]<std::size_t Size>(auto& buffer, const std::array<std::uint8_t, Size>& pattern) {
      list.fill(hetero::span_cast<std::array<std::uint8_t, Size>>(buffer.subspan(0)), pattern);
    };
    run([&] { list.fill(on_device.subspan(1), 7); });
    run([&] { fill(on_device, std::array<std::uint8_t, 12>{1, 2}); });
    run([&] { fill(on_device, std::array<std::uint8_t, 32>{1, 2}); });
    run([&] {
      for (int more_than_a_list_keeps = 0; more_than_a_list_keeps < 300; ++more_than_a_list_keeps) {
        fill(pinned, std::array<std::uint8_t, 4>{1, 2});
      }
    });

    run([&] { list.launch(1024, saxpy, 2.0F, pinned, on_device.subspan(64)); });
    run([&] { list.launch(1024, sum, on_device, LocalMemory{64}, shared); });
    expect_error(Errc::invalid_argument, {"pageable"}, [&] { (void)saxpy.bind(2.0F).bind(pageable); });
  }
}

// A list would take another way if the driver refused either, so this goes below the list.
TEST_CASE("Intel's driver accepts our kernel for fills, and a graph", "[.capture]") {
  namespace detail = hetero::detail;
  const detail::Call call{"capture", std::source_location::current()};
  const auto device = hetero::Manager<LevelZero>{}.device(0);
  const detail::DeviceState& state = *detail::Access::state(device, call);
  auto& gpu = detail::gpu::Device::of(state);
  CHECK((gpu.mover(state, 1) && gpu.mover(state, 4) && gpu.mover(state, 8)));
  hetero::Buffer<char> bytes{device, 128};
  const auto stream = gpu.open_stream(false, call);
  const auto graph = stream->make_graph(
      [&](detail::gpu::Stream& body) {
        body.copy(detail::CopyShape::contiguous(bytes.data(), bytes.data() + 64, 64), call);
      },
      call);
  for (int time = 0; time < 2; ++time) {
    CHECK_NOTHROW(stream->replay(*graph, call));
    CHECK_NOTHROW(stream->drain(call));
  }
}

TEST_CASE("Intel's driver accepts the memory calls of an L0Manager", "[.capture]") {
  l0::L0Manager manager;
  std::array<std::int8_t, 64> host{};
  std::int8_t* memory = manager.allocateDeviceMem(2 * host.size(), 0);
  CHECK_NOTHROW(manager.copyHostToDevice(memory, host.data(), host.size(), 0));
  CHECK_NOTHROW(manager.copyDeviceToDevice(memory + host.size(), memory, host.size(), 0, 0));
  CHECK_NOTHROW(manager.setDeviceMem(memory, 3, host.size(), 0));
  CHECK_NOTHROW(manager.copyDeviceToHost(host.data(), memory, host.size(), 0));
  CHECK_NOTHROW(manager.synchronizeDevices());
  manager.freeDeviceMem(memory);
}

TEST_CASE("Intel's driver accepts an L0CommandList", "[.capture]") {
  l0::L0Manager manager;
  const auto device = manager.drivers().at(0)->devices().at(0);
  const auto spirv = read_spirv("basic");
  const auto kernel = device->create_module(spirv.data(), spirv.size())->create_kernel("saxpy", 8, 1, 1);
  void* memory = l0::allocate_device_mem(64, *device);
  std::array<float, 16> host{};
  const auto list = device->create_command_list();
  list->copy(memory, host.data(), sizeof host);
  list->launch(*kernel, {2, 1, 1}, host.data(), &memory, &memory);
  list->copy(host.data(), memory, sizeof host);
  CHECK_NOTHROW(list->submit(*device->command_queue()));
  CHECK_NOTHROW(manager.freeDeviceMem(static_cast<std::int8_t*>(memory)));
}

}  // namespace test
