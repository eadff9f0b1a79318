// Loading SPIR-V and launching its kernels.
#include <cstring>
#include <hetero/backends/level_zero/detail/spirv.hpp>
#include <numeric>

#include "backends/level_zero/posed.hpp"
#include "support/lambda_refusal.hpp"

namespace test {

static_assert(hetero::Launchable<LevelZero, Kernel, hetero::Index, float, hetero::Buffer<int>&>);
static_assert(hetero::Launchable<LevelZero, decltype([](hetero::Index) {}), hetero::Index>);

TEST_CASE("a lambda is refused at the call, as the device has no code for it") {
  Posed posed;
  check_lambda_is_refused(posed.list);
  auto list = hetero::Manager{{.backend = "level_zero"}}.device(0).create_command_list();
  check_lambda_is_refused(list);
}

TEST_CASE("a kernel takes buffers, scalars, structures, null and local memory") {
  Posed posed;
  auto& list = posed.list;
  const auto spirv = read_spirv("basic");
  const Module module{posed.device, std::as_bytes(std::span{spirv}), {.build_flags = "-ze-opt-disable"}};

  const std::vector x{1.0F, 2.0F, 3.0F};
  hetero::Buffer y{list, x};
  list.launch(3, module.kernel("saxpy"), 2.0F, hetero::Buffer{list, x}, y);
  CHECK(read(list, y) == std::vector{3.0F, 6.0F, 9.0F});

  struct Affine {
    char scale;
    std::int64_t offset;
    std::int16_t extra[3];
  };
  hetero::SharedBuffer<std::int64_t> value{posed.device, 1};
  value[0] = 5;
  list.launch(1, module.kernel("affine"), Affine{3, 100, {0, 0, 1000}}, value);
  list.synchronize();
  CHECK(value[0] == 1115);

  Ints numbers(256);
  std::iota(numbers.begin(), numbers.end(), 1);
  hetero::Buffer<int> out{posed.device, 4};
  list.fill(out, 0);
  list.launch(256, module.kernel("sum_groups", {.group_size = {32, 1, 1}}), hetero::Buffer{list, numbers},
              LocalMemory{32 * sizeof(int)}, out);
  list.launch(1, module.kernel("is_null"), nullptr, out.subspan(1));
  list.launch(1, module.kernel("is_null"), out.subspan(4), out.subspan(2));
  list.launch(1, module.kernel("store_at"), reinterpret_cast<std::uint64_t>(out.data() + 3), 7);
  CHECK(read(list, out) == Ints{256 * 257 / 2, 1, 1, 7});
}

TEST_CASE("a kernel gets the group size that it requires") {
  Posed posed;
  hetero::Buffer<int> out{posed.device, 8};
  posed.list.launch(8, posed.basic().kernel("in_fours"), out);
  CHECK(read(posed.list, out) == Ints{0, 1, 2, 3, 0, 1, 2, 3});
  expect_error(Errc::invalid_argument, {"requires", "4 x 1 x 1"},
               [&] { (void)posed.basic().kernel("in_fours", {{8, 1, 1}}); });
}

TEST_CASE("an argument list is built at run time, and keeps its buffers alive") {
  Posed posed{{}, {.cache_limit = 0}};
  const std::vector x{1.0F, 2.0F};
  hetero::Buffer y{posed.list, x};
  const Kernel saxpy = posed.basic().kernel("saxpy");
  const Kernel partly = saxpy.bind(10.0F).bind(hetero::Buffer{posed.list, x});
  posed.list.synchronize();
  posed.list.launch(2, partly, y);
  posed.list.launch(2, partly.bind(y));
  CHECK(read(posed.list, y) == std::vector{21.0F, 42.0F});
  expect_error(Errc::invalid_argument, {"argument 0", "floating-point"}, [&] { (void)saxpy.bind(y); });
  expect_error(Errc::size_mismatch, {"takes 3", "not 4"}, [&] { (void)partly.bind(y).bind(y); });
}

TEST_CASE("several threads launch one kernel") {
  const Posed posed;
  const Kernel store = posed.basic().kernel("store_at");
  hetero::HostBuffer<int> cells{posed.device, 400};
  on_threads(4, [&](std::size_t thread) {
    auto list = posed.device.create_command_list();
    for (std::size_t index = thread; index < cells.size(); index += 4) {
      list.launch(1, store, reinterpret_cast<std::uint64_t>(&cells[index]), static_cast<int>(index));
    }
  });
  Ints expected(cells.size());
  std::iota(expected.begin(), expected.end(), 0);
  CHECK(same(cells, expected));
}

TEST_CASE("a bad launch is refused at the call") {
  Posed posed{{.machine = "1.3 dg1 dg1"}};
  auto& list = posed.list;
  const Module module = posed.basic();
  const Kernel saxpy = module.kernel("saxpy");
  const Kernel sum = module.kernel("sum_groups", {.group_size = {16, 1, 1}});
  hetero::Buffer<float> v{posed.device, 16};
  hetero::Buffer<float> far{posed.manager.device(1), 16};
  std::vector<float> pageable(16);
  const auto invalid = [](std::initializer_list<std::string_view> words, auto action) {
    expect_error(Errc::invalid_argument, words, action);
  };

  expect_error(Errc::size_mismatch, {"saxpy takes 3 arguments, not 2", "modules.cpp"},
               [&] { list.launch(0, saxpy, 1.0F, v); });
  invalid({"argument 0 of saxpy", "of 4 bytes", "of 8 bytes"}, [&] { list.launch(16, saxpy, 1.0, v, v); });
  invalid({"argument 0", "not an integer"}, [&] { list.launch(16, saxpy, 1, v, v); });
  invalid({"argument 1", "a buffer or pointer"}, [&] { list.launch(16, saxpy, 1.0F, LocalMemory{8}, v); });
  invalid({"pageable"}, [&] { list.launch(16, saxpy, 1.0F, pageable, v); });
  invalid({"argument 1", "pageable"}, [&] { list.launch(16, saxpy, 1.0F, pageable.data(), v); });
  invalid({"argument 2", "cannot reach"}, [&] { list.launch(16, saxpy, 1.0F, v, far); });
  invalid({"built for device 0"},
          [&] { posed.manager.device(1).create_command_list().launch(16, saxpy, 1.0F, far, far); });
  invalid({"argument 1", "LocalMemory"}, [&] { list.launch(16, sum, v, v, v); });
  invalid({"argument 1", "not empty"}, [&] { list.launch(16, sum, v, LocalMemory{}, v); });
  expect_error(Errc::out_of_range, {"1048576", "65536"}, [&] { list.launch(16, sum, v, LocalMemory{mib}, v); });
  expect_error(Errc::size_mismatch, {"range 17", "size 16"}, [&] { list.launch(17, sum, v, LocalMemory{64}, v); });
  expect_error(Errc::out_of_range, {"groups", "4294967295"}, [&] { list.launch(1024 * gib, saxpy, 1.0F, v, v); });
  expect_error(Errc::out_of_range, {"512 x 2 x 1"}, [&] { (void)module.kernel("saxpy", {{512, 2, 1}}); });
  expect_error(Errc::out_of_range, {"64 x 0 x 0"}, [&] { (void)module.kernel("saxpy", {{64}}); });
  invalid({"no kernel \"saxby\"", "saxpy"}, [&] { (void)module.kernel("saxby"); });
  expect_error(Errc::invalid_state, {"kernel"}, [&] { list.launch(1, Kernel{}); });
  expect_error(Errc::invalid_state, {"module"}, [&] { (void)Module{}.kernel("saxpy"); });
  list.synchronize();
  CHECK(soft_ze::calls("zeCommandListAppend") == 0);
}

TEST_CASE("an empty, truncated, foreign or missing module never reaches the driver") {
  const Posed posed;
  const auto load = [&](std::span<const std::uint8_t> bytes) { Module{posed.device, std::as_bytes(bytes)}; };
  expect_error(Errc::invalid_argument, {"empty"}, [&] { load({}); });
  expect_error(Errc::invalid_argument, {"not SPIR-V"}, [&] { Module{posed.device, "/proc/self/exe"}; });
  expect_error(Errc::invalid_argument, {"absent.spv", "No such file"},
               [&] { Module{posed.device, spirv_path("absent")}; });
  expect_error(Errc::invalid_argument, {"cannot read", "directory"}, [&] { Module{posed.device, HETERO_SPIRV_DIR}; });

  Bytes spirv = read_spirv("basic");
  for (std::size_t size = 4; size < spirv.size(); size += size % 64 == 0 ? 1U : size % 4 == 0 ? 4U : 3U) {
    expect_error(Errc::invalid_argument, {"truncated"}, [&] { load(std::span{spirv}.first(size)); });
  }
  for (std::size_t at = 20; spirv[at] == 17; at += 8) {
    spirv[at + 4] = 1;  // each capability becomes Shader
  }
  expect_error(Errc::invalid_argument, {"graphics"}, [&] { load(spirv); });
  CHECK(soft_ze::calls("zeModuleCreate") == 0);
}

TEST_CASE("the reader of SPIR-V accepts or refuses any damage") {
  const Bytes whole = read_spirv("basic");
  std::mt19937 random{1};
  std::size_t refused = 0;
  for (int round = 0; round < 2000; ++round) {
    Bytes spirv = whole;
    for (int hit = 0; hit < 4; ++hit) {
      spirv[random() % spirv.size()] = static_cast<std::uint8_t>(random() % 2 == 0 ? random() : 0);
    }
    try {
      hetero::detail::ze::SpirvReader::read(std::as_bytes(std::span{spirv}), {"read", {}});
    } catch (const hetero::Error& error) {
      refused += error.code() == Errc::invalid_argument ? 1U : 0U;
    }
  }
  CHECK((refused > 0 && refused < 2000));
}

TEST_CASE("a module that does not build says why") {
  const Posed posed{{.machine = "1.3 dg2 pvc npu"}};
  expect_error(Errc::invalid_argument, {"zeModuleCreate", "0x70000004", "defined_nowhere"},
               [&] { Module{posed.device, spirv_path("unresolved")}; });
  expect_error(Errc::unsupported, {"double precision"}, [&] { Module{posed.device, spirv_path("fp64")}; });
  expect_error(Errc::unsupported, {"does not run SPIR-V"},
               [&] { Module{posed.manager.device(2), spirv_path("basic")}; });
  CHECK(Module{posed.manager.device(1), spirv_path("fp64")}.build_log().empty());
}

TEST_CASE("a kernel outlives its module, and both outlive their manager") {
  const Posing posing;
  Kernel kernel;
  {
    const hetero::Manager<LevelZero> manager;
    kernel = Module{manager.device(0), spirv_path("basic")}.kernel("saxpy");
  }
  CHECK(std::ranges::count(soft_ze::live_objects(), "context") == 1);
  CHECK(static_cast<bool>(kernel.bind(1.0F)));
}

}  // namespace test
