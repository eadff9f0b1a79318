#include <atomic>

#include "support/conformance.hpp"

namespace test {

using Block = hetero::Buffer<std::uint8_t>;

TEST_CASE("the statistics are exact, and blocks are used again", "[pool]") {
  const Bench bench;
  const auto& device = bench.device;
  const void* address = nullptr;
  {
    const Block a{device, 1000};
    const hetero::SharedBuffer<int> b{device, 300};
    const hetero::HostBuffer<int> c{device, 7};
    address = a.data();
    CHECK(device.memory_stats().in_use == 2200);
    CHECK(device.pinned_stats().in_use == 28);
  }
  const hetero::MemoryStats idle = device.memory_stats();
  CHECK(idle.in_use == 0);
  CHECK(idle.peak == 2200);
  CHECK(idle.reserved >= 2200);
  CHECK(Block{device, 990}.data() == address);
  CHECK(device.memory_stats() == idle);
  device.trim();
  CHECK(device.memory_stats().reserved == 0);
  CHECK(device.pinned_stats().reserved == 0);
}

TEST_CASE("every byte of the limit can be used, and no more", "[pool]") {
  const Bench bench{{.devices = 2, .memory_limit = 1'000'003}};
  const auto& device = bench.device;
  CHECK(Block{device, 900'000});  // idle from here on, and in the way
  const Block a{device, 333'333};
  const Block b{device, 666'670};
  const hetero::MemoryStats full = device.memory_stats();
  CHECK(full == hetero::MemoryStats{1'000'003, 1'000'003, 1'000'003, 1'000'003});
  expect_error(Errc::out_of_memory, {"1 bytes", "1000003"}, [&] { Block{device, 1}; });
  CHECK(device.memory_stats() == full);
  CHECK(Block{bench.manager.device(1), 1'000'003}.size() == 1'000'003);
}

TEST_CASE("the cache is bounded", "[pool]") {
  const Bench bench{{.cache_limit = mib}};
  for (std::size_t size = kib; size < 4 * mib; size += size / 3) {
    REQUIRE(Block{bench.device, size});
    REQUIRE(bench.device.memory_stats().reserved <= mib);
  }
  bench.device.trim(100 * kib);
  CHECK(bench.device.memory_stats().reserved <= 100 * kib);
}

TEST_CASE("allocation waits for a free that will come by itself", "[pool]") {
  Bench bench{{.memory_limit = mib}};
  bench.list.call([] { std::this_thread::sleep_for(30ms); });
  bench.list.fill(Block{bench.device, mib}, 1);
  CHECK(Block{bench.device, mib - 1}.size() == mib - 1);
}

TEST_CASE("allocation never waits behind a counter", "[pool]") {
  Bench bench{{.memory_limit = mib}};
  auto behind = bench.device.create_command_list();
  auto unrelated = bench.device.create_command_list();
  std::atomic<bool> go{false};
  unrelated.call([&] { go.wait(false); });
  bench.list.call([] { std::this_thread::sleep_for(5ms); });
  bench.hold(bench.list);
  behind.wait(bench.list.record_event());
  (GENERATE(true, false) ? behind : bench.list).fill(Block{bench.device, mib}, 1);
  expect_error(Errc::out_of_memory, {}, [&] { Block{bench.device, 1}; });
  go = true;
  go.notify_one();
  bench.release();
  bench.manager.synchronize();
  CHECK(Block{bench.device, mib}.size() == mib);
}

TEST_CASE("allocation waits only where that can help", "[pool]") {
  Bench bench{{.memory_limit = 10 * mib}};
  std::atomic<bool> go{false};
  auto recording = bench.device.record([&](auto& recorder) { recorder.fill(Block{bench.device, 6 * mib}, 1); });
  bench.list.call([&] { go.wait(false); });
  bench.list.replay(recording);
  bench.list.fill(Block{bench.device, mib}, 1);
  expect_error(Errc::out_of_memory, {}, [&] { Block{bench.device, 5 * mib}; });
  bench.list.call([] { std::this_thread::sleep_for(10ms); });
  bench.list.replay(recording);
  recording = {};
  go = true;
  go.notify_one();
  CHECK(Block{bench.device, 10 * mib}.size() == 10 * mib);
}

TEST_CASE("a loop that never synchronizes holds bounded memory", "[pool]") {
  Bench bench;
  for (int round = 0; round < 100; ++round) {
    Block block{bench.device, 32 * mib};
    bench.list.call([] { std::this_thread::sleep_for(1ms); });
    bench.list.fill(block.subspan(0, 16), 1);
  }
  CHECK(bench.device.memory_stats().peak <= 320 * mib);
}

TEST_CASE("that bound yields to a list that waits for the allocating thread", "[pool]") {
  Bench bench;
  std::atomic<bool> go{false};
  if (GENERATE(true, false)) {
    bench.hold(bench.list);
  } else {
    bench.list.call([&] { go.wait(false); });
  }
  for (int round = 0; round < 16; ++round) {
    Block block{bench.device, 32 * mib};
    bench.list.fill(block.subspan(0, 16), 1);
  }
  CHECK(bench.device.memory_stats().in_use == 512 * mib);
  bench.release();
  go = true;
  go.notify_one();
  bench.list.synchronize();
  CHECK(bench.device.memory_stats().in_use == 0);
}

TEST_CASE("threads that share a tight limit all get their turn", "[pool]") {
  constexpr std::size_t threads = 4;
  const Bench bench{{.memory_limit = threads * 300 * kib}};
  std::atomic<std::size_t> wrong{0};
  on_threads(threads, [&](std::size_t thread) {
    std::mt19937_64 random{thread};
    Bytes last_bytes(300);
    auto list = bench.device.create_command_list();
    for (std::size_t round = 0; round < last_bytes.size(); ++round) {
      Block block{bench.device, (1 + random() % 3) * 100 * kib};
      list.fill(block, static_cast<std::uint8_t>(thread));
      list.copy(std::span{last_bytes}.subspan(round, 1), block.subspan(block.size() - 1));
    }
    list.synchronize();
    wrong += all_are(last_bytes, thread) ? 0 : 1;
  });
  CHECK(wrong == 0);
  CHECK(bench.device.memory_stats().in_use == 0);
}

}  // namespace test
