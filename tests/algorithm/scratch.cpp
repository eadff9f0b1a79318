// The scratch memory of reducers and algorithms, which belongs to the list that runs them.
#include <atomic>
#include <future>
#include <hetero/algorithm.hpp>
#include <hetero/detail/memory/device_state.hpp>

#include "kernel/compute.hpp"
#include "kernel/on_device.hpp"

namespace test::scratch {
namespace {

constexpr Index size = 5000;

const Words& unsorted() {
  static const Words keys = random_values<std::uint32_t>(size);
  return keys;
}

Words sorted(Words keys) {
  std::ranges::sort(keys);
  return keys;
}

/// What sorting `size` keys takes, which differs between backends.
std::size_t scratch_of_one_sort() {
  auto list = open_list();
  Buffer keys{list, unsorted()};
  hetero::sort(list, keys);
  list.synchronize();
  return list.device().memory_stats().peak - keys.size_bytes();
}

/// Has room for `buffers` of `size` keys, and for one sort.
hetero::Device<> tight_device(std::size_t buffers) {
  return hetero::Manager{{.memory_limit = (buffers * size * sizeof(std::uint32_t)) + scratch_of_one_sort()}}.device(0);
}

/// Holds a list in a host function, which only this thread can end.
class Stall {
 public:
  explicit Stall(hetero::CommandList<>& list) {
    list.call([go = go_.get_future()] { go.wait(); });
  }

