// Who runs what. A fault shows as a wait that never ends, so nothing here depends on speed.
#include <array>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <hetero/detail/os/machine.hpp>
#include <hetero/detail/sync/waiting.hpp>
#include <latch>
#include <map>
#include <mutex>
#include <set>

#include "support/helpers.hpp"

namespace test {

using hetero::Index;

TEST_CASE("a launch uses every worker, and no more threads than that", "[scheduling]") {
  const std::size_t workers = GENERATE(1U, 2U, 6U);
  const std::size_t items = GENERATE(0U, 100'000U) + workers;
  const hetero::Manager<hetero::Cpu> manager{{.workers = workers}};
  auto list = manager.device(0).create_command_list();
  std::mutex mutex;
  std::set<std::thread::id> threads;
  std::atomic<std::size_t> inside{0};
  std::atomic<bool> crowded{false};
  list.launch(items, [&](Index /*i*/) {
    if (++inside > workers) {
      crowded = true;
    }
    const auto all_came = [&] {
      const std::lock_guard lock{mutex};
      threads.insert(std::this_thread::get_id());
      return threads.size() >= workers;
    };
    if (items == workers) {
      eventually(all_came);
    } else if (!all_came()) {
      std::this_thread::sleep_for(100us);
    }
    --inside;
  });
  if (GENERATE(true, false)) {
    list.synchronize();
  } else {
    REQUIRE(list.record_event().wait_for(2 * patience));
  }
  CHECK(threads.size() >= workers);
  CHECK_FALSE(crowded);
}

TEST_CASE("long work on one list starves no other", "[scheduling]") {
  const hetero::Manager<hetero::Cpu> manager{{.workers = GENERATE(1U, 2U)}};
  auto slow = manager.device(0).create_command_list();
  auto quick = manager.device(0).create_command_list();
  constexpr std::size_t items = 20'000;
  std::atomic<std::size_t> done{0};
  std::atomic<std::size_t> done_when_quick_ran{items + 1};
  const auto item = [&](Index /*i*/) {
    if (++done; done_when_quick_ran > items) {
      std::this_thread::sleep_for(1ms);
    }
  };
  const std::size_t launches = GENERATE(true, false) ? 1 : items;
  for (std::size_t launch = 0; launch < launches; ++launch) {
    slow.launch(items / launches, item);
  }
  REQUIRE(eventually([&] { return done > 5; }));
  for (int tiny = 0; tiny < 1000; ++tiny) {
    quick.launch(1, [](Index /*i*/) {});
  }
  quick.launch(1, [&](Index /*i*/) { done_when_quick_ran = done.load(); });
  REQUIRE(quick.record_event().wait_for(patience));
  slow.synchronize();
  CHECK(done_when_quick_ran < items / 4);
  CHECK(done == items);
}

TEST_CASE("an untimed wait does the work itself when the workers are taken", "[scheduling]") {
  const hetero::Manager<hetero::Cpu> manager{{.workers = 1}};
  std::latch taken{1};
  std::latch freed{1};
  auto hog = manager.device(0).create_command_list();
  auto list = manager.device(0).create_command_list();
  hog.launch(1, [&](Index /*i*/) {
    taken.count_down();
    freed.wait();
  });
  taken.wait();
  std::atomic<int> items{0};
  list.launch(100, [&](Index /*i*/) { ++items; });
  const hetero::Event first = list.record_event();
  list.launch(100, [&](Index /*i*/) { ++items; });
  first.wait();
  CHECK(items == 100);
  freed.count_down();
  CHECK(eventually([&] { return items == 200; }));
}

TEST_CASE("no wake-up is lost as workers go to sleep", "[scheduling]") {
  const hetero::Manager<hetero::Cpu> manager{{.workers = GENERATE(1U, 3U)}};
  auto list = manager.device(0).create_command_list();
  std::mt19937_64 random{11};
  std::atomic<std::size_t> items{0};
  std::size_t expected = 0;
  for (int round = 0; round < 2000; ++round) {
    const std::size_t size = std::array<std::size_t, 3>{1, 3, 1000}[random() % 3];
    list.launch(size, [&](Index /*i*/) { ++items; });
    expected += size;
    REQUIRE(list.record_event().wait_for(patience));
    // From no pause to past the end of the workers' spin.
    hetero::detail::spin_until([] { return false; }, std::chrono::microseconds{random() % 130});
  }
  CHECK(items == expected);
}

TEST_CASE("an idle Manager's threads all sleep, and stay asleep", "[scheduling]") {
  const hetero::Manager<hetero::Cpu> manager{{.workers = 3}};
  const hetero::Counter gate{manager.device(0)};
  auto list = manager.device(0).create_command_list();
  list.launch(1000, [](Index /*i*/) {});
  list.call([] {});
  list.synchronize();
  list.wait(gate.at_least(1));
  // For each of our threads, its state and how often it has been switched out.
  const auto survey = [] {
    std::map<std::string, std::string> threads;
    for (const auto& thread : std::filesystem::directory_iterator{"/proc/self/task"}) {
      const std::string status = hetero::detail::read_system_file(thread.path() / "status");
      if (status.starts_with("Name:\thetero-")) {
        threads[thread.path()]
            .append(hetero::detail::rest_of_line(status, "State:\t"))
            .append(hetero::detail::rest_of_line(status, "\nvoluntary_ctxt_switches:"));
      }
    }
    return threads;
  };
  CHECK(eventually([&] {
    const auto before = survey();
    std::this_thread::sleep_for(100ms);
    const auto asleep = [](const auto& thread) { return thread.second.starts_with('S'); };
    return before.size() >= manager.device(0).properties().compute_units && std::ranges::all_of(before, asleep) &&
           survey() == before;
  }));
}

TEST_CASE("a buffer's constructor reads in order what a kernel was given to write, and nothing else", "[sources]") {
  const auto device = hetero::Manager<hetero::Cpu>{}.device(0);
  const hetero::Counter gate{device};
  auto list = device.create_command_list();
  std::array<std::vector<int>, 4> all;
  all.fill(std::vector<int>(10, 1));
  auto& [read_only, as_range, as_pointer, refused] = all;
  list.wait(gate.at_least(1));
  list.launch(
      10, [](hetero::Index i, const int* in, int* a, int* b) { a[i] = b[i] = in[i] + 1; }, read_only, as_range,
      as_pointer.data());
  expect_error(Errc::size_mismatch, {}, [&] { list.launch(1, [](hetero::Index, hetero::Sum<int>&) {}, refused); });
  const std::array<hetero::Buffer<int>, 4> made{
      {{list, read_only}, {list, as_range}, {list, as_pointer}, {list, refused}}};
  read_only.assign(10, 4);
  refused.assign(10, 4);
  gate.set(1);
  CHECK((all_are(list.read(made[0]), 1) && all_are(list.read(made[3]), 1)));
  CHECK((all_are(list.read(made[1]), 5) && all_are(list.read(made[2]), 5)));
}

}  // namespace test
