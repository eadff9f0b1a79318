// The driver's objects. One mutex guards them all; every entry point holds it.
#pragma once

#include <level_zero/ze_api.h>

#include <array>
#include <concepts>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <span>
#include <unordered_map>

#include "control.hpp"

namespace soft_ze {

constexpr std::uint32_t api(std::uint32_t minor) { return (1U << 16U) | minor; }
constexpr std::uint64_t four_gib = 1ULL << 32U;

struct Group {
  ze_command_queue_group_property_flags_t flags;
  std::size_t max_pattern;
  std::uint32_t queues;

  bool computes() const { return (flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE) != 0; }
};

struct Product {
  std::string name;
  ze_device_type_t type = ZE_DEVICE_TYPE_GPU;
  std::vector<Group> groups;
  std::uint64_t max_allocation = four_gib - 8192;
  std::uint64_t memory = 27'487'789'056;
  std::uint32_t local_memory = 65536;
  bool integrated = false;
  bool host_atomics = false;
  bool fp64 = false;
  std::uint32_t vendor = 0x8086;
  /// Of those that Intel's GPUs with FP64 report.
  ze_device_fp_flags_t fp32_lacks = 0;
  ze_device_fp_flags_t fp64_lacks = 0;
};

struct Driver;
struct Device {
  Driver* driver = nullptr;
  Product product;
  std::uint64_t used = 0;
};

struct Driver {
  std::uint32_t version = 0;
  bool peer_access = false;
  bool relaxed_limits = true;
  bool capture = false;
  bool hung = false;
  std::size_t device_count = 0;
  std::array<Device, 8> devices;
};

/// Anything that the application creates and must destroy.
struct Object {
  virtual ~Object() = default;
  const char* kind = "";
  Object* parent = nullptr;
  std::size_t children = 0;
  std::size_t uses = 0;  ///< Submitted commands that refer to it and have not finished.
  bool destroyed = false;
};

struct Context : Object {
  static constexpr const char* name = "context";
  Driver* driver = nullptr;
  bool lost = false;
};

struct Allocation : Object {
  static constexpr const char* name = "allocation";
  Context* context = nullptr;
  Device* device = nullptr;
  ze_memory_type_t type = ZE_MEMORY_TYPE_UNKNOWN;
  std::byte* address = nullptr;  ///< What the application sees. For device memory, these pages are inaccessible.
  std::byte* storage = nullptr;  ///< Where the bytes are.
  std::size_t size = 0;
};

struct EventPool : Object {
  static constexpr const char* name = "event pool";
  Context* context = nullptr;
  bool host_visible = false;
  std::vector<Device*> devices;  ///< Empty for all.
  std::vector<bool> taken;
};

struct Queue;
struct Event : Object {
  static constexpr const char* name = "event";
  EventPool* pool = nullptr;
  ze_event_desc_t desc{};
  bool signalled = false;
  const Queue* signaller = nullptr;  ///< Only compared; null when the host signalled.
};

struct Fence : Object {
  static constexpr const char* name = "fence";
  bool signalled = false;
};

struct Access {
  const std::byte* begin = nullptr;
  std::size_t size = 0;
  bool writes = false;

  bool overlaps(const Access& other) const {
    return std::less{}(begin, other.begin + other.size) && std::less{}(other.begin, begin + size);
  }
};

struct Command {
  const char* name = "";
  std::function<void()> work;
  std::array<Access, 2> accesses{};
  std::vector<std::shared_ptr<Object>> used;
  std::vector<Event*> waits;
  Event* signal = nullptr;
  bool awaits_earlier = false;
  bool blocks_later = false;
};

/// Where a list's commands go.
struct Target {
  Context* context = nullptr;
  Device* device = nullptr;
  std::uint32_t ordinal = 0;

