#include <atomic>
#include <memory>

#include "support/conformance.hpp"

namespace test {

TEST_CASE("a recording runs at each replay, and not before", "[recording]") {
  Bench bench;
  const auto kernel = kernels;
  const hetero::Counter replays{bench.device};
  hetero::HostBuffer<std::uint32_t> input{bench.device, 100};
  hetero::Buffer<std::uint32_t> sum{bench.device, 100};
  int calls = 0;
  const auto step = bench.device.record([&](auto& recorder) {
    hetero::Buffer<std::uint32_t> scratch{bench.device, 100};
    recorder.copy(scratch, input);
    recorder.launch(100, kernel.add, sum, scratch);
    recorder.call([&] { ++calls; });
    recorder.signal(hetero::add_to(replays, 1));
  });
  const auto twice = bench.device.record([&](hetero::Recorder<>& recorder) {
    recorder.replay(step);
    recorder.replay(step);
  });
  bench.list.fill(sum, 0);
  bench.list.synchronize();
  CHECK(calls == 0);
  for (const std::uint32_t value : {1U, 10U, 100U}) {
    std::ranges::fill(input, value);
    bench.list.replay(value == 100 ? twice : step);
    bench.list.synchronize();
  }
  CHECK(read(bench.list, sum) == Words(100, 211));
  CHECK(calls == 4);
  CHECK(replays.value() == 4);
}

TEST_CASE("replays on several lists keep the recording and its buffers alive", "[recording]") {
  Bench bench;
  auto second = bench.device.create_command_list();
  std::atomic<int> calls{0};
  auto recording = bench.device.record([&](auto& recorder) {
    recorder.wait(bench.gate.at_least(1));
    for (int i = 0; i < 300; ++i) {
      recorder.call([&] { ++calls; });
    }
    recorder.call([held = hetero::Buffer<int>{bench.device, 10}] {});
  });
  bench.list.replay(recording);
  second.replay(recording);
  recording = {};
  CHECK(bench.device.memory_stats().in_use == 40);
  bench.release();
  bench.device.synchronize();
  CHECK(calls == 600);
  CHECK(bench.device.memory_stats().in_use == 0);
}

TEST_CASE("mistakes are found while recording, and a recording stays on its device", "[recording]") {
  Bench bench{{.devices = 2}};
  Words host(3);
  expect_error(Errc::size_mismatch, {}, [&] {
    (void)bench.device.record([&](auto& recorder) {
      hetero::Buffer<std::uint32_t> buffer{bench.device, 4};
      recorder.fill(buffer, 1);
      recorder.copy(host, buffer);
    });
  });
  CHECK(bench.device.memory_stats().in_use == 0);
  const auto far = bench.manager.device(1).record([&](auto& recorder) { recorder.fill(host, 1); });
  expect_error(Errc::invalid_argument, {"device 1", "device 0"}, [&] { bench.list.replay(far); });
}

TEST_CASE("a chain of recordings of any length can be destroyed", "[recording]") {
  Bench bench;
  const auto token = std::make_shared<int>();
  auto step = bench.device.record([&](auto& recorder) { recorder.call([token] { ++*token; }); });
  const bool by_closures = GENERATE(false, true);
  for (int link = 0; link < 5000; ++link) {
    step = bench.device.record([&](auto& recorder) {
      if (by_closures) {
        recorder.call([earlier = std::move(step)] {});
      } else {
        recorder.replay(step);
      }
    });
  }
  bench.list.replay(step);
  bench.list.synchronize();
  CHECK(*token == (by_closures ? 0 : 1));
  on_small_stack([&] { step = {}; });
  CHECK(token.use_count() == 1);
}

TEST_CASE("replays take turns at a mutable closure", "[recording]") {
  Bench bench;
  auto second = bench.device.create_command_list();
  std::atomic<int> total{0};
  const auto step = bench.device.record([&](auto& recorder) {
    recorder.call([&total, calls = 0]() mutable {
      const int before = calls;
      std::this_thread::sleep_for(2ms);
      total = calls = before + 1;
    });
  });
  for (int round = 0; round < 5; ++round) {
    bench.list.replay(step);
    second.replay(step);
  }
  bench.device.synchronize();
  CHECK(total == 10);
}

}  // namespace test
