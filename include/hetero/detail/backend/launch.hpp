// A launch as every device sees it: the request that the device checks at the call, and the command that it runs.
#pragma once

#include <array>
#include <atomic>
#include <hetero/detail/backend/command.hpp>
#include <hetero/kernel/detail/embedded.hpp>
#include <hetero/kernel/detail/layout.hpp>
#include <hetero/kernel/index.hpp>
#include <memory>
#include <span>

namespace hetero::detail {

struct DeviceState;

namespace host_code {
class Inspection;
}

/// `other` is a structure, a vector, an image or a sampler. A `word` may be an integer or a pointer.
enum class ValueKind { integer, floating, pointer, local, other, word };

/// A value with its type erased. Local memory has a size and no value.
struct Argument {
  ValueKind kind;
  std::size_t bytes;
  const void* value;
};

struct LocalMemory {
  std::size_t bytes = 0;
};

/// Points to `value`.
template <class T>
  requires std::is_trivially_copyable_v<T>
Argument argument_for(const T& value) noexcept {
  if constexpr (std::same_as<T, LocalMemory>) {
    return {ValueKind::local, value.bytes, nullptr};
  } else if constexpr (std::is_null_pointer_v<T>) {
    static constexpr const void* null = nullptr;
    return argument_for(null);
  } else if constexpr (std::is_pointer_v<T>) {
    return {ValueKind::pointer, sizeof(void*), static_cast<const void*>(&value)};
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return {ValueKind::integer, sizeof(T), std::addressof(value)};
  } else {
    return {std::is_floating_point_v<T> ? ValueKind::floating : ValueKind::other, sizeof(T), std::addressof(value)};
  }
}

/// What the type of a kernel's parameter says.
struct ParameterType {
  enum class Role { plain, fold, histogram };

  ParameterLayout layout;
  Role role = Role::plain;
  /// It is a pointer to, or a span of, elements that are not constant.
  bool mutable_memory = false;
  /// What a reducer keeps for each tile on a GPU.
  std::size_t record_bytes = 0;
};

/// One argument of a launch, as the kernel's parameter receives it.
struct LaunchArgument {
  /// Where a pointer or a span leads, and how much of that memory is known to be the argument's.
  std::byte* data = nullptr;
  std::size_t bytes = 0;
  /// Null for borrowed host memory.
  const Allocation* block = nullptr;
  /// It was given as a range of memory, and not as a bare pointer.
  bool range = false;
  bool writes = false;
  bool unchecked = false;
  /// `data` is no address, but an offset in scratch memory. Only algorithms pass those.
  bool in_scratch = false;
  /// Of a span or a reducer.
  std::size_t elements = 0;
  const ParameterType* type = nullptr;
  Argument value = {};
};

/// Finds the device code of one `HETERO_KERNEL`.
struct EmbeddedKernel {
  /// The mangled name of the kernel's `KernelEntry`.
  const char* key;
  /// Those of the executable or shared library that launches the kernel.
  std::span<const EmbeddedModule* const> modules;
  /// By format, once a launch has found and checked the module.
  std::array<std::atomic<const EmbeddedModule*>, device_formats.size()> found = {};
};

struct KernelDescription {
  /// Null for a lambda, and for a module's kernel.
  const char* name = nullptr;
  bool has_groups = false;
  bool captures = false;
  /// It takes a `Team`.
  bool of_library = false;
  /// A kernel with neither of these has code for the host alone.
  EmbeddedKernel* embedded = nullptr;
  /// The state of a module's kernel, which only the backend of that module is ever given.
  const void* of_module = nullptr;
};

/// All that a device is told of a launch. Nothing in it outlasts the call.
struct LaunchRequest {
  const DeviceState& device;
  Call call;
  Index3 range;
  std::size_t items;
  KernelDescription kernel;
  std::span<const LaunchArgument> arguments;
};

/// What a device has made of a request. Only an engine of that device sees it again.
struct PreparedLaunch : Immovable {
  virtual ~PreparedLaunch() = default;

  /// A GPU says the kernel's name, and the scratch memory that the launch needs there.
  const char* name = nullptr;
  std::size_t scratch_bytes = 0;
};

/// Work for the Manager's workers: `body` is called on pieces that cover [0, count), from several threads at once.
struct Loop {
  void (*body)(const void* context, std::size_t begin, std::size_t end) = nullptr;
  const void* context = nullptr;
  std::size_t count = 0;
};

/// The state of a command that takes several loops, for one run of it. One thread at a time calls it.
class Job : Immovable {
 public:
  virtual ~Job() = default;
  /// The loop that follows those which have finished. A loop of no items ends the command, as an exception does.
  virtual Loop next() = 0;
};

/// A loop, or else a job.
struct HostWork {
  Loop loop = {};
  std::unique_ptr<Job> job = nullptr;
};

/// In place of an index, the first parameter of a kernel of the library that only the host runs, and that returns a
/// `Job`.
struct Team {};

/// The one command for a launch on any device. The host runs `plan`, and a GPU what it has `prepared`.
struct LaunchCommand : Command {
  LaunchCommand(const LaunchRequest& request, std::unique_ptr<PreparedLaunch> made) noexcept
      : Command{Kind::launch, request.call.site}, range{request.range}, prepared{std::move(made)} {}

  std::size_t items() const noexcept { return range.x * range.y * range.z; }

  /// Null for a lambda.
  virtual const char* kernel_name() const noexcept = 0;
  /// Only a device that `inspects` has an `inspection`.
  virtual HostWork plan(Scratch scratch, host_code::Inspection* inspection) const = 0;
  /// Makes the span at `position` view `data` instead. For a device that `inspects`, which runs one command at a time.
  virtual void redirect(std::size_t position, std::byte* data) const noexcept = 0;

  Index3 range;
  std::unique_ptr<PreparedLaunch> prepared;
};

}  // namespace hetero::detail