 private:
  std::promise<void> go_;
};

TEST_CASE("the pending commands of a list share their scratch memory, and a recording holds none") {
  auto list = open_list();
  const auto device = list.device();
  Buffer keys{list, unsorted()};
  Buffer<float> total{device, 1};
  const auto work = [&](auto& sink) {
    for (int round = 0; round < 3; ++round) {
      hetero::sort(sink, keys);
      sink.launch(3 * 4096, compute::saw, total);
    }
  };
  const std::size_t own = device.memory_stats().in_use;
  const auto recording = device.record(work);
  CHECK(device.memory_stats().in_use == own);
  const hetero::Counter gate{device};
  list.wait(gate.at_least(1));
  work(list);
  list.replay(recording);
  CHECK(device.memory_stats().in_use == own + scratch_of_one_sort());
  gate.set(1);
  CHECK(list.read(keys) == sorted(unsorted()));
  CHECK(device.memory_stats().in_use == own);
}

TEST_CASE("scratch memory for ever larger calls stays in proportion to the largest") {
  auto list = open_list();
  Buffer keys{list, unsorted()};
  const hetero::Counter gate{list.device()};
  list.wait(gate.at_least(1));
  for (Index count = 50; count <= size; count += 50) {
    hetero::sort(list, keys.subspan(0, count));
  }
  CHECK(list.device().memory_stats().in_use <= keys.size_bytes() + (5 * scratch_of_one_sort()));
  const hetero::Event end = list.record_event();
  list = {};  // a software GPU would take long over them
  expect_error(Errc::cancelled, {}, [&] { end.wait(); });
}

TEST_CASE("replays on two lists at once do not meet in scratch memory") {
  auto first = open_list();
  const auto device = first.device();
  auto second = device.create_command_list();
  const Index count = device.properties().type == hetero::DeviceType::cpu ? 100'000 : 10'000;
  const Buffer ones{first, std::vector<float>(count, 1)};
  Buffer<float> sums{device, count};
  first.synchronize();
  const hetero::Counter gate{device};
  const auto scan = device.record([&](auto& recorder) {
    hetero::inclusive_scan(recorder, sums, ones);
    recorder.wait(gate.at_least(1));
    hetero::inclusive_scan(recorder, sums, ones);
  });
  first.replay(scan);
  const std::size_t after_one = device.memory_stats().in_use;
  second.wait(first.record_event());
  second.replay(scan);
  CHECK(device.memory_stats().in_use - after_one == after_one - (2 * ones.size_bytes()));
  gate.set(1);
  CHECK(second.read(sums, count - 1) == static_cast<float>(count));
}

TEST_CASE("no call waits for ever for the scratch memory behind a host function") {
  const auto device = tight_device(1);
  auto list = device.create_command_list();
  auto other = device.create_command_list();
  Buffer keys{list, unsorted()};
  {
    const Stall stall{list};
    hetero::sort(list, keys);
    hetero::sort(list, keys);
    expect_error(Errc::out_of_memory, {"sort", "scratch", "scratch.cpp"}, [&] { hetero::sort(other, keys); });
    expect_error(Errc::out_of_memory, {"Buffer"}, [&] { Buffer<int>{device, 1}; });
  }
  CHECK(list.read(keys) == sorted(unsorted()));
}

TEST_CASE("a held list goes on sharing its scratch memory while another thread waits for room") {
  const auto device = tight_device(2);
  auto list = device.create_command_list();
  auto other = device.create_command_list();
  Buffer keys{list, unsorted()};
  const hetero::Counter gate{device};
  list.wait(gate.at_least(1));
  hetero::sort(list, keys);
  const auto& pool = *hetero::detail::Access::state(device, hetero::detail::Call{})->memory;
  bool allocated = false;
  {
    std::jthread waiter;
    const Stall stall{other};
    other.fill(Buffer<std::uint32_t>{device, size}, 0);
    waiter = std::jthread{[&] { allocated = !throws([&] { Buffer<std::uint32_t>{device, size}; }); }};
    REQUIRE(eventually([&] { return pool.waiters != 0; }));
    hetero::sort(list, keys);
  }
  CHECK(allocated);
  gate.set(1);
  CHECK(list.read(keys) == sorted(unsorted()));
}

TEST_CASE("an allocation waits for scratch memory that will come back") {
  const auto device = tight_device(1);
  auto list = device.create_command_list();
  Buffer keys{list, unsorted()};
  list.call([] { std::this_thread::sleep_for(20ms); });
  hetero::sort(list, keys);
  CHECK(Buffer<std::uint32_t>{device, size}.size() == size);
  CHECK(list.read(keys) == sorted(unsorted()));
}

TEST_CASE("threads take turns where there is room for one sort", "[not-on-level_zero][not-on-cuda]") {
  constexpr std::size_t threads = 3;
  const auto device = tight_device(threads);
  std::vector<Buffer<std::uint32_t>> keys(threads);
  std::ranges::generate(keys, [&] { return Buffer<std::uint32_t>{device, size}; });
  std::atomic<int> wrong{0};
  on_threads(threads, [&](std::size_t thread) {
    auto list = device.create_command_list();
    for (Index round = 0; round < (sanitized ? 20 : 200); ++round) {
      list.copy(keys[thread], unsorted());
      wrong += throws([&] { hetero::sort(list, keys[thread].subspan(round % 7)); }) ? 1 : 0;
      if (round % 7 == 0) {
        wrong += std::ranges::is_sorted(list.read(keys[thread])) ? 0 : 1;
      }
    }
  });
  CHECK(wrong == 0);
}

TEST_CASE("a reducer's scratch memory is the pool's") {
  const auto device = hetero::Manager{{.memory_limit = 64 * kib}}.device(0);
  auto list = device.create_command_list();
  Buffer<float> total{device, 1};
  for (const Index items : {Index{1} << 30U, ~Index{0}}) {
    expect_error(Errc::out_of_memory, {"launch", "bytes", "scratch.cpp"},
                 [&] { list.launch(items, compute::saw, total); });
    expect_error(Errc::out_of_memory, {"launch", "bytes"},
                 [&] { (void)device.record([&](auto& recorder) { recorder.launch(items, compute::saw, total); }); });
  }
  // A histogram does without its copies.
  const Buffer bins{list, Ints(2000, 9000)};
  Buffer<unsigned> counts{device, 10'000};
  list.launch(bins.size(), compute::tally, bins, counts, Buffer<int>{device, 1}, Buffer<double>{device, 3});
  Words expected(counts.size());
  expected[9000] = 2000;
  CHECK(list.read(counts) == expected);
}

}  // namespace
}  // namespace test::scratch
