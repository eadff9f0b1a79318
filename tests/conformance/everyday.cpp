// Reading results, and host functions that are given memory.
#include "support/conformance.hpp"

namespace test {

TEST_CASE("read gives the elements, or one, after the commands so far", "[everyday]") {
  struct Pair {
    explicit Pair(int both) : first{both}, second{both} {}
    int first;
    int second;
  };
  Bench bench;
  auto& list = bench.list;
  hetero::Buffer<std::uint32_t> values{bench.device, 3};
  hetero::Buffer<bool> flags{bench.device, 2};
  hetero::HostBuffer<Pair> pairs{bench.device, 2};
  list.fill(values, 1);
  list.launch(2, kernels.affine, 2U, 3U, values);
  CHECK(list.read(values) == Words{5, 5, 1});
  CHECK(list.read(std::as_const(values), 2) == 1);
  CHECK(list.read(values.subspan(3)).empty());
  list.fill(flags, true);
  list.fill(pairs, Pair{4});
  CHECK(list.read(flags) == std::vector{true, true});
  CHECK(list.read(pairs, 1).second == 4);
  expect_error(Errc::out_of_range, {"read", "3 elements"}, [&] { (void)list.read(values, 3); });
  expect_error(Errc::out_of_range, {"read"}, [&] { (void)list.read(values, SIZE_MAX); });
}

TEST_CASE("read throws the list's failure, and is refused inside queued work", "[everyday]") {
  Bench bench;
  auto other = bench.device.create_command_list();
  hetero::HostBuffer<int> value{bench.device, 1};
  value[0] = 2;
  bench.list.call([] { throw Boom{}; });
  CHECK_THROWS_AS(bench.list.read(value), Boom);
  CHECK(bench.list.read(value, 0) == 2);
  bench.list.call([&] { (void)other.read(value); });
  expect_error(Errc::invalid_state, {"read"}, [&] { bench.list.synchronize(); });
}

TEST_CASE("a host function is passed its memory, which lives until it has run", "[everyday]") {
  Bench bench{{.cache_limit = 0}};
  Words seen;
  std::size_t device_size = 0;
  Words pageable{1, 2};
  bench.hold(bench.list);
  {
    hetero::HostBuffer<std::uint32_t> pinned{bench.device, 2};
    const hetero::Buffer<int> on_device{bench.device, 5};
    bench.list.fill(pinned, 7);
    bench.list.call([](std::uint32_t* to, const std::uint32_t* from) { to[1] += from[1]; }, pinned, pageable);
    bench.list.call(
        [&](std::span<const std::uint32_t> all, hetero::DeviceSpan<const int> view) {
          seen.assign(all.begin(), all.end());
          device_size = view.size();
        },
        pinned, on_device);
  }
  CHECK(bench.device.pinned_stats().in_use == 8);
  bench.release();
  bench.list.replay(
      bench.device.record([&](auto& recorder) { recorder.call([](auto all) { all[0] = 9; }, pageable); }));
  bench.list.synchronize();
  CHECK(seen == Words{7, 9});
  CHECK((device_size == 5 && pageable[0] == 9 && bench.device.pinned_stats().in_use == 0));

  const std::string line = "everyday.cpp:" + std::to_string(__LINE__ + 2);
  hetero::HostBuffer<int> empty;
  expect_error(Errc::invalid_state, {"call", line}, [&] { bench.list.call([](int*) {}, empty); });
}

TEST_CASE("launches and host functions in turn keep their order, off the caller's thread", "[everyday]") {
  Bench bench;
  const auto affine = kernels.affine;
  hetero::HostBuffer<std::uint32_t> value{bench.device, 1};
  std::uint32_t expected = value[0] = 1;
  bool elsewhere = true;
  for (std::uint32_t round = 0; round < 300; ++round) {
    bench.list.launch(1, affine, 3U, round, value);
    bench.list.call(
        [&, caller = std::this_thread::get_id()](std::uint32_t* only) {
          *only ^= 5U;
          elsewhere = elsewhere && std::this_thread::get_id() != caller;
        },
        value);
    expected = (expected * 3 + round) ^ 5U;
    round % 7 == 0 ? bench.list.synchronize() : void();
  }
  CHECK(bench.list.read(value, 0) == expected);
  CHECK(elsewhere);
}

}  // namespace test
