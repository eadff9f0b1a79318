// All that a backend supplies. Core has validated every argument, and hands over only work that can run.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/core/manager_options.hpp>
#include <hetero/core/properties.hpp>
#include <hetero/detail/backend/engine.hpp>
#include <hetero/detail/backend/launch.hpp>
#include <hetero/detail/os/float_mode.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace hetero::detail {

class Runtime;

/// One device. Any thread may call it, and it outlives its queues and its memory.
class DevicePort : Immovable {
 public:
  virtual ~DevicePort() = default;

  virtual DeviceProperties properties() const = 0;

  /// `bytes` is from 1 to `max_allocation`. Returns null when memory is short.
  virtual void* allocate(MemoryKind kind, std::size_t bytes, std::size_t alignment, const Call& call) = 0;

  /// Takes the arguments that `allocate` was given. No command uses the memory any more.
  virtual void free(void* memory, MemoryKind kind, std::size_t bytes, std::size_t alignment) noexcept = 0;

  /// Returns once the driver has back all that `free` was given.
  virtual void finish_frees() noexcept {}

  /// `owner` is this device, and outlives the engine.
  virtual std::unique_ptr<Engine> open_engine(const DeviceState& owner, const ListOptions& options,
                                              const Call& call) = 0;

  /// Checks a launch, and gives what the device's engine needs to run it, if anything. Throws if it cannot run.
  virtual std::unique_ptr<PreparedLaunch> prepare(const LaunchRequest& /*request*/) { return nullptr; }

  /// The Manager has ended. Drops whatever refers to its pools, as they own this.
  virtual void close() noexcept {}

  /// Makes the device the calling thread's own, for another library's calls, until the result goes.
  virtual std::shared_ptr<void> make_current(const Call& /*call*/) const { return nullptr; }

  /// The function by which an MPI says that it takes this device's memory, if there is one.
  const char* mpi_query = nullptr;
  /// The name of the device's backend, and the code that the device runs. `open_backend` sets both.
  std::string_view backend;
  CodeFormat format = CodeFormat::host;
  /// Whether the device is a GPU that shares the host's memory, and so is likely to be the slower of two.
  bool integrated = false;
  /// Whether the device watches a launch's groups and lanes one by one.
  bool inspects = false;
  /// The most that run a launch at once, if the device is the host.
  std::size_t threads = 0;
  /// Which of a kernel's `HostLoops` it runs.
  std::size_t vector_level = 0;
  /// Whether the Manager's threads flush subnormal numbers to zero. They take the mode of the thread that opens it.
  bool flushes = FloatMode::of_this_thread() != FloatMode::of_this_thread().with_subnormals();
  /// Whether a group that has started goes on while a later one waits for it.
  bool groups_may_wait = false;
  /// Whether the device is the host in a Manager with GPUs, so that any address may be a GPU's.
  bool beside_gpus = false;
};

struct DriverPort {
  std::string name;
  std::vector<std::shared_ptr<DevicePort>> devices;
};

/// Gives at least one device, or throws `no_device`.
using OpenBackend = std::vector<DriverPort> (*)(const ManagerOptions& options, Runtime& runtime, const Call& call);

/// A backend, as the registry lists it.
struct BackendEntry {
  /// As the option `backend` gives it. Empty for `Auto` and `dispatch`, which open other backends' entries.
  std::string_view name;
  OpenBackend open;
  CodeFormat format = CodeFormat::host;
};

/// Opens `entry`, and tells its devices whose they are.
std::vector<DriverPort> open_backend(const BackendEntry& entry, const ManagerOptions& options, Runtime& runtime,
                                     const Call& call);

/// What the templates know of the backend `B`. A GPU's also has the types `NativeQueue` and `ModuleKernel`.
template <class B>
struct InternalsOf;

/// What `CommandList::native` passes, on a backend that has a driver.
template <class B>
using NativeQueue = typename InternalsOf<B>::NativeQueue;

template <class B>
concept MeetsContract = requires {
  { InternalsOf<B>::entry } -> std::convertible_to<BackendEntry>;
  // Whether a kernel may run on the host, and whether on a GPU.
  { InternalsOf<B>::host_kernels } -> std::convertible_to<bool>;
  { InternalsOf<B>::gpu_kernels } -> std::convertible_to<bool>;
};

}  // namespace hetero::detail
