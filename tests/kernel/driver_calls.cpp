// What a list asks of a GPU's driver, and when.
#include <array>
#include <hetero/algorithm.hpp>

#include "kernel/either_driver.hpp"
#include "kernel/kernels.hpp"
#include "kernel/reports.hpp"

namespace test::driver_calls {

using hetero::Buffer;
using hetero::Index;

TEMPLATE_TEST_CASE("kernels that may fail, and what follows them, reach a device that has run none", "", OnCuda,
                   OnLevelZero) {
  TestType on;
  Buffer<int> out{on.device, 4};
  hetero::HostBuffer<int> seen{on.device, 4};
  on.hold(true);
  for (int round = 0; round < 50; ++round) {
    on.list.launch(4, store_checked, Index{1}, out);
    on.list.launch(4, count_visits, out);
    on.list.copy(seen, out);
    on.list.fill(out, round);
    (void)on.list.record_event();
  }
  CHECK(eventually([&] { return on.launches() == 200; }));
  on.hold(false);
  CHECK(on.list.read(out) == Ints(4, 49));
  CHECK(all_are(seen, 2));
}

TEMPLATE_TEST_CASE("a list waits once it has too many unread reports, and finds the failure among them", "", OnCuda,
                   OnLevelZero) {
  TestType on;
  Buffer<int> out{on.device, 4};
  std::vector<hetero::Event> events;
  on.hold(true);
  for (Index round = 0; round < 1100; ++round) {
    on.list.launch(2, store_checked, round == 1050 ? gib : 1, out);
    events.push_back(on.list.record_event());
  }
  CHECK(eventually([&] { return on.launches() == 1024; }));
  on.hold(false);
  CHECK_NOTHROW(events[1049].wait());
  expect_error(Errc::assertion, {"i * step"}, [&] { events[1050].wait(); });
  expect_error(Errc::assertion, {"i * step"}, [&] { on.list.synchronize(); });
}

TEMPLATE_TEST_CASE("a native command does not run after a kernel that has failed", "", OnCuda, OnLevelZero) {
  TestType on;
  Buffer<int> out{on.device, 4};
  std::atomic<int> runs{0};
  for (const Index step : {Index{1}, gib}) {
    on.list.launch(2, store_checked, step, out);
    on.list.native([&](auto /*queue*/) { ++runs; });
  }
  expect_error(Errc::assertion, {"i * step"}, [&] { on.list.synchronize(); });
  CHECK(runs == 1);
}

TEMPLATE_TEST_CASE("a fill, and a copy in three dimensions, are one command each", "", OnCuda, OnLevelZero) {
  TestType on;
  const auto check_fill = [&]<class T>(const T& value, Index offset) {
    Buffer<T> values{on.device, 1001};
    const std::size_t before = on.commands();
    on.list.fill(values.subspan(offset), value);
    on.list.synchronize();
    CHECK(on.commands() == before + 1);
    CHECK(all_are(on.list.read(values.subspan(offset)), value));
  };
  check_fill(0.1, 0);
  check_fill(std::array{1.F, 2.F, 3.F}, 1);
  check_fill(std::array<char, 3>{1, 2, 3}, 1);
  check_fill(std::array<long, 15>{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}, 0);
  const auto numbers = random_values<int>(1000);
  const Buffer from{on.list, numbers};
  Buffer<int> to{on.device, 60};
  on.list.synchronize();
  const std::size_t before = on.commands();
  on.list.copy(to, from, {.width = 3, .height = 4, .depth = 5, .source = {.row_pitch = 10, .slice_pitch = 100}});
  on.list.synchronize();
  CHECK(on.commands() == before + 1);
  CHECK(on.list.read(to, 59) == numbers[432]);
}

TEMPLATE_TEST_CASE("behind a kernel that may fail, a thread clears 8 bytes", "", OnCuda) {
  TestType on;
  Buffer<int> out{on.device, 4096};
  const auto costs = on.costs_of([&] {
    on.hold(true);
    on.list.launch(2, store_checked, Index{1}, out);
    on.list.fill(out, 0);
    CHECK(eventually([&] { return on.launches() == 2; }));
    on.hold(false);
  });
  CHECK((costs.groups == 1 + 8 && all_are(on.list.read(out), 0)));
}

TEMPLATE_TEST_CASE("a recording of device work is replayed by one call", "", OnCuda, OnLevelZero) {
  TestType on;
  Buffer<int> visits{on.device, 5000};
  Buffer<int> sums{on.device, visits.size()};
  hetero::HostBuffer<int> last{on.device, 1};
  const auto work = [&](auto& recorder) {
    recorder.fill(sums, 7);
    for (int round = 0; round < 20; ++round) {
      recorder.launch(visits.size(), count_visits, visits);
    }
    hetero::inclusive_scan(recorder, sums, visits);
    recorder.launch(1, store_checked, Index{1}, sums);
    recorder.copy(last, sums.subspan(4999));
  };
  const auto replay = [&](const auto& recording, int times) {
    on.list.fill(visits, 0);
    on.list.synchronize();
    const std::size_t before = on.commands();
    for (int time = 0; time < times; ++time) {
      on.list.replay(recording);
      on.list.synchronize();
    }
    CHECK(last[0] == times * 20 * 5000);
    return on.commands() - before;
  };
  const auto recording = on.device.record(work);
  SECTION("from the second time on") {
    replay(recording, 2);
    CHECK(replay(recording, 3) == 3);  // each is the copy of a report
    CHECK(on.replays() == 4);
    on.device.trim();  // so the scratch memory is another block
    replay(recording, 3);
    CHECK(on.replays() == 6);
  }
  SECTION("also while earlier replays are in flight") {
    replay(recording, 1);
    on.hold(true);
    for (int time = 0; time < 12; ++time) {
      on.list.replay(recording);
    }
    CHECK(eventually([&] { return on.replays() == (on.nvidia ? 12 : 9); }));
    on.hold(false);
    CHECK(on.list.read(visits, 0) == 13 * 20);
  }
  SECTION("or command by command, if the driver makes no graph") {
    on.fail_graphs();
    replay(recording, 3);
    CHECK(on.replays() == 0);
  }
  SECTION("but not with a host function") {
    replay(on.device.record([&](auto& recorder) { recorder.call([] {}), work(recorder); }), 3);
    CHECK(on.replays() == 0);
  }
}

TEMPLATE_TEST_CASE("a list drops the graphs of recordings that have gone", "", OnCuda) {
  TestType on;
  Buffer<int> visits{on.device, 1};
  for (int round = 0; round < 100; ++round) {
    const auto recording =
        on.device.record([&](auto& recorder) { recorder.fill(visits, 1), recorder.fill(visits, 2); });
    on.list.replay(recording);
    on.list.replay(recording);
    on.list.synchronize();
  }
  CHECK(eventually([&] { return on.calls("cuGraphExecDestroy") >= 95; }));
}

TEMPLATE_TEST_CASE("a discrete GPU's pool keeps more than the host's", "", OnCuda, OnLevelZero) {
  const TestType on;
  for (int round = 0; round < 3; ++round) {
    const Buffer<char> large{on.device, gib};
  }
  CHECK(on.calls(on.nvidia ? "cuMemAlloc_v2" : "zeMemAllocDevice") == 1);
}

}  // namespace test::driver_calls