  const Group& group() const { return device->product.groups[ordinal]; }
  bool operator==(const Target&) const = default;
};

struct Queue : Object {
  static constexpr const char* name = "command queue";
  Target target;
  bool in_order = false;
  bool synchronous = false;
  std::deque<Command> pending;
  std::size_t started = 0;  ///< The first this many of `pending` may finish in any order.
};

struct List : Object {
  static constexpr const char* name = "command list";
  Target target;
  bool in_order = false;
  bool closed = false;
  std::optional<Queue> immediate;
  std::vector<Command> recorded;
  std::size_t patterns = 0;  ///< Of more than one byte, since an immediate list was last synchronized or reset.
};

/// An entry point's count of calls, and the fault that it has been told to return.
struct Function {
  std::size_t calls = 0;
  std::size_t failing_call = 0;
  std::size_t failing_calls = 0;
  ze_result_t failure = ZE_RESULT_SUCCESS;
};

struct State {
  std::mutex mutex;
  std::condition_variable_any progress;   ///< A command finished, or the host signalled.
  std::condition_variable_any submitted;  ///< The engine's thread has something to look at.
  Pose pose;
  std::mt19937_64 random{pose.seed};
  std::chrono::steady_clock::time_point timer_wrap;
  std::size_t driver_count = 0;
  std::array<Driver, 4> drivers;
  std::unordered_map<const void*, std::shared_ptr<Object>> objects;
  std::deque<std::shared_ptr<Object>> graveyard;  ///< Keeps the addresses of stale handles from being reused soon.
  std::map<const std::byte*, std::shared_ptr<Allocation>> memory;  ///< Also what was freed recently.
  std::vector<Queue*> busy;
  std::map<std::string, Function, std::less<>> functions;
  const char* function = "";  ///< The entry point that holds the mutex.
  std::size_t faults = 0;
  std::size_t in_order_commands = 0;
  std::size_t copy_engine_commands = 0;
  std::size_t indirect_launches = 0;
  std::optional<soft_gpu::Costs> costs;
  std::size_t inexact_launches = 0;
  bool found_by_get = false;   ///< zeDriverGet has given handles.
  bool found_by_init = false;  ///< zeInitDrivers has.
};

State& state();

/// Records a violation. Needs no lock.
void report(Rule rule, const std::string& message);
/// Records a violation by the current call, and ends that call with an error.
[[noreturn]] void reject(Rule rule, const std::string& message);

inline void require(bool condition, Rule rule, const char* message) {
  if (!condition) {
    reject(rule, message);
  }
}

/// Ends the current call with an error that is not the application's fault.
struct Refusal {
  ze_result_t result;
};

inline void require_alive(const Context& context) {
  if (context.lost) {
    throw Refusal{ZE_RESULT_ERROR_DEVICE_LOST};
  }
}

/// Checks an input or output structure that may carry no extension.
template <class Structure>
Structure& checked(Structure* structure, ze_structure_type_t type) {
  require(structure != nullptr && structure->stype == type, Rule::structure, "wrong stype");
  require(structure->pNext == nullptr, Rule::structure, "pNext is not null");
  return *structure;
}

Driver& find_driver(ze_driver_handle_t handle);
Device& find_device(ze_device_handle_t handle);
Device& find_device(ze_device_handle_t handle, const Context& context);

template <std::derived_from<Object> T>
T& find(const void* handle) {
  const auto found = state().objects.find(handle);
  if (found == state().objects.end() || found->second->kind != T::name) {
    reject(Rule::handle, std::string{"not a live "} + T::name);
  }
  return static_cast<T&>(*found->second);
}

template <std::derived_from<Object> T>
T& create(Object* parent) {
  const auto object = std::make_shared<T>();
  object->kind = T::name;
  object->parent = parent;
  if (parent != nullptr) {
    ++parent->children;
  }
  state().objects.emplace(object.get(), object);
  return *object;
}

inline std::shared_ptr<Object> share(const Object& object) { return state().objects.at(&object); }

/// `in_use` is the rule that destroying it under a pending command breaks.
void destroy(Object& object, Rule in_use);

template <class Handle, class T>
void give(Handle* out, T& object) {
  *out = reinterpret_cast<Handle>(&object);
}

}  // namespace soft_ze
