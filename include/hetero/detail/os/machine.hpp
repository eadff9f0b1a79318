// What Linux says about the processors and memory that this process may use.
#pragma once

#include <sched.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/os/cpu_set.hpp>
#include <limits>
#include <string>
#include <string_view>

namespace hetero::detail {

/// The first 8 KiB of a file under /proc or /sys; empty if there is none.
inline std::string read_system_file(const std::string& path) {
  std::string text(8 * kib, '\0');
  std::FILE* file = std::fopen(path.c_str(), "re");
  if (file == nullptr) {
    return {};
  }
  text.resize(std::fread(text.data(), 1, text.size(), file));
  std::fclose(file);
  return text;
}

/// The rest of the first line of `text` that holds `key`; empty if none does.
inline std::string_view rest_of_line(std::string_view text, std::string_view key) noexcept {
  const std::size_t found = text.find(key);
  if (found == std::string_view::npos) {
    return {};
  }
  text.remove_prefix(found + key.size());
  return text.substr(0, text.find('\n'));
}

/// A number from /proc/self/stat, by its place in proc(5), from 4 on; 0 if it is unknown.
inline std::size_t process_statistic(int field) {
  const std::string text = read_system_file("/proc/self/stat");
  std::size_t space = text.rfind(')');  // ends the second field, which may hold anything
  for (int next = 3; next <= field && space != std::string::npos; ++next) {
    space = text.find(' ', space + 1);
  }
  return space != std::string::npos ? std::strtoull(&text[space], nullptr, 10) : 0;
}

/// The tightest CPU quota on this process's cgroup or an ancestor, in whole cores, rounded up. `membership` is the
/// text of /proc/self/cgroup, and `root` is where cgroups are mounted.
inline std::size_t cgroup_cores(std::string_view membership, const std::string& root) {
  std::size_t cores = std::numeric_limits<std::size_t>::max();
  const auto tighten = [&](const std::string& quota_and_period) {
    char* rest = nullptr;
    const long long quota = std::strtoll(quota_and_period.c_str(), &rest, 10);  // "max" and -1 mean no quota
    const long long period = std::strtoll(rest, nullptr, 10);
    if (quota > 0 && period > 0) {
      cores = std::min(cores, divide_up(static_cast<std::size_t>(quota), static_cast<std::size_t>(period)));
    }
  };
  const auto climb = [&](std::string_view key, const auto& visit) {
    for (std::string_view path = rest_of_line(membership, key);; path = path.substr(0, path.rfind('/'))) {
      visit(path);
      if (path.find('/') == std::string_view::npos) {
        return;
      }
    }
  };
  climb("0::", [&](std::string_view path) { tighten(read_system_file(concat(root, path, "/cpu.max"))); });
  // Version 1 mounts the controller under the names that it lists, in either order, and usually links `cpu` to that.
  for (const char* controllers : {"cpu", "cpu,cpuacct", "cpuacct,cpu"}) {
    climb(concat(":", controllers, ":"), [&](std::string_view path) {
      for (const char* mount : {"cpu", controllers}) {
        const std::string stem = concat(root, "/", mount, path, "/cpu.cfs_");
        tighten(read_system_file(stem + "quota_us") + read_system_file(stem + "period_us"));
      }
    });
  }
  return cores;
}

/// How many threads can run at once, by the affinity mask and the cgroup quota.
inline std::size_t usable_cores() {
  return std::clamp<std::size_t>(CpuSet::usable().count(), 1,
                                 cgroup_cores(read_system_file("/proc/self/cgroup"), "/sys/fs/cgroup"));
}

inline std::int64_t process_number() noexcept { return getpid(); }

/// Empty if the variable is not set.
inline std::string_view environment(const char* name) noexcept {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the library never changes the environment
  return value != nullptr ? value : "";
}

inline std::size_t page_size() noexcept { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

inline std::size_t physical_memory() noexcept {
  return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * page_size();
}

/// The level 3 cache that one core can use, or 0 if unknown. `sysconf` would give the whole socket's.
inline std::size_t shared_cache_bytes() {
  return std::strtoull(read_system_file("/sys/devices/system/cpu/cpu0/cache/index3/size").c_str(), nullptr, 10) * kib;
}

inline std::string processor_name() {
  const std::string name{rest_of_line(read_system_file("/proc/cpuinfo"), "model name\t: ")};
  return name.empty() ? "CPU" : name;
}

}  // namespace hetero::detail
