// Poses, faults and the verdict.
#include "control.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <utility>

#include "engine.hpp"
#include "state.hpp"

namespace soft_ze {
namespace {

// As Intel's driver 22.43 describes them; mtl and bmg, which it does not know, differ from their elders by FP64.
Product product_named(const std::string& name) {
  constexpr std::size_t any = SIZE_MAX;
  constexpr ze_command_queue_group_property_flags_t copy = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
  constexpr ze_command_queue_group_property_flags_t compute = copy | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
  if (name == "tgllp") {
    return {.name = name,
            .groups = {{compute, any, 1}},
            .memory = 13'743'894'528,
            .integrated = true,
            .host_atomics = true};
  }
  if (name == "mtl" || name == "bmg") {
    return {.name = name, .groups = {{compute, any, 1}, {copy, 16, 1}}, .integrated = name == "mtl", .fp64 = true};
  }
  if (name == "dg1") {
    return {.name = name, .groups = {{compute, any, 1}, {copy, 16, 1}}, .host_atomics = true};
  }
  if (name == "dg2") {
    return {.name = name, .groups = {{compute, any, 1}, {compute, any, 1}, {copy, 16, 1}}};
  }
  if (name == "pvc") {
    // The specification fixes neither the order of the groups nor the pattern size, so this one varies both.
    return {.name = name,
            .groups = {{copy, 1, 1}, {compute, 128, 1}, {copy, 1, 8}},
            .max_allocation = 27'487'789'056,
            .local_memory = 131072,
            .fp64 = true};
  }
  if (name == "inexact") {
    return {.name = name,
            .groups = {{compute, any, 1}},
            .fp64 = true,
            .vendor = 0x1234,
            .fp32_lacks = ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT,
            .fp64_lacks = ZE_DEVICE_FP_FLAG_DENORM};
  }
  if (name == "flushing") {
    return {.name = name, .groups = {{compute, any, 1}}, .fp32_lacks = ZE_DEVICE_FP_FLAG_DENORM};
  }
  if (name == "npu") {
    return {.name = name, .type = ZE_DEVICE_TYPE_VPU, .groups = {{compute, 4, 1}}, .integrated = true};
  }
  throw std::invalid_argument{"no product is named " + name};
}

std::string drivers_of(const std::string& machine) {
  const std::map<std::string, std::string> profiles{{"laptop", "1.13 npu / 1.13 mtl"},
                                                    {"two-cards", "1.3 pvc pvc"},
                                                    {"old-driver", "1.3 tgllp"},
                                                    {"new-driver", "1.13 bmg"},
                                                    {"broken", ""}};
  const auto profile = profiles.find(machine);
  return profile != profiles.end() ? profile->second : machine;
}

void adopt_pose(State& s, const Pose& pose) {
  s.pose = pose;
  s.random.seed(pose.seed);
  s.timer_wrap = std::chrono::steady_clock::now() + pose.timer_wraps_in;
  s.driver_count = s.in_order_commands = s.copy_engine_commands = s.indirect_launches = s.inexact_launches = 0;
  s.found_by_get = s.found_by_init = false;
  for (auto& [name, function] : s.functions) {
    function = {};
  }
  std::istringstream drivers{drivers_of(pose.machine)};
  for (std::string text; std::getline(drivers, text, '/');) {
    Driver& driver = s.drivers.at(s.driver_count++) = {};
    std::istringstream words{text};
    std::string word;
    words >> word;
    if (!word.starts_with("1.")) {
      throw std::invalid_argument{"it is neither a profile, nor starts with a version such as 1.13"};
    }
    driver.version = api(static_cast<std::uint32_t>(std::stoul(word.substr(2))));
    while (words >> word) {
      if (word == "peer") {
        driver.peer_access = true;
      } else if (word == "capture") {
        driver.capture = true;
      } else if (word == "strict") {
        driver.relaxed_limits = false;
      } else {
        Device& device = driver.devices.at(driver.device_count++) = {&driver, product_named(word)};
        if (pose.device_memory != 0) {
          device.product.memory = pose.device_memory;
          device.product.max_allocation = std::min(device.product.max_allocation, pose.device_memory);
        }
      }
    }
  }
}

struct Verdict {
  std::mutex mutex;
  std::vector<Violation> violations;
  pid_t process = getpid();
};

// Never destroyed, like the state: the application's static destructors may still call the driver.
Verdict& verdict() {
  static auto* const instance = new Verdict;
  return *instance;
}

[[gnu::constructor]] void note_process() { verdict(); }

[[gnu::destructor]] void fail_a_guilty_process() {
  if (getpid() != verdict().process) {
    return;
  }
  const auto violations = take_violations();
  const auto leaks = live_objects();
  for (const std::string& kind : leaks) {
    std::fprintf(stderr, "software driver: leaked: %s\n", kind.c_str());
  }
  if (!violations.empty() || !leaks.empty()) {
    std::fprintf(stderr, "software driver: %zu violations, %zu leaks\n", violations.size(), leaks.size());
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace

State& state() {
  static State* const instance = [] {
    // NOLINTBEGIN(concurrency-mt-unsafe): no test changes the environment while a thread runs
    Pose pose;
    auto* fresh = new State;
    try {
      if (const char* machine = std::getenv("SOFT_ZE_MACHINE")) {
        pose.machine = machine;
      }
      if (const char* seed = std::getenv("SOFT_ZE_SEED")) {
        pose.seed = std::stoull(seed);
      }
      if (std::getenv("SOFT_ZE_EAGER") != nullptr) {
        pose.pace = Pace::eager;
      }
      adopt_pose(*fresh, pose);
    } catch (const std::logic_error& error) {
      std::fprintf(stderr, "software driver: SOFT_ZE_SEED is no number, or SOFT_ZE_MACHINE '%s' no machine: %s\n",
                   pose.machine.c_str(), error.what());
      std::_Exit(EXIT_FAILURE);
    }
    // NOLINTEND(concurrency-mt-unsafe)
    return fresh;
  }();
  return *instance;
}

void report(Rule rule, const std::string& message) {
  const std::lock_guard lock{verdict().mutex};
  std::fprintf(stderr, "software driver: %s\n", message.c_str());
  verdict().violations.push_back({rule, message});
}

void pose(const Pose& pose) {
  const std::lock_guard lock{state().mutex};
  if (!state().objects.empty()) {
    throw std::logic_error{"the driver cannot change its pose while objects are alive"};
  }
  adopt_pose(state(), pose);
}

Pose current_pose() {
  const std::lock_guard lock{state().mutex};
  return state().pose;
}

void set_pace(Pace pace) {
  const std::lock_guard lock{state().mutex};
  state().pose.pace = pace;
  wake_all();
}

void fail(std::string_view function, ze_result_t result, std::size_t skip, std::size_t times) {
  const std::lock_guard lock{state().mutex};
  Function& entry = state().functions[std::string{function}];
  entry.failing_call = entry.calls + skip + 1;
  entry.failing_calls = times;
  entry.failure = result;
}

void lose_device(std::size_t driver) {
  const std::lock_guard lock{state().mutex};
  lose(state().drivers.at(driver));
}

void hang_device(std::size_t driver) {
  const std::lock_guard lock{state().mutex};
  state().drivers.at(driver).hung = true;
  wake_all();
}

std::vector<Violation> take_violations() {
  const std::lock_guard lock{verdict().mutex};
  return std::exchange(verdict().violations, {});
}

std::vector<std::string> live_objects() {
  const std::lock_guard lock{state().mutex};
  std::vector<std::string> kinds;
  kinds.reserve(state().objects.size());
  for (const auto& [handle, object] : state().objects) {
    kinds.emplace_back(object->kind);
  }
  return kinds;
}

std::size_t calls(std::string_view part) {
  const std::lock_guard lock{state().mutex};
  std::size_t total = 0;
  for (const auto& [name, function] : state().functions) {
    total += name.find(part) == std::string::npos ? 0 : function.calls;
  }
  return total;
}

std::size_t in_order_commands() {
  const std::lock_guard lock{state().mutex};
  return state().in_order_commands;
}

void count_costs() {
  const std::lock_guard lock{state().mutex};
  state().costs.emplace();
}

soft_gpu::Costs take_costs() {
  const std::lock_guard lock{state().mutex};
  return std::exchange(state().costs, std::nullopt).value_or(soft_gpu::Costs{});
}

std::size_t indirect_launches() {
  const std::lock_guard lock{state().mutex};
  return state().indirect_launches;
}

std::size_t inexact_launches() {
  const std::lock_guard lock{state().mutex};
  return state().inexact_launches;
}

std::size_t copy_engine_commands() {
  const std::lock_guard lock{state().mutex};
  return state().copy_engine_commands;
}

}  // namespace soft_ze
