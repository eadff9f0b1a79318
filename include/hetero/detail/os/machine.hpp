// What Linux says about the processors and memory that this process may use.
#pragma once

#include <unistd.h>
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/os/cpu_set.hpp>
#include <hetero/detail/os/pages.hpp>
#include <string>
#include <string_view>

namespace hetero::detail {

/// The first 8 KiB of a file under /proc or /sys; empty if there is none.
[[gnu::cold]] inline std::string read_system_file(const std::string& path) {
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

/// The tightest CPU quota, in whole cores, on the cgroup at `path` below `mount` or on an ancestor.
[[gnu::cold]] inline std::size_t tightest_quota(std::string_view mount, std::string_view path) {
  const auto read = [&](const char* name) { return read_system_file(concat(mount, path, "/cpu.", name)); };
  // Version 2 has both numbers in one file, and version 1 a file for each.
  const std::string text = concat(read("max"), read("cfs_quota_us"), read("cfs_period_us"));
  char* rest = nullptr;
  const long long quota = std::strtoll(text.c_str(), &rest, 10);  // "max" and -1 mean no quota
  const long long period = std::strtoll(rest, nullptr, 10);
  const std::size_t own = quota > 0 && period > 0 ? static_cast<std::size_t>(((quota - 1) / period) + 1) : SIZE_MAX;
  const std::size_t parent = path.rfind('/');
  return parent == std::string_view::npos ? own : std::min(own, tightest_quota(mount, path.substr(0, parent)));
}

/// The tightest CPU quota on this process's cgroup or an ancestor, in whole cores, rounded up. `membership` is the
/// text of /proc/self/cgroup, and `root` is where cgroups are mounted.
[[gnu::cold]] inline std::size_t cgroup_cores(std::string_view membership, const std::string& root) {
  std::size_t cores = tightest_quota(root, rest_of_line(membership, "0::"));
  // Version 1 mounts the controller under the names that it lists, in either order, and usually links `cpu` to that.
  for (const char* controllers : {"cpu", "cpu,cpuacct", "cpuacct,cpu"}) {
    for (const char* mount : {"cpu", controllers}) {
      const std::string_view path = rest_of_line(membership, concat(":", controllers, ":"));
      cores = std::min(cores, tightest_quota(concat(root, "/", mount), path));
    }
  }
  return cores;
}

/// How many threads can run at once, by the affinity mask and the cgroup quota.
inline std::size_t usable_cores() {
  return std::clamp<std::size_t>(CpuSet::usable().count(), 1,
                                 cgroup_cores(read_system_file("/proc/self/cgroup"), "/sys/fs/cgroup"));
}

/// Empty if the variable is not set.
inline std::string_view environment(const char* name) noexcept {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the library never changes the environment
  return value != nullptr ? value : "";
}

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
