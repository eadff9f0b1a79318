// Poses, faults and the verdict.
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "state.hpp"

namespace soft_cuda {
namespace {

void adopt(State& s, const Pose& pose) {
  s.pose = pose;
  s.random.seed(pose.seed);
  s.capturing = false;
  s.entries.clear();
  s.devices.clear();
  std::istringstream words{pose.machine};
  for (std::string word; words >> word;) {
    if (word == "gpu" || word == "wsl" || word == "prohibited" || word == "maxwell") {
      s.devices.push_back({.product = word, .ordinal = static_cast<int>(s.devices.size())});
    }
  }
}

void refuse_during_capture(State& s) {
  constexpr auto stream_capture_unsupported = static_cast<Result>(900);
  const std::string name = s.function;
  if (!s.capturing || capture_mode() == CaptureMode::relaxed) {
    return;
  }
  for (const char* unsafe : {"Query", "Synchronize", "Alloc", "Free", "Load", "Unload"}) {
    if (name.find(unsafe) != std::string::npos) {
      s.violations.push_back(name + ": it spoils another library's capture");
      throw Refusal{stream_capture_unsupported};
    }
  }
}

[[gnu::destructor]] void fail_a_guilty_process() {
  if (state().process != getpid()) {
    return;
  }
  const std::size_t violations = take_violations().size();
  if (const std::size_t leaks = state().ended ? 0 : live_objects(); violations + leaks != 0) {
    std::fprintf(stderr, "software CUDA driver: %zu violations, %zu leaks\n", violations, leaks);
    std::fflush(nullptr);
    std::_Exit(EXIT_FAILURE);
  }
}

}  // namespace

// Never destroyed: the program's static destructors may still call the driver.
State& state() {
  static State* const instance = [] {
    Pose pose;
    // NOLINTBEGIN(concurrency-mt-unsafe): no test changes the environment while a thread runs
    const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
    const char* machine = visible != nullptr && *visible == '\0' ? "" : std::getenv("SOFT_CUDA_MACHINE");
    const char* seed = std::getenv("SOFT_CUDA_SEED");
    // NOLINTEND(concurrency-mt-unsafe)
    pose.machine = machine != nullptr ? machine : pose.machine;
    pose.seed = seed != nullptr ? std::stoull(seed) : pose.seed;
    auto* fresh = new State;
    adopt(*fresh, pose);
    return fresh;
  }();
  return *instance;
}

void require(bool condition, const char* message) {
  if (!condition) {
    state().violations.push_back(std::string{state().function} + ": " + message);
    std::fprintf(stderr, "software CUDA driver: %s\n", state().violations.back().c_str());
    throw Refusal{Result::invalid_value};
  }
}

Result enter(const char* name, const std::function<void()>& body) try {
  State& s = state();
  std::unique_lock lock{s.mutex, std::defer_lock};
  if (static const pid_t first = getpid(); first != getpid()) {
    return Result::not_initialized;  // and the parent may have held the lock
  }
  lock.lock();
  s.function = name;
  Entry& entry = s.entries[name];
  if (s.ended || s.has("stub") || ++entry.calls - entry.failing_call < entry.failing_calls) {
    return s.ended ? Result::deinitialized : s.has("stub") ? Result::stub_library : entry.failure;
  }
  require(s.process != 0 || name == std::string_view{"cuInit"}, "cuInit has not succeeded");
  refuse_during_capture(s);
  body();
  return Result::success;
} catch (const Refusal& refusal) {
  return refusal.result;
}

void pose(const Pose& pose) {
  if (live_objects() != 0) {
    throw std::logic_error{"the driver cannot change its pose while objects are alive"};
  }
  const std::lock_guard lock{state().mutex};
  adopt(state(), pose);
}

void hold(bool held) {
  const std::lock_guard lock{state().mutex};
  state().pose.held = held;
  state().changed.notify_all();
}

void fail(std::string_view function, Result result, std::size_t skip, std::size_t times) {
  const std::lock_guard lock{state().mutex};
  Entry& entry = state().entries[std::string{function}];
  entry = {entry.calls, entry.calls + skip + 1, times, result};
}

void capture(bool capturing) {
  const std::lock_guard lock{state().mutex};
  state().capturing = capturing;
}

void lose_device(int device, Result result) {
  const std::lock_guard lock{state().mutex};
  lose(state().devices.at(static_cast<std::size_t>(device)), result);
}

void deinitialize() {
  const std::lock_guard lock{state().mutex};
  state().ended = true;
  for (CUctx_st& context : state().devices) {
    lose(context, Result::deinitialized);
  }
}

void skip_time(std::int64_t nanoseconds) {
  const std::lock_guard lock{state().mutex};
  state().skipped_time += nanoseconds;
}

std::vector<std::string> take_violations() {
  const std::lock_guard lock{state().mutex};
  return std::exchange(state().violations, {});
}

std::size_t live_objects() {
  State& s = state();
  const std::lock_guard lock{s.mutex};
  std::size_t count =
      s.streams.size() + s.events.size() + s.modules.size() + s.memory.size() + s.graphs.size() + s.ready_graphs.size();
  for (const CUctx_st& context : s.devices) {
    count += context.references;
  }
  return count;
}

std::size_t calls(std::string_view part) {
  const std::lock_guard lock{state().mutex};
  std::size_t total = 0;
  for (const auto& [name, entry] : state().entries) {
    total += name.find(part) != std::string::npos ? entry.calls : 0;
  }
  return total;
}

void count_costs() {
  const std::lock_guard lock{state().mutex};
  state().costs.emplace();
}

soft_gpu::Costs take_costs() {
  const std::lock_guard lock{state().mutex};
  return std::exchange(state().costs, std::nullopt).value_or(soft_gpu::Costs{});
}

void* storage_of(const void* address) {
  const std::lock_guard lock{state().mutex};
  const auto found = allocation_at(address);
  return found && found->type == MemoryType::device
             ? found->storage + (static_cast<const std::byte*>(address) - found->address)
             : nullptr;
}

std::size_t blocked_calls() {
  const std::lock_guard lock{state().mutex};
  return state().blocked;
}

}  // namespace soft_cuda
