// What only Level Zero does with a HETERO_KERNEL: build it, refuse it, and cut up its range.
#include <hetero/backends/gpu/engine.hpp>

#include <hetero/algorithm.hpp>
#include <hetero/level_zero.hpp>

#include "backends/level_zero/posed.hpp"
#include "kernel/kernels.hpp"

namespace test {

TEST_CASE("a module is built once for each device, whoever launches it first") {
  const Posed posed{{.machine = "1.3 dg1 dg1"}};
  std::vector<Ints> results(6);
  on_threads(results.size(), [&](std::size_t thread) {
    auto list = posed.manager.device(thread % 2).create_command_list();
    hetero::Buffer<int> visits{list.device(), 2};
    list.fill(visits, 0);
    list.launch(2, count_visits, visits);
    list.launch(1, count_visits, visits);
    results[thread] = read(list, visits);
  });
  CHECK(all_are(results, Ints{2, 1}));
  CHECK(soft_ze::calls("zeModuleCreate") == 2);
  CHECK(soft_ze::calls("zeKernelCreate") == 2);
}

TEST_CASE("each kernel, and each listed type of a template, has a module of its own") {
  Posed posed;
  hetero::Buffer<int> ints{posed.device, 1};
  hetero::Buffer<float> floats{posed.device, 1};
  hetero::Buffer<std::int16_t> shorts{posed.device, 1};
  const auto builds = [&](const auto& kernel, auto&&... arguments) {
    const std::size_t before = soft_ze::calls("zeModuleCreate");
    posed.list.launch(1, kernel, arguments...);
    return soft_ze::calls("zeModuleCreate") - before;
  };
  CHECK(builds(v1::sign, ints) == 1);
  CHECK(builds(v2::sign, ints) == 1);
  CHECK(builds(add<float>, 1.F, floats) == 1);
  CHECK(builds(add<std::int16_t>, std::int16_t{1}, shorts) == 1);
  CHECK(builds(add<float>, 1.F, floats) == 0);
}

TEST_CASE("a launch that cannot run is refused at the call, and the list goes on") {
  Posed posed{{.machine = "1.3 dg1 dg1"}};
  auto& list = posed.list;
  hetero::Buffer<double> doubles{posed.device, 1};
  expect_error(Errc::unsupported, {"add", "double precision"}, [&] { list.launch(1, add<double>, 1.0, doubles); });

  std::vector<float> pageable{1};
  hetero::Buffer<float> elsewhere{posed.manager.device(1), 1};
  soft_ze::fail("zeModuleCreate", ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
  expect_error(Errc::out_of_memory, {"zeModuleCreate"}, [&] { list.launch(1, add<float>, 1.F, elsewhere); });
  expect_error(Errc::invalid_argument, {"argument 1", "reach"}, [&] { list.launch(1, add<float>, 1.F, elsewhere); });
  expect_error(Errc::invalid_argument, {"pageable"}, [&] { list.launch(1, add<float>, 1.F, pageable.data()); });

  hetero::Buffer floats{list, pageable};
  list.launch(1, add<float>, 2.F, floats);
  CHECK(read(list, floats) == std::vector{3.F});
}

TEST_CASE("a kernel is refused by a device whose arithmetic would change its results, and by no other") {
  const Posed posed{{.machine = "1.3 dg2 inexact flushing"}};
  const auto list_on = [&](std::size_t device) { return posed.manager.device(device).create_command_list(); };
  hetero::HostBuffer<float> floats{posed.device, 1};
  hetero::HostBuffer<double> doubles{posed.device, 1};
  hetero::HostBuffer<int> ints{posed.device, 1};
  floats[0] = 18;
  ints[0] = 0;
  list_on(0).launch(1, divide, 2.F, floats);
  list_on(0).launch(1, take_root, floats);
  CHECK(soft_ze::inexact_launches() == 0);

  const auto refused = [](std::string_view type, std::string_view feature, auto launch) {
    expect_error(Errc::unsupported, {type, feature}, launch);
  };
  refused("float", "correctly rounded division", [&] { list_on(1).launch(1, divide, 2.F, floats); });
  refused("float", "sqrt", [&] { list_on(1).launch(1, take_root, floats); });
  refused("double", "subnormal", [&] { list_on(1).launch(1, add<double>, 1.0, doubles); });
  refused("float", "subnormal", [&] { list_on(2).launch(1, add<float>, 1.F, floats); });
  list_on(1).launch(1, add<float>, 1.F, floats);
  list_on(2).launch(1, count_visits, ints);
  CHECK(floats[0] == 4);
  CHECK(ints[0] == 1);
}

TEST_CASE("a parameter that the two compilers lay out differently is an error") {
  Posed posed;
  hetero::Buffer<long> out{posed.device, 1};
  expect_error(Errc::invalid_argument, {"argument 1 of disputed_element", "8 bytes", "4 bytes"},
               [&] { posed.list.launch(1, disputed_element, 1, out); });
}

TEST_CASE("a kernel has indirect access only if it may follow a pointer that is no argument") {
  Posed posed{{.machine = "1.3 dg1 dg1 peer"}};
  auto& list = posed.list;
  hetero::Buffer<int> on_peer{posed.manager.device(1), 2};
  list.fill(on_peer, 0);
  list.launch(2, count_visits, on_peer);
  CHECK(read(list, on_peer) == Ints{1, 1});
  CHECK(soft_ze::indirect_launches() == 0);

  hetero::Buffer<int> cells{posed.device, 2};
  const std::vector pointers{cells.data()};
  const hetero::Buffer table{list, pointers};
  list.launch(2, follow_integer, reinterpret_cast<std::uintptr_t>(cells.data()));
  list.launch(2, follow_table, table);
  CHECK(read(list, cells) == Ints{7, 7});
  CHECK(soft_ze::indirect_launches() == 2);
  CHECK(soft_ze::inexact_launches() == 0);
}

TEST_CASE("a prime range above 2^32 runs to its end") {
  constexpr std::uint64_t half = std::uint64_t{1} << 31U;
  constexpr std::uint64_t prime = 2 * half + 15;
  Posed posed;
  hetero::Buffer<std::uint64_t> seen{posed.device, 2};
  posed.list.fill(seen, 0);
  posed.list.launch(prime, sample, prime - 2, seen);
  // 0; the indices on both sides of 2^31 and of 2^32; and the last two.
  CHECK(read(posed.list, seen) == std::vector<std::uint64_t>{7, (2 * half - 1) + (4 * half - 1) + (2 * prime - 3)});
}

TEST_CASE("a range is cut up on each axis to fit a device's limits") {
  namespace gpu = hetero::detail::gpu;
  const gpu::Limits limits{.grid = {.group_size = {4, 2, 16}, .groups = {3, 2, 1}}, .group_items = 16};
  Ints visits(std::size_t{29} * 11 * 5);
  const gpu::Sides group = gpu::group_for({29, 11, 5}, limits);
  gpu::for_each_grid({29, 11, 5}, group, group, limits, [&](const hetero::Index3& origin, const gpu::Grid& grid) {
    const auto [wide, high, deep] = grid.groups;
    CHECK((grid.group_size == std::array{4U, 2U, 2U} && wide <= 3 && high <= 2 && deep == 1));
    for (std::size_t z = origin.z; z < std::min(origin.z + 2UL * deep, 5UL); ++z) {
      for (std::size_t y = origin.y; y < std::min(origin.y + 2UL * high, 11UL); ++y) {
        for (std::size_t x = origin.x; x < std::min(origin.x + 4UL * wide, 29UL); ++x) {
          ++visits[(z * 11 + y) * 29 + x];
        }
      }
    }
  });
  CHECK(all_are(visits, 1));
}

TEST_CASE("Intel's compiler takes every module, and its driver a launch", "[.capture]") {
  namespace detail = hetero::detail;
  const detail::Call call{"capture", std::source_location::current()};
  const auto device = hetero::Manager<LevelZero>{}.device(0);
  REQUIRE(device.properties().name.starts_with("Intel"));
  REQUIRE(device.properties().fp64);
  const detail::DeviceState& state = *detail::Access::state(device, call);
  auto& gpu = detail::gpu::Device::of(state);
  std::string built;
  for (const auto& of_one_name : detail::Embedded::listing()) {
    for (const detail::ListedKernel& kernel : of_one_name.all()) {
      INFO(kernel.name);
      CHECK_NOTHROW(gpu.kernel_of(state, *kernel.code(), call.site));
      built += kernel.key();
    }
  }
  // The kernels that ask the most of a compiler were among them.
  for (const char* name :
       {"kernel_all_of_std", "kernel_reduce", "kernel_cook", "kernel_survey", "kernel_crowd", "MoveByDigit"}) {
    INFO(name);
    CHECK(built.find(name) != std::string::npos);
  }

  auto list = device.create_command_list();
  hetero::Buffer<int> visits{device, 1009};
  list.launch(1009, count_visits, visits);
  // These pass null pointers, for what a pass or a phase does not need.
  hetero::Buffer<int> sum{device, 1};
  hetero::reduce(list, sum, visits);
  hetero::sort(list, visits);
  CHECK_NOTHROW(list.synchronize());
}

}  // namespace test
