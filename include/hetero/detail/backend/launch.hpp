// A launch as every device sees it: the request that the device checks at the call, and the command that it runs.
#pragma once

#include <algorithm>
#include <bit>
#include <cstring>
#include <hetero/detail/backend/command.hpp>
#include <hetero/detail/base/arithmetic.hpp>
#include <hetero/detail/os/float_mode.hpp>
#include <hetero/kernel/detail/embedded.hpp>
#include <hetero/kernel/detail/layout.hpp>
#include <hetero/kernel/index.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>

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

/// The executable or shared library that launches a kernel; see `Embedded`.
struct Binary {
  KernelListing (*listing)();
  bool (*has_code)();
};

[[gnu::visibility("hidden")]] inline constexpr Binary this_binary{Embedded::listing, Embedded::has_code};

struct KernelDescription {
  /// Null for a lambda, and for a module's kernel.
  const char* name = nullptr;
  bool has_groups = false;
  bool captures = false;
  /// It takes a `Team`.
  bool of_library = false;
  /// Null if the kernel compiler has not made any.
  const KernelCode* code = nullptr;
  /// The closure's bytes, if a copy of those is a copy of it.
  std::span<const std::byte> closure = {};
  /// Null unless the launch was compiled for a backend that has GPUs.
  const Binary* binary = nullptr;
  /// Of a `HETERO_KERNEL`, as in `ListedKernel`.
  const char* (*key)() = nullptr;
  const char* source = nullptr;
  /// The state of a module's kernel, which only the backend of that module is ever given.
  const void* of_module = nullptr;
};

/// All that a device is told of a launch. Nothing in it outlasts the call.
struct LaunchRequest {
  // These take a word of the closure or of an argument.

  Word word(const PassedWord& passed) const noexcept {
    const Argument whole = passed.part == 1 ? Argument{ValueKind::other, kernel.closure.size(), kernel.closure.data()}
                                            : arguments[passed.part - 2].value;
    Word value = 0;
    if (const std::size_t start = passed.word * sizeof value; start < whole.bytes) {
      std::memcpy(&value, static_cast<const std::byte*>(whole.value) + start,
                  std::min(sizeof value, whole.bytes - start));
    }
    return value;
  }

  /// The argument whose own pointer it is. Null for one that is captured, or inside a structure.
  const LaunchArgument* pointer_argument(const PassedWord& passed) const noexcept {
    return passed.part != 1 && arguments[passed.part - 2].type->layout.pointer ? &arguments[passed.part - 2] : nullptr;
  }

  [[gnu::cold]] std::string describe(const PassedWord& passed) const {
    return passed.part == 1 ? concat("a capture of the kernel at ", kernel.code->name)
                            : concat(pointer_argument(passed) != nullptr ? "" : "a pointer in ", "argument ",
                                     passed.part - 2, " of ", kernel.code->name);
  }

  /// For a pointer to the host's own memory.
  static const char* remedy_for(const PassedWord& passed) noexcept {
    return passed.part == 1 ? "; capture pointers into buffers, and values: write [=] or [*this], and not [&] or [this]"
                            : "; use a Buffer or a HostBuffer";
  }

  /// The found block that `pointer` is in, or is the end of; null if there is none.
  const Allocation* block_at(const std::byte* pointer) const noexcept {
    const auto block = std::ranges::find_if(found, [&](const Ref<Allocation>& one) {
      return address_of(pointer) - address_of(one->data) <= one->capacity;
    });
    return block != found.end() ? block->get() : nullptr;
  }

  const DeviceState& device;
  Call call;
  Index3 range;
  std::size_t items;
  KernelDescription kernel;
  std::span<const LaunchArgument> arguments;
  /// The blocks that the closure, the structures and the bare pointers lead to.
  std::span<const Ref<Allocation>> found;
  /// Of a counted launch, whose `range` is its capacity. It is also the last of the `arguments`, which the kernel is
  /// not given.
  const Index* count = nullptr;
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
  LoopBody body = nullptr;
  const void* context = nullptr;
  std::size_t count = 0;
  /// So many take no longer than one does, so a piece is a multiple of them where there are enough.
  std::uint32_t grain = 1;
  /// The thread flushes subnormal numbers to zero, as after linking with -ffast-math, and `body` must not.
  bool unflushed = false;

  void run(std::size_t begin, std::size_t end) const {
    std::optional<FloatModeScope> exact;
    if (unflushed) [[unlikely]] {
      exact.emplace(FloatMode::of_this_thread().with_subnormals());
    }
    body(context, begin, end);
  }
};

/// Of a kernel's `HostLoops`, those for one launch.
struct ChosenLoops {
  LoopBody items = nullptr;
  LoopBody rest = nullptr;
  std::uint32_t grain = 1;
  bool unflushed = false;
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
