// Intel's own driver, writing to a file in place of a GPU. It validates and compiles, but moves no data, and its event
// queries never succeed. So these tests go below the CommandList, which polls, and wait by blocking.
#include <array>
#include <hetero/backends/gpu/queue.hpp>
#include <hetero/backends/level_zero/detail/signals.hpp>
#include <hetero/l0_manager.hpp>

#include "backends/level_zero/posed.hpp"

namespace test {

TEST_CASE("Intel's driver accepts our allocations, copies, fills, modules and launches", "[.capture]") {
  namespace detail = hetero::detail;
  const detail::Call call{"capture", std::source_location::current()};
  const hetero::Manager<LevelZero> manager;
  const auto device = manager.device(0);
  REQUIRE(device.properties().name.starts_with("Intel"));

  constexpr std::size_t bytes = 12 * kib;
  hetero::Buffer<std::byte> on_device{device, bytes, {.alignment = 2 * mib}};
  hetero::HostBuffer<std::byte> pinned{device, bytes, {.alignment = 64 * kib}};
  hetero::SharedBuffer<std::byte> shared{device, bytes};
  std::vector<std::byte> pageable(bytes);
  CHECK(detail::address_of(on_device.data()) % (2 * mib) == 0);
  CHECK(detail::address_of(pinned.data()) % (64 * kib) == 0);
  const detail::DeviceState& state = *detail::Access::state(device, call);
  const auto block = [&](const auto& buffer) { return state.memory->addresses().block_of(buffer.data()); };

  const Module module{device, spirv_path("basic")};
  const Kernel saxpy = module.kernel("saxpy");
  const Kernel sum = module.kernel("sum_groups", {.group_size = {16, 1, 1}});
  expect_error(Errc::unsupported, {"double precision"}, [&] { Module{device, spirv_path("fp64")}; });

  for (const bool copy_engine : {false, true}) {
    detail::gpu::Queue queue{detail::gpu::Device::of(state), copy_engine, call};
    detail::gpu::Queue follower{detail::gpu::Device::of(state), false, call};
    const auto run = [&](const detail::Command& command) {
      CHECK_NOTHROW(queue.takes(command) ? queue.submit(command) : queue.perform(command));
      const auto marker = queue.mark(true);
      CHECK(follower.follow(marker));
      CHECK_NOTHROW(static_cast<detail::ze::Signal&>(*follower.mark(false)).wait());
      CHECK_NOTHROW(static_cast<detail::ze::Signal&>(*marker).wait());
    };
    const auto copy = [&](auto& to, auto& from, std::size_t width, std::size_t height = 1, std::size_t depth = 1) {
      const detail::CopyShape shape{{to.data(), width, height, depth, 128, 1024},
                                    {from.data(), width, height, depth, 256, 2048}};
      run(detail::CopyCommand{call.site, shape, block(to), block(from)});
    };
    copy(on_device, pageable, bytes);
    copy(pinned, on_device, bytes);
    copy(shared, pinned, bytes);
    copy(pageable, on_device, bytes);
    copy(on_device, pinned, 100, 4);
    copy(pinned, on_device, 100, 4, 3);

    const auto pattern = random_values<std::uint8_t>(32);
    run(detail::FillWith<1>{call.site, on_device.data() + 1, bytes - 1, block(on_device), pattern.data()});
    run(detail::FillWith<4>{call.site, pinned.data(), bytes, block(pinned), pattern.data()});
    run(detail::FillWith<12>{call.site, on_device.data(), bytes, block(on_device), pattern.data()});
    run(detail::FillWith<32>{call.site, on_device.data(), bytes, block(on_device), pattern.data()});

    const auto launch = [&]<class... Args>(const Kernel& kernel, Args... args) {
      const detail::LaunchRequest request{state, call, {1024, 1, 1}, 1024, {}};
      CHECK_NOTHROW(run(detail::ze::ModuleLaunch<Args...>{request, kernel, args...}));
    };
    launch(saxpy, 2.0F, pinned.data(), on_device.data() + 64);
    launch(sum, on_device.data(), LocalMemory{64}, shared.data());
    expect_error(Errc::invalid_argument, {"pageable"}, [&] { (void)saxpy.bind(2.0F).bind(pageable); });
  }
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
