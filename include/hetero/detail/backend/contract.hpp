// All that a backend supplies. Core has validated every argument, and hands over only work that can run.
#pragma once

#include <concepts>
#include <cstddef>
#include <hetero/core/properties.hpp>
#include <hetero/detail/backend/engine.hpp>
#include <hetero/detail/backend/launch.hpp>
#include <memory>
#include <string>
#include <vector>

namespace hetero::detail {

class Runtime;

inline constexpr std::size_t default_cache_limit = std::size_t{512} << 20U;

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

  virtual std::unique_ptr<Engine> open_engine(const ListOptions& options, const Call& call) = 0;

  /// Checks a launch, and gives what the device's engine needs to run it, if anything. Throws if it cannot run.
  virtual std::unique_ptr<PreparedLaunch> prepare(const LaunchRequest& /*request*/) { return nullptr; }

  /// The Manager has ended. Drops whatever refers to its pools, as they own this.
  virtual void close() noexcept {}

  /// Makes the device the calling thread's own, for another library's calls, until the result goes.
  virtual std::shared_ptr<void> make_current(const Call& /*call*/) const { return nullptr; }

  /// The function by which an MPI says that it takes this device's memory, if there is one.
  const char* mpi_query = nullptr;
  /// The code that the device runs.
  CodeFormat format = CodeFormat::host;
  /// Whether the device watches a launch's groups and lanes one by one.
  bool inspects = false;
  /// The most that run a launch at once, if the device is the host.
  std::size_t threads = 0;
  /// Whether a group that has started goes on while a later one waits for it.
  bool groups_may_wait = false;
  /// Whether the device is the host in a Manager with GPUs, so that any address may be a GPU's.
  bool beside_gpus = false;
};

struct DriverPort {
  std::string name;
  std::vector<std::shared_ptr<DevicePort>> devices;
};

template <class B>
struct InternalsOf;

/// What `CommandList::native` passes, on a backend that has a driver.
template <class B>
using NativeQueue = typename InternalsOf<B>::NativeQueue;

/// A backend is a tag with `Options`, for which `InternalsOf` is defined. Beside what is spelt out here, that has an
/// alias template `Launch<Item, Kernel, Args...>`, constrained to the kernels that it can run. That is a
/// `LaunchCommand`, made from a `LaunchRequest`, the kernel, and the arguments with each range turned into a pointer.
/// Its constructor throws if the launch cannot run; one with no items is made too, and dropped.
template <class B>
concept MeetsContract = requires(const typename B::Options& options, Runtime& runtime, const Call& call) {
  { options.memory_limit } -> std::convertible_to<std::size_t>;
  { options.cache_limit } -> std::convertible_to<std::size_t>;
  { options.workers } -> std::convertible_to<std::size_t>;
  { options.on_failure } -> std::convertible_to<FailureHandler>;
  { options.trace } -> std::convertible_to<std::string>;
  // Whether all kernels run on the host, and so may be lambdas.
  { InternalsOf<B>::host_kernels } -> std::convertible_to<bool>;
  // At least one device, or `Errc::no_device`.
  { InternalsOf<B>::open(options, runtime, call) } -> std::same_as<std::vector<DriverPort>>;
};

}  // namespace hetero::detail
