// Finding devices, and sharing them with other libraries.
#include "backends/auto/kernels.hpp"
#include "backends/cuda/posed.hpp"
#include "support/child.hpp"

namespace test::on_cuda {

TEST_CASE("opening CUDA says what is missing") {
  const auto [machine, words] = GENERATE(table<const char*, const char*>({{"", "no GPU is visible"},
                                                                          {"gpu stub", "the toolkit's stub"},
                                                                          {"prohibited", "compute mode is prohibited"},
                                                                          {"maxwell", "below 6.0"}}));
  const Posing posing{{.machine = machine}};
  expect_error(Errc::no_device, {words}, [] { hetero::Manager<Cuda>{}; });
  expect_error(Errc::no_device, {"no CUDA driver", "libabsent.so"},
               [] { hetero::Manager<Cuda>{{.loader = "libabsent.so"}}; });
  expect_error(Errc::no_device, {"no CUDA driver", "cuInit"}, [] { hetero::Manager<Cuda>{{.loader = "libm.so.6"}}; });
}

TEST_CASE("a CUDA driver that is there but does not start is an error, and not a missing GPU") {
  {
    const Posing posing{{.machine = "gpu mismatch"}};
    expect_error(Errc::system, {"803", "does not match", "HETERO_BACKEND"}, [] { hetero::Manager<Cuda>{}; });
  }
  const Posing posing;
  for (const unsigned result : {802U, 804U, 999U}) {
    soft_cuda::fail("cuInit", static_cast<Result>(result));
    expect_error(Errc::system, {"cuInit", std::to_string(result)}, [] { hetero::Manager<Cuda>{}; });
  }
}

// CI gives this NVIDIA's stub, and NVIDIA's driver on a machine without a GPU.
TEST_CASE("a library of NVIDIA's that has no GPU has every function, and is no device", "[.nvidia]") {
  const char* library = std::getenv("HETERO_TEST_LIBCUDA");  // NOLINT(concurrency-mt-unsafe): no thread runs
  REQUIRE(library != nullptr);
  expect_error(Errc::no_device, {"cuInit returned"}, [&] { hetero::Manager<Cuda>{{.loader = library}}; });
}

TEST_CASE("usable GPUs are listed, and each context is retained at its first use") {
  const Posing posing{{.machine = "prohibited gpu maxwell wsl"}};
  const hetero::Manager<Cuda> manager;
  REQUIRE(manager.device_count() == 2);
  CHECK(manager.drivers()[0].name() == "CUDA 12.4");
  CHECK(manager.device(1).properties().name == "Software wsl");
  CHECK(soft_cuda::calls("Retain") == 0);
  const hetero::SharedBuffer<int> shared{manager.device(1), 1};
  CHECK(soft_cuda::calls("Retain") == 1);
  CHECK(hetero::cuda::native(manager.device(1)).device == 3);

  CHECK(hetero::Manager<Cuda>{{.native_devices = {3, 1, 1}}}.device_count() == 3);
  expect_error(Errc::out_of_range, {"4 among 4"}, [] { hetero::Manager<Cuda>{{.native_devices = {4}}}; });
  expect_error(Errc::no_device, {"GPU 2"}, [] { hetero::Manager<Cuda>{{.native_devices = {1, 2}}}; });
}

TEST_CASE("the user's current context stays, and their memory and stream pass in") {
  const Posing posing;
  const Foreigner other{1};
  const Foreigner user{0};
  const hetero::Manager<Cuda> manager;
  const auto device = manager.device(0);
  CHECK(hetero::cuda::native(device).context == user.context);
  const hetero::DeviceSpan<std::uint32_t> theirs{device, static_cast<std::uint32_t*>(user.memory), 4};

  ok(soft_cuda::cuMemsetD32Async(user.memory, 5, 4, user.stream));
  auto list = hetero::cuda::adopt(device, user.stream);
  CHECK(hetero::cuda::native(list) == user.stream);
  list.launch(3, portable::affine, 2U, 1U, theirs);
  CHECK(read(list, theirs) == Words{11, 11, 11, 5});
  expect_error(Errc::invalid_argument, {"primary context"}, [&] { (void)hetero::cuda::adopt(device, other.stream); });
  expect_error(Errc::invalid_argument, {"per-thread"},
               [&] { (void)hetero::cuda::adopt(device, std::bit_cast<CUstream_st*>(std::uintptr_t{2})); });

  auto second = manager.device(1).create_command_list();
  expect_error(Errc::invalid_argument, {"argument 2", "reach"},
               [&] { second.launch(1, portable::affine, 2U, 1U, theirs.data()); });
  CHECK(read(second, theirs) == Words{11, 11, 11, 5});
  CHECK(soft_cuda::current_context() == user.context);
}

TEST_CASE("what the host does for an adopted stream follows the stream's earlier work") {
  const Posing posing{{.held = true}};
  const Foreigner user;
  ok(soft_cuda::cuMemsetD32Async(user.memory, 5, 4, user.stream));
  auto list = hetero::cuda::adopt(hetero::Manager<Cuda>{}.device(0), user.stream);
  CHECK_FALSE(list.record_event().wait_for(10ms));
  soft_cuda::hold(false);
}

TEST_CASE("work goes on while another library captures a graph, and does not spoil the capture") {
  const Posing posing;
  soft_cuda::capture(true);
  auto list = hetero::Manager<Cuda>{{.cache_limit = 0}}.device(0).create_command_list();
  hetero::HostBuffer<std::uint32_t> pinned{list.device(), 3};
  {
    hetero::Buffer<std::uint32_t> values{list.device(), 3};
    list.fill(values, 4);
    list.launch(3, portable::affine, 2U, 1U, values);
    list.copy(pinned, values);
    CHECK(read(list, values) == Words{9, 9, 9});
  }
  list.device().trim();
  CHECK(soft_cuda::calls("cuMemFree_v2") == 1);
  CHECK(all_are(pinned, 9U));
}

TEST_CASE("a native function has the list's stream, and its context") {
  Posed posed;
  auto list = posed.manager.device(1).create_command_list();
  hetero::Buffer<std::uint32_t> values{list.device(), 3};
  list.fill(values, 1);
  using soft_cuda::cuMemsetD32Async;
  list.native([pointer = values.data()](CUstream_st* stream) { cuMemsetD32Async(pointer, 7, 2, stream); });
  list.launch(3, portable::affine, 2U, 0U, values);
  CHECK(read(list, values) == Words{14, 14, 2});
}

TEST_CASE("a forked child is told that it cannot use CUDA", "[.fork]") {
  Posed posed;
  const ChildResult child = in_child([&] {
    const bool refused = throws([&] { posed.list.synchronize(); }) && throws([] { hetero::Manager<Cuda>{}; });
    posed.list = {};
    return refused ? 0 : 1;
  });
  CHECK(child.status == 0);
}

// CTest gives this a process of its own, as the driver does not come back.
TEST_CASE("objects that outlive the driver end quietly", "[.exit]") {
  soft_cuda::pose({.held = true});
  int failures = 0;
  {
    const hetero::Manager<Cuda> manager{{.on_failure = [&](const std::exception_ptr& /*lost*/) { ++failures; }}};
    auto list = manager.device(0).create_command_list();
    hetero::Buffer<std::uint32_t> values{list.device(), 3};
    list.launch(3, portable::affine, 2U, 0U, values);
    soft_cuda::deinitialize();
  }
  CHECK(failures == 1);
}

}  // namespace test::on_cuda
