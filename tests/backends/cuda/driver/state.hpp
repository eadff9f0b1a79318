// The driver's objects, and what every entry point does. One mutex guards them all.
#pragma once

#include <unistd.h>

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <random>
#include <set>

#include "../../interpreter/module.hpp"
#include "control.hpp"

// NOLINTBEGIN(readability-identifier-naming): the handles point to these
struct CUctx_st {
  std::string product;
  int ordinal = 0;
  std::size_t references = 0;
  std::size_t used = 0;
  soft_cuda::Result failure{};
  std::set<const CUctx_st*> peers;
};

namespace soft_cuda {

/// One recording of an event.
struct Moment {
  bool passed = false;
  std::int64_t nanoseconds = 0;
  CUctx_st* context = nullptr;
};

struct Allocation {
  CUctx_st* context;
  MemoryType type;
  bool managed;
  std::byte* address;  ///< What the program sees. For device memory, these pages are inaccessible.
  std::byte* storage;
  std::size_t bytes;
};

struct Work {
  std::function<void()> run;
  std::shared_ptr<Moment> after;
  /// Allocations and modules, which are in use while anything but the driver's tables shares them.
  std::vector<std::shared_ptr<const void>> used;
};

}  // namespace soft_cuda

struct CUstream_st : std::enable_shared_from_this<CUstream_st> {
  CUctx_st* context = nullptr;
  std::deque<soft_cuda::Work> pending;
};

struct CUgraphNode_st {
  std::function<void()> run;
  /// A graph keeps nothing alive.
  std::vector<std::weak_ptr<const void>> used;
};

struct CUgraph_st {
  CUctx_st* context = nullptr;
  std::deque<CUgraphNode_st> nodes;
};

struct CUgraphExec_st : CUgraph_st {};

struct CUevent_st {
  CUctx_st* context = nullptr;
  unsigned flags = 0;
  std::shared_ptr<soft_cuda::Moment> moment;
};

struct CUfunc_st {
  CUmod_st* module;
  const soft_gpu::Function* code;
  std::size_t most_dynamic_shared;
};

struct CUmod_st {
  CUctx_st* context = nullptr;
  soft_gpu::Module code;
  std::map<std::string, CUfunc_st, std::less<>> kernels;
};
// NOLINTEND(readability-identifier-naming)

namespace soft_cuda {

template <class Object>
using Objects = std::map<const Object*, std::shared_ptr<Object>>;

struct Entry {
  std::size_t calls = 0;
  std::size_t failing_call = 0;
  std::size_t failing_calls = 0;
  Result failure{};
};

struct State {
  bool has(std::string_view word) const {
    return (" " + pose.machine + " ").find(" " + std::string{word} + " ") != std::string::npos;
  }

  std::mutex mutex;
  std::condition_variable_any changed;
  Pose pose;
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): each pose seeds it
  pid_t process = 0;       ///< That called cuInit.
  bool ended = false;
  bool capturing = false;
  std::int64_t skipped_time = 0;
  std::size_t blocked = 0;
  std::optional<soft_gpu::Costs> costs;
  std::deque<CUctx_st> devices;
  Objects<CUstream_st> streams;
  Objects<CUevent_st> events;
  Objects<CUmod_st> modules;
  Objects<CUgraph_st> graphs;
  Objects<CUgraphExec_st> ready_graphs;
  std::map<const std::byte*, std::shared_ptr<Allocation>> memory;
  std::vector<std::shared_ptr<CUstream_st>> busy;
  std::map<std::string, Entry, std::less<>> entries;
  std::vector<std::string> violations;
  const char* function = "";
};

State& state();

/// Ends the current call with a result that is not the program's fault.
struct Refusal {
  Result result;
};

/// Records a violation, and ends the current call.
void require(bool condition, const char* message);

/// Takes the lock, counts the call, injects a fault, and turns a refusal into a result.
Result enter(const char* name, const std::function<void()>& body);

/// This thread's context, which there must be. Refuses the call if it has failed, unless the call only destroys.
CUctx_st& current(bool destroys = false);

template <class Object>
Object& find(const Objects<Object>& objects, const Object* handle) {
  require(objects.contains(handle), "the handle is null, destroyed, or never was one");
  return *objects.at(handle);
}

template <class Object>
Object* create(Objects<Object>& objects) {
  const auto object = std::make_shared<Object>();
  object->context = &current();
  return (objects[object.get()] = object).get();
}

/// A stream of the current context.
CUstream_st& stream_of(CUstream_st* handle);
void submit(CUstream_st& stream, Work work);
/// Blocks the call, without the lock, and runs work meanwhile.
void await(const std::function<bool()>& done);
/// Waits for all the work that a context has been given so far.
void await_device(const CUctx_st& context);
void lose(CUctx_st& context, Result result);

// These check a command of the current context, for a stream or for a graph.
Work work_for(const Copy3D& copy);
Work work_for(const FillNode& fill);
Work work_for(const KernelNode& launch);

/// Null for pageable memory.
std::shared_ptr<Allocation> allocation_at(const void* pointer);
/// Whether a fill or a kernel in `context` can use it.
bool reachable(const CUctx_st& context, const Allocation& allocation);

}  // namespace soft_cuda
