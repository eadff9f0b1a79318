#include <sched.h>

#include <array>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <hetero/detail/os/machine.hpp>
#include <limits>
#include <thread>
#include <vector>

#include "support/child.hpp"
#include "support/helpers.hpp"

namespace test {

TEST_CASE("a thread that changes its processor may still use them all", "[machine]") {
  const auto allowed = hetero::detail::CpuSet::of_this_thread();
  hetero::detail::change_processor();
  CHECK((hetero::detail::CpuSet::of_this_thread() == allowed));
}

// Every wake-up rests on this. qemu's aarch64 breaks it on x86-64, unless all its threads share one core.
TEST_CASE("of two threads that store and then load, one sees the other's store", "[machine]") {
  constexpr std::size_t rounds = 500'000;
  struct alignas(64) Side {
    std::atomic<std::size_t> stores{0};
    std::vector<std::size_t> seen = std::vector<std::size_t>(rounds);
  };
  std::array<Side, 2> sides;
  const auto race = [](Side& own, const Side& other) {
    for (std::size_t round = 0; round < rounds; ++round) {
      own.stores.store(round + 1);
      own.seen[round] = other.stores.load();
      while (round == 0 && other.stores.load() == 0) {
        std::this_thread::yield();
      }
    }
  };
  std::thread second{[&] { race(sides[1], sides[0]); }};
  race(sides[0], sides[1]);
  second.join();
  std::size_t both_missed = 0;
  for (std::size_t round = 0; round < rounds; ++round) {
    const std::size_t first_unseen = sides[0].seen[round];
    if (first_unseen < rounds && sides[1].seen[first_unseen] <= round) {
      ++both_missed;
    }
  }
  CHECK(both_missed == 0);
}

TEST_CASE("the cgroup quota is the tightest on the way to the root, rounded up", "[machine]") {
  const auto root = std::filesystem::temp_directory_path() / ("hetero-cgroup-" + std::to_string(getpid()));
  const auto write = [&](const std::string& path, const char* text) {
    std::filesystem::create_directories((root / path).parent_path());
    std::ofstream{root / path} << text;
  };
  const auto cores = [&](const char* membership) { return hetero::detail::cgroup_cores(membership, root); };
  write("pod/cpu.max", "250000 100000\n");
  write("pod/job/cpu.max", "max 100000\n");
  write("pod/small/cpu.max", "10000 100000\n");
  write("cpu/cpu.cfs_quota_us", "-1\n");
  write("cpu/cpu.cfs_period_us", "100000\n");
  write("cpu/old/cpu.cfs_quota_us", "400000\n");
  write("cpu/old/cpu.cfs_period_us", "100000\n");
  CHECK(cores("0::/pod/job\n") == 3);
  CHECK(cores("0::/pod/small\n") == 1);
  CHECK(cores("3:cpuset:/\n2:cpu,cpuacct:/old\n0::/\n") == 4);
  CHECK(cores("1:cpu:/old/child\n") == 4);
  CHECK(cores("4:cpuacct,cpu:/old\n3:cpuset:/\n") == 4);
  CHECK(cores("0::/\n") == std::numeric_limits<std::size_t>::max());
  write("cpu.max", "200000 100000\n");  // a container sees its own group as the root
  CHECK(cores("0::/outside/path\n") == 2);
  std::filesystem::remove_all(root);
}

TEST_CASE("the number of workers follows the affinity mask, or the option", "[machine]") {
  const auto workers = [](std::size_t asked) {
    return hetero::Manager<hetero::Cpu>{{.workers = asked}}.device(0).properties().compute_units;
  };
  const std::size_t quota =
      hetero::detail::cgroup_cores(hetero::detail::read_system_file("/proc/self/cgroup"), "/sys/fs/cgroup");
  cpu_set_t allowed{};
  REQUIRE(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  // Each core that joins the mask brings one more worker, until a quota stops that.
  cpu_set_t mask{};
  for (std::size_t core = 0, cores = 0; core < CPU_SETSIZE && cores < 8; ++core) {
    if (CPU_ISSET(core, &allowed)) {
      CPU_SET(core, &mask);
      const ChildResult child =
          in_child([&] { return sched_setaffinity(0, sizeof mask, &mask) == 0 ? static_cast<int>(workers(0)) : 0; });
      CHECK(std::cmp_equal(child.status, std::min(++cores, quota)));
    }
  }
  CHECK(workers(5) == 5);
}

}  // namespace test
