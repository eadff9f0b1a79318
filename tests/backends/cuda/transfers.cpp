// What is particular to CUDA in memory, copies, fills, time and faults.
#include <array>
#include <future>
#include <numeric>

#include "backends/auto/kernels.hpp"
#include "backends/cuda/posed.hpp"

namespace test::on_cuda {

TEST_CASE("no append, and no buffer's end, waits for a CUDA device") {
  Posed posed{{.machine = GENERATE("gpu", "wsl"), .held = true}, {.cache_limit = 0}};
  hetero::Buffer<double> on_device{posed.device, 4};
  hetero::HostBuffer<double> pinned{posed.device, 4};
  hetero::SharedBuffer<double> shared{posed.device, 4};
  std::vector<double> pageable(4);
  posed.list.fill(on_device, 0.1);
  (void)hetero::Buffer<int>{posed.device, 4};
  posed.list.fill(pinned, 0.2);
  posed.list.copy(shared, pinned);
  posed.list.copy(pageable, on_device);
  CHECK(eventually([] { return soft_cuda::calls("cuMemFree") == 1; }));
  soft_cuda::hold(false);
  posed.list.synchronize();
  CHECK((all_are(shared, 0.2) && all_are(pageable, 0.1)));
}

TEST_CASE("memory that is on its way back to the driver can be had again") {
  const Posed posed{{.device_memory = 64 * mib}, {.cache_limit = 0}};
  for (int round = 0; round < 200; ++round) {
    CHECK(hetero::Buffer<char>{posed.device, 48 * mib}.size() == 48 * mib);
  }
  posed.device.trim();
  const Foreigner user;
  void* memory = nullptr;
  ok(soft_cuda::cuMemAlloc_v2(&memory, 48 * mib));
  expect_error(Errc::out_of_memory, {"50331648"}, [&] { hetero::Buffer<char>{posed.device, 48 * mib}; });
  ok(soft_cuda::cuMemFree_v2(memory));
}

TEST_CASE("a large copy with pageable memory goes through pinned memory, piece by piece") {
  Posed posed;
  const auto values = random_values<std::uint32_t>((3 * mib) + 5);
  const hetero::Buffer buffer{posed.list, values};
  CHECK(same(read(posed.list, buffer), values));
  CHECK(soft_cuda::calls("cuMemcpyAsync") == 8);
  CHECK(soft_cuda::calls("cuMemHostAlloc") == 1);
}

TEST_CASE("a copy between CUDA devices is direct where access can be had, and staged elsewhere") {
  const auto [machine, copies] =
      GENERATE(table<const char*, std::size_t>({{"gpu gpu peer", 2}, {"gpu gpu one-peer", 2}, {"gpu gpu", 4}}));
  Posed posed{{.machine = machine}};
  auto second = posed.manager.device(1).create_command_list();
  hetero::Buffer<int> here{posed.device, 4};
  hetero::Buffer<int> there{second.device(), 4};
  posed.list.fill(here, 3);
  posed.list.copy(there, here);
  posed.list.fill(here, 0);
  second.wait(posed.list.record_event());
  second.copy(here, there);
  second.synchronize();
  CHECK(soft_cuda::calls("cuMemcpyAsync") == copies);
  CHECK(read(posed.list, here) == Ints(4, 3));

  // A second Manager finds the access on already.
  const hetero::Manager<Cuda> again;
  auto list = again.device(0).create_command_list();
  hetero::Buffer<int> remote{again.device(1), 4};
  list.fill(remote, 8);
  CHECK(read(list, remote) == Ints(4, 8));
}

TEST_CASE("slices that are not whole rows apart are a copy each") {
  Posed posed;
  Ints values(100);
  std::iota(values.begin(), values.end(), 0);
  const hetero::Buffer from{posed.list, values};
  hetero::Buffer<int> to{posed.device, 12};
  posed.list.copy(to, from, {.width = 2, .height = 2, .depth = 3, .source = {.row_pitch = 10, .slice_pitch = 25}});
  CHECK(read(posed.list, to) == Ints{0, 1, 10, 11, 25, 26, 35, 36, 50, 51, 60, 61});
  CHECK(soft_cuda::calls("cuMemcpy3DAsync") == 3);
}

TEST_CASE("without the driver's compiler, a long pattern is written once and then doubled") {
  Posed posed{{.machine = "gpu no-jit"}};
  hetero::Buffer<double> values{posed.device, 100};
  posed.list.fill(values, 0.2);
  posed.list.fill(values, 0.1);
  CHECK(all_are(read(posed.list, values), 0.1));
  CHECK(soft_cuda::calls("cuModuleLoad") == 1);
}

TEST_CASE("a range with more groups than a grid has is cut up") {
  Posed posed;
  constexpr std::uint32_t depth = 70'000;
  hetero::Buffer<std::uint32_t> values{posed.device, depth};
  posed.list.fill(values, 0);
  posed.list.launch({1, 1, depth}, portable::number_3d, 1U, 1U, values);
  CHECK(read(posed.list, values).back() == 1'000'000U * (depth - 1));
}

TEST_CASE("a short time stays exact after days, though the driver's float could not hold it") {
  Posed posed;
  const hetero::Timestamp start = posed.list.record_time();
  posed.list.synchronize();
  soft_cuda::skip_time(std::chrono::nanoseconds{240h}.count());
  const auto before = std::chrono::steady_clock::now();
  const hetero::Timestamp late = posed.list.record_time();
  posed.list.synchronize();
  soft_cuda::skip_time(1'000'000);
  const auto distance = hetero::elapsed(late, posed.list.record_time());
  CHECK(distance >= 1ms);
  CHECK(distance <= std::chrono::steady_clock::now() - before + 1ms);
  CHECK(hetero::elapsed(start, late) > 239h);
}

TEST_CASE("a call that fails in the CUDA driver fails the list, which then works again") {
  const std::string function =
      GENERATE("cuMemcpyAsync", "cuMemsetD32Async", "cuLaunchKernel", "cuEventRecord", "cuEventQuery",
               "cuEventSynchronize", "cuEventElapsedTime", "cuStreamCreate", "cuEventCreate");
  CAPTURE(function);
  Posed posed{{}, {.cache_limit = 0}};
  Words result(4);
  const auto program = [&] {
    hetero::Buffer<std::uint32_t> here{posed.device, 4};
    hetero::Buffer<std::uint32_t> there{posed.manager.device(1), 4};
    posed.list.fill(here, 9);
    posed.list.launch(3, portable::affine, 2U, 0U, here);
    (void)posed.list.record_time();
    posed.list.copy(there, here);
    posed.list.copy(result, there);
    posed.list.synchronize();
  };
  soft_cuda::fail(function, Result::out_of_memory);
  expect_error(Errc::out_of_memory, {function, "returned 2"}, program);
  program();
  CHECK(result == Words{18, 18, 18, 9});
}

TEST_CASE("after an error, a buffer stays in use until the CUDA device has finished with it") {
  const std::string function = GENERATE("cuEventQuery", "cuEventRecord");
  CAPTURE(function);
  Posed posed{{.held = true}};
  soft_cuda::fail(function, Result::out_of_memory);
  soft_cuda::fail("cuEventSynchronize", Result::out_of_memory, 0, 3);
  {
    hetero::Buffer<int> values{posed.device, 4};
    posed.list.fill(values, 1);
  }
  auto waiting = std::async(std::launch::async, [&] { posed.list.synchronize(); });
  CHECK(
      eventually([&] { return soft_cuda::blocked_calls() == 1 || waiting.wait_for(0s) == std::future_status::ready; }));
  CHECK(posed.device.memory_stats().in_use == 16);
  soft_cuda::hold(false);
  expect_error(Errc::out_of_memory, {function}, [&] { waiting.get(); });
}

TEST_CASE("a CUDA driver that fails every query and wait does not hang the program") {
  Posed posed;
  hetero::Buffer<int> values{posed.device, 4};
  soft_cuda::fail("cuEventQuery", Result::system_not_ready, 0, 100'000);
  soft_cuda::fail("cuEventSynchronize", Result::system_not_ready, 0, 100'000);
  posed.list.fill(values, 1);
  expect_error(Errc::system, {"802"}, [&] { posed.list.synchronize(); });
}

TEST_CASE("a kernel's bad address loses its device for good, and spares the other") {
  Posed posed;
  auto bystander = posed.device.create_command_list();
  auto spared = posed.manager.device(1).create_command_list();
  hetero::Buffer<std::uint32_t> values{posed.device, 4};
  posed.list.launch(1 << 20, portable::affine, 1U, 1U, values);
  const auto lost = [](auto action) { expect_error(Errc::device_lost, {"700", "bad address"}, action); };
  lost([&] { posed.list.synchronize(); });
  lost([&] { posed.list.synchronize(); });
  bystander.fill(values, 0);
  lost([&] { bystander.synchronize(); });
  lost([&] { hetero::Buffer<int>{posed.device, 4096}; });
  const Ints numbers{1, 2, 3};
  hetero::Buffer<std::uint32_t> copied{spared.device(), 4};
  spared.copy(copied, values);
  lost([&] { spared.synchronize(); });
  CHECK(read(spared, hetero::Buffer{spared, numbers}) == numbers);
}

TEST_CASE("each result that ends a CUDA context loses the device") {
  const unsigned result = GENERATE(214U, 226U, 702U, 709U, 710U, 715U, 719U, 721U, 810U, 911U);
  CAPTURE(result);
  Posed posed{{.held = true}};
  hetero::Buffer<int> values{posed.device, 4};
  posed.list.fill(values, 1);
  soft_cuda::lose_device(0, static_cast<Result>(result));
  expect_error(Errc::device_lost, {std::to_string(result)}, [&] { posed.list.synchronize(); });
  expect_error(Errc::device_lost, {std::to_string(result)}, [&] { posed.list.synchronize(); });
}

TEST_CASE("a CUDA fault is one failure, which a list on another GPU inherits") {
  std::atomic<int> unseen{0};
  {
    Posed posed{{.held = true}, {.on_failure = [&](const std::exception_ptr& /*failure*/) { ++unseen; }}};
    auto follower = posed.manager.device(1).create_command_list();
    hetero::Buffer<std::uint32_t> values{posed.device, 4};
    posed.list.launch(1 << 20, portable::affine, 1U, 1U, values);
    follower.wait(posed.list.record_event());
    soft_cuda::hold(false);
    for (int more = 0; more < 1000; ++more) {
      posed.list.fill(values, 0);
    }
    expect_error(Errc::device_lost, {"700"}, [&] { posed.list.synchronize(); });
    expect_error(Errc::device_lost, {"700"}, [&] { follower.synchronize(); });
  }
  CHECK(unseen == 0);
}

TEST_CASE("in steady state nothing is created or allocated in the CUDA driver") {
  Posed posed;
  const auto made = [] { return soft_cuda::calls("Create") + soft_cuda::calls("Alloc") + soft_cuda::calls("Load"); };
  for (int round = 0; round < 200; ++round) {
    hetero::Buffer<std::uint32_t> values{posed.device, 64};
    posed.list.fill(values, 1);
    posed.list.launch(64, portable::affine, 2U, 0U, values);
    posed.list.synchronize();
  }
  CHECK(made() <= 7);
  CHECK(soft_cuda::calls("cuPointerGetAttributes") == 0);
}

}  // namespace test::on_cuda
